// The parts of C11 and of GNU C that kernels use.
//
// options: -w
// run: statements over 1
//   int[3, 0, 0, 0, 0, 0, 0, 0, 0, 0] -> [3, 7, 1, 3, 9, 3, 20, 6, 2, 4]
// run: initializers over 1
//   int[2, 0, 0, 0, 0, 0, 0, 0] -> [2, 5, 7, 0, 98, 1065353216, 12, 13]
// run: layouts over 1
//   int[-3, 0, 0, 0, 0, 0, 0, 0] -> [-3, 21, 5, 32, 6, -3, 5, 258]
// run: builtins over 1
//   uint[0x12345600, 0, 0, 0, 0, 0, 0, 0, 0] -> [0x12345600, 3, 10, 0x563412, 0x34560012, 1, 0x23456000, 0x12345600, 1]
// run: vectors over 1
//   int[1, 2, 3, 4, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0] -> [1, 2, 3, 4, 4, 2, 1, 14, -3, 2, -3, 9, 2, 4, 6, 24]

#define MAX(a, b) ({ __typeof__(a + 0) first = (a); __auto_type second = (b); first > second ? first : second; })
#define KIND(x) _Generic((x), char: 1, int: 2, float: 3, global int *: 4, default: 5)

static int classify(int n) {
    switch (n) {
    case 0 ... 2: return 10;
    case 3 ... 1000: return 20;
    default: return 30;
    }
}

kernel void statements(global int *x) {
    int n = x[0], calls = 0, sum = 0;
    x[1] = MAX(n, 7 + calls++);
    x[2] = calls;
    x[3] = n++ ?: 100;
    x[4] = (n - 4) ?: 9;
    // A jump into the middle of a loop.
    int i = 1;
    goto inside;
    for (; i < 3; i++) {
    inside:
        sum += i;
    }
    x[5] = sum;
    x[6] = classify(x[0]);
    x[7] = ({ __label__ done; int total = 0; for (int k = 1;; k++) { total += k; if (k == x[0]) goto done; } done: total; });
    x[8] = KIND((char)n + (char)n);
    x[9] = KIND(x);
}

typedef struct { int id; struct { short low, high; }; char name[4]; union { int bits; float real; } value; } Entry;
constant Entry entries[] = {[2].value.real = 1, [0] = {5, 6, 7, "ab"}};
constant int ramp[8] = {[0 ... 3] = 1, 12};
constant int *constant middle = &ramp[4];

static Entry changed(Entry entry, int by) { entry.id += by; return entry; }

kernel void initializers(global int *x) {
    Entry entry = entries[x[0] - 2];
    x[1] = entry.id;
    x[2] = entry.high;
    x[3] = entries[x[0] - 1].id;
    x[4] = entry.name[1];
    x[5] = entries[x[0]].value.bits;
    x[6] = *middle;
    x[7] = changed(entry, 3).id + entry.id + (int[3]){x[0], 1}[x[0]];
}

struct __attribute__((packed)) Tight { char tag; float3 place; int count; };
struct Aligned { char tag __attribute__((aligned(32))); };
#pragma pack(push, 2)
struct Paired { char tag; int count; };
#pragma pack(pop)
struct Bits { int sign : 3; uint rest : 3; };

kernel void layouts(global int *x) {
    x[1] = sizeof(struct Tight);
    x[2] = __builtin_offsetof(Entry, name[1]) - 4;
    x[3] = _Alignof(struct Aligned);
    x[4] = sizeof(struct Paired);
    struct Bits bits = {x[0], x[0]};
    x[5] = bits.sign;
    x[6] = bits.rest;
    union { uchar bytes[4]; int whole; } both = {{2, 1}};
    x[7] = both.whole;
}

kernel void builtins(global uint *x) {
    uint n = x[0], product;
    x[1] = __builtin_clz(n);
    x[2] = __builtin_ffs(n);
    x[3] = __builtin_bswap32(n);
    x[4] = __builtin_rotateleft32(n, 8);
    x[5] = __builtin_mul_overflow(n, 16u, &product);
    x[6] = product;
    __builtin_memcpy(x + 7, &n, sizeof n);
    x[8] = __builtin_expect(__builtin_types_compatible_p(uint, unsigned), 1);
}

kernel void vectors(global int4 *x) {
    int4 v = x[0], w = v;
    w.xz = v.wx;
    w.hi.y += 10;
    x[1] = w;
    x[2] = v % 2 == 1 ? (int4)true - 2 : (int4)(v.lo, 0, 9);
    x[3] = (int4)(v.xyz << 33, vec_step(int3) * v.s2 * v[1]);
}
