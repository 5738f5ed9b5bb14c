// Edge strength of a grey picture, launched in one dimension: bytes, a division for the row, and a border test.
__kernel void sobel(__global uchar *out, __global const uchar *in, int width, int height)
{
    int i = get_global_id(0), x = i % width, y = i / width;
    if (x == 0 || y == 0 || x == width - 1 || y == height - 1) {
        out[i] = 0;
        return;
    }
    __global const uchar *up = in + i - width, *here = in + i, *down = in + i + width;
    int gx = up[1] + 2 * here[1] + down[1] - up[-1] - 2 * here[-1] - down[-1];
    int gy = down[-1] + 2 * down[0] + down[1] - up[-1] - 2 * up[0] - up[1];
    out[i] = min(abs(gx) + abs(gy), 255u);
}
