// Packed RGB bytes to one byte of luma each. No access is a whole word.
__kernel void to_grey(__global uchar *out, __global const uchar *rgb, int n)
{
    int i = get_global_id(0);
    if (i < n)
        out[i] = (77 * rgb[3 * i] + 150 * rgb[3 * i + 1] + 29 * rgb[3 * i + 2]) >> 8;
}
