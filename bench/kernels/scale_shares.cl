// Written for a CPU: a few work-items, each with a long share of the array.
__kernel void scale_shares(__global float *out, __global const float *in, int share)
{
    int start = get_global_id(0) * share;
    for (int k = start; k < start + share; k++)
        out[k] = 2.0f * in[k] + 1.0f;
}
