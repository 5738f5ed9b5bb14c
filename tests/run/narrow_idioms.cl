// Bytes that stay in packed vectors from load to store, over rows that end in every part of a loop.
// run: * over 3, 16, 64, 85, 150
//   noise[400]
//   uint[0; 400] -> interp

#define KERNEL(name) kernel void name(global const uchar *restrict in, global uchar *restrict out)
#define X get_global_id(0)

KERNEL(threshold) {
    out[X] = in[X] > 110 ? 255 : 1;
}

KERNEL(lowered_and_clamped) {
    out[X] = min(max(in[X] * 149 + in[X + 200] * 102 - 14216, 0) >> 6, 255);
}

KERNEL(distances) {
    int a = in[X], b = in[X + 200];
    out[X] = a > b ? a - b : b - a;
    out[X + 200] = max(a, b) - min(a, b);
}

KERNEL(clamped_floats) {
    out[X] = convert_uint_sat(clamp(in[X] * 2.f - 100.f, 0.f, 255.f));
}

KERNEL(mirrored_pixels) {
    ((global uchar4 *)out)[X] = ((global const uchar4 *)in)[300 - X];
}

KERNEL(gathered_pixels) {
    global const uchar4 *pixels = (global const uchar4 *)in + in[X];
    ushort4 sum = convert_ushort4(pixels[0]) * (ushort)77 + convert_ushort4(pixels[1]).wzyx * (ushort)in[X + 200];
    ((global uchar4 *)out)[X] = convert_uchar4(sum >> (ushort)8);
}

KERNEL(shared_samples) {
    out[X] = in[X & ~1] + 3 * in[400 + (X & ~1) + 1];
}
