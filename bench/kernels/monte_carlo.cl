// Sums of normal deviates by Box and Muller, from a 64-bit generator: wide multiplications, log, sqrt and cos.
static float uniform(ulong *state)
{
    *state = *state * 6364136223846793005ul + 1442695040888963407ul;
    return ((uint)(*state >> 40) + 1) * 0x1p-24f;
}

__kernel void monte_carlo(__global float *sums, int draws)
{
    ulong state = get_global_id(0) * 0x9e3779b97f4a7c15ul;
    float sum = 0.0f;
    for (int k = 0; k < draws; k++) {
        float radius = sqrt(-2.0f * log(uniform(&state)));
        sum += radius * cos(6.2831853f * uniform(&state));
    }
    sums[get_global_id(0)] = sum;
}
