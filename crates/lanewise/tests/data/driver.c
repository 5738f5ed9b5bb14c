// Calls the expanded kernels of kernels.ll as Android's driver does, for the cells from x = 2 up to 5.
#include <assert.h>
#include <stdint.h>

typedef struct { uint32_t x, y, z, lod, face, array[4]; } Dimensions;
typedef struct {
    const void *in[8]; uint32_t in_stride[8], in_count;
    void *out[8]; uint32_t out_stride[8], out_count;
    Dimensions dim, current;
    const void *user; uint32_t user_size;
} Driver;
typedef struct { int first, rest[5]; } Big;

#define KERNEL(name) void name(const Driver *, uint32_t, uint32_t, uint32_t) __asm__(#name ".expand")
KERNEL(root); KERNEL(place); KERNEL(eight); KERNEL(structs); KERNEL(visit);
void sum(const Driver *, uint32_t, uint32_t, int *) __asm__("sum.expand");
void combine(int *, const int *) __asm__("sum.combiner");
extern int seen;

int main(void) {
    int in[6] = {1, 2, 3, 4, 5, 6}, out[4] = {0, 0, 0, -7}, factor = 10;
    Driver p = {.in = {in}, .in_stride = {8}, .out = {out}, .dim = {9}, .current = {0, 7, 3}, .user = &factor};
    root(&p, 2, 5, 4);
    assert(out[0] == 7012 && out[1] == 7033 && out[2] == 7054 && out[3] == -7);

    place(&p, 2, 5, 4);
    assert(out[0] == 307 * 9 + 2 && out[2] == 307 * 9 + 4 && out[3] == -7);
    place(&p, 5, 5, 4);
    assert(out[0] == 307 * 9 + 2);

    visit(&p, 2, 5, 0);
    assert(seen == 6);

    int total = 100, other = 20;
    sum(&p, 2, 5, &total);
    combine(&total, &other);
    assert(total == 126);

    uint16_t narrow[3] = {1, 1, 2};
    for (int i = 0; i < 8; i++) p.in[i] = i == 1 ? (void *)narrow : in + i % 3;
    eight(&p, 2, 5, 4);
    assert(out[0] == 20 && out[1] == 48 && out[2] == 84 && out[3] == -7);

    Big from[3] = {{.rest[4] = 10}, {.rest[4] = 20}, {.rest[4] = 30}}, to[3];
    p = (Driver){.in = {from}, .in_stride = {sizeof(Big)}, .out = {to}, .out_stride = {sizeof(Big)}};
    structs(&p, 2, 5, sizeof(Big));
    assert(to[0].first == 12 && to[1].first == 23 && to[2].first == 34 && from[1].rest[4] == 20);
}
