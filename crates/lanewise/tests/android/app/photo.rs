#pragma version(1)
#pragma rs java_package_name(com.example.photo)

typedef struct Spot {
    float3 position;
    uchar level;
    short new[2];
    rs_matrix2x2 turn;
} Spot;

const int VERSION = -3;
const float2 HALVES = {0.5f, 1.5f};
float gain = 2.f;
uchar4 tint = {1, 2, 3, 250};
ushort steps[2][3] = {{1, 65535}, {4}};
Spot focus;
Spot *spots;
int *counts;
rs_allocation table;
rs_script self;
static rs_allocation kept;
static int start;

void init() {
    start = 7;
}

uchar4 RS_KERNEL brighten(uchar4 in) {
    return convert_uchar4(min(convert_float4(in) * gain, 255.f)) ^ tint;
}

// Reads far outside the table, which gives zeros.
int RS_KERNEL look_up(uint32_t x, uint32_t y) {
    return start + rsGetElementAt_int(table, x * 1000 * y + x) + rsGetElementAt_int(kept, 0);
}

float RS_KERNEL measure(Spot spot, uint32_t x) {
    return spot.position.z + spot.level + spot.new[1] + spot.turn.m[2] + focus.position.y + spots[0].level;
}

void root(const int *in, int *out, const int *data, uint32_t x) {
    *out = *in + *data;
    rsAtomicInc(&counts[x % 2]);
}

void keep(rs_allocation allocation) {
    kept = allocation;
}

void add_twice(rs_allocation numbers, bool negates, ushort amount) {
    int added = negates ? -amount : amount;
    rsForEach(self, numbers, numbers, &added, sizeof added);
    rsForEach(self, numbers, numbers, &added, sizeof added);
    rsDebug("added", added);
    rsSendToClient(5, &added, sizeof added);
}

uint32_t width;

int RS_KERNEL last_of_many(uint32_t x) {
    int many[width];
    for (uint32_t i = 0; i < width; i++)
        many[i] = i + x;
    return many[(x + 1) * width - 1];
}
