// One pass of a bitonic sort: each work-item orders a pair that lies `reach` apart, a power of two.
__kernel void bitonic(__global int *out, __global const int *in, uint reach, uint block)
{
    uint i = get_global_id(0);
    uint low = 2 * i - (i & (reach - 1)), high = low + reach;
    int a = in[low], b = in[high];
    bool rising = (low & block) == 0;
    out[low] = rising ? min(a, b) : max(a, b);
    out[high] = rising ? max(a, b) : min(a, b);
}
