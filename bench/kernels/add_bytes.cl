// A saturating sum of two grey pictures, one byte a work-item.
__kernel void add_bytes(__global uchar *out, __global const uchar *a, __global const uchar *b)
{
    size_t i = get_global_id(0);
    out[i] = add_sat(a[i], b[i]);
}
