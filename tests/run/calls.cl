// On the CPU these functions stay calls, but for those that need their kernel.
#define CALLED __attribute__((noinline))

CALLED void step(uint *to, const uint *from) {
    to[0] += from[1];
    to[1] ^= from[0] * 3;
}

// run: overlapping_variables over 1, 37, 128
//   uint[0; width] -> interp
kernel void overlapping_variables(global uint *out) {
    uint i = get_global_id(0), a[3] = {i, 2 * i, 5}, b[2] = {7, i};
    step(a, b);
    step(a, a);
    if (i % 3)
        step(a + 1, a);
    step(b, a + i % 2);
    out[i] = a[0] + 11 * a[1] + 101 * a[2] + 1009 * b[0] + b[1];
}

CALLED void put(uint *words, bool is_long) {
    words[0] = 1;
    if (is_long)
        words[3] = 2;
}

// The word that the callee never writes lies outside the short variable.
// run: short_variable over 3
//   uint[0; 3] -> [12, 12, 12]
kernel void short_variable(global uint *out) {
    uint small[1], large[4];
    put(small, out[get_global_id(0)]);
    put(large, true);
    out[get_global_id(0)] = 10 * small[0] + large[3];
}

constant uchar primes[4] = {2, 3, 5, 7};

CALLED short walk(global const int *row, local int *mine, char rounds) {
    int seen[4] = {0};
    for (int n = 0; n < rounds; n++)
        seen[row[n] & 3] += primes[n & 3];
    *mine = seen[1] + get_local_id(0);
    return seen[get_group_id(0) & 3] - 9;
}

CALLED int neighbour(local int *tile) {
    barrier(CLK_LOCAL_MEM_FENCE);
    return tile[get_local_id(0) ^ 1];
}

// run: memory_and_ids over 64 by 32, 24 by 6
//   int[0; width] -> interp
//   noise[80]
kernel void memory_and_ids(global int *out, global const int *in) {
    local int tile[32];
    int i = get_global_id(0), own = get_local_id(0), sum = 0;
    tile[own] = 0;
    if (i % 5)
        sum = walk(in + i, tile + own, i % 7);
    sum += neighbour(tile);
    out[i] = 100 * sum + tile[own];
}

CALLED uint is_not_zero(uint x) { return x != 0; }

// run: barrier_under_a_result over 32 by 16
//   int[0; 32] -> interp
//   uint(3)
kernel void barrier_under_a_result(global int *out, uint rounds) {
    local int tile[16];
    int own = get_local_id(0), sum = own;
    while (is_not_zero(rounds--)) {
        tile[own] = sum;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[15 - own] * 3;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[get_global_id(0)] = sum;
}
