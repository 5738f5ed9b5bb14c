//
// run: * over 1x1, 13x2, 64x1, 211x3
//   uint[0xcdcdcdcd; 16384] -> interp
//   noise[16384]
//   null
//   uint(width)
#include "common.h"

KERNEL(clamped_stencil) {
    uint sum = 0;
    for (int k = -2; k <= 2; k++)
        sum += in[clamp(X + k, 0, (int)width - 1)] * (k + 3);
    out[ID] = sum;
    for (int k = -(int)(width % 5); k < 3; k++)
        out[ID] += in[min(max(X + k, 0), (int)width - 1)];
}

KERNEL(stores_leave_their_gaps) {
    out[3 * ID + 1] = in[2 * ID];
    ((global uchar *)out)[8000 + 4 * ID + 2] = X;
    ((global ushort *)out)[8000 + 2 * ID] = in[5 * ID];
    ((global ulong *)out)[3000 + 2 * ID] = in[ID] * 0x100000001ul;
}

KERNEL(interleaved_components) {
    uint4 four = ((global const uint4 *)in)[ID];
    vstore3(vload3(ID, in).zxy + four.wzy, ID, out);
    vstore3(vload3(ID, (global const uchar *)in).yzx, ID, (global uchar *)(out + 2000));
    ((global uchar4 *)out)[3000 + ID] = ((global const uchar4 *)in)[ID].wzyx;
    ((global uint16 *)out)[250 + ID] = ((global const uint16 *)in)[ID].sfedcba9876543210;
}

KERNEL(mirrored) {
    out[get_global_id(1) * width + width - 1 - X] = in[1000 - 2 * X];
    ((global uchar *)out)[9000 - ID] = ((global const uchar *)in)[700 - X];
}

KERNEL(indices_that_wrap) {
    out[ID] = in[(uchar)(X + 200)] + in[(X + 50) & 127] + in[X / 90] + in[(X + 7) % (width / 2 + 1)] + in[128 + (char)X];
}

KERNEL(butterflies) {
    uint reach = 1 << width % 8, block = width % 3 * 64 + 1;
    out[ID] = in[X ^ reach] + 3 * in[2 * X - (X & (reach - 1))] + in[(X + 9) & (block - 1)];
}

KERNEL(gathers_of_every_width) {
    uint at = in[ID] % 5000;
    out[ID] = ((global const uchar *)in)[at] + ((global const short *)in)[at] + in[at] + (((global const ulong *)in)[at] >> 20);
    out[1000 + ID * 37 % 1009] = at;
}

KERNEL(private_arrays_and_pointers) {
    ushort narrow[7] = {1, 2, 3};
    ulong wide[3] = {in[ID], 5, 6};
    uint a = 1, b = 2, *either = in[ID] & 1 ? &a : &b;
    for (uint i = 0; i < 5; i++) {
        narrow[in[ID + i] % 7] += i;
        wide[(width + i) % 3] *= in[i];
        *either += i;
    }
    out[ID] = narrow[in[ID] % 7] + (wide[in[ID] % 3] >> 16) + 100 * a + b;
}

KERNEL(pointer_into_one_of_two_buffers) {
    out[ID] = X;
    global const uint *from = in[ID] & 2 ? in : out;
    out[1000 + ID] = from[ID] + (null == 0) + 2 * (in == out);
}

KERNEL(atomics) {
    atomic_add(out, in[ID]);
    atomic_min((global int *)out + 1, in[ID]);
    atomic_xor(out + 2 + in[ID] % 5, in[ID + 1]);
    if (in[ID] & 4)
        out[100 + atomic_inc(out + 9) - 0xcdcdcdcd] = 1;
}

KERNEL(private_histograms) {
    uint counts[40] = {0};
    float weights[8] = {0};
    uchar small[16] = {0};
    for (int k = 0; k < 9 + X % 5; k++) {
        uint value = in[ID + k];
        counts[value % 40] += value;
        weights[value >> 29] += value & 0xff;
        small[value >> 8 & 15] += 200;
        uint old = counts[value % 7];
        counts[value % 3] = 1;
        counts[value % 7] = old + 2;
    }
    out[ID] = counts[in[ID] % 40] + counts[X % 7] + (uint)weights[X % 8] + small[X % 16];
}

KERNEL(a_clamped_float_is_converted) {
    float x = X % 9 ? (int)in[ID] / 4e6f : NAN;
    out[ID] = convert_uint_sat(fmin(fmax(x, 0.0f), 255.5f)) + convert_char_sat(fmin(fmax(x, 1.0f), 200.0f)) * 1000;
}

KERNEL(bytes_and_halves_in_a_row) {
    global const uchar *bytes = (global const uchar *)in;
    ((global uchar *)out)[ID] = bytes[ID] * 3 + bytes[ID + 1];
    ((global uchar *)out)[1000 + ID] = add_sat(bytes[ID], bytes[ID + 7]);
    ((global short *)out)[1000 + ID] = in[ID] >> 3;
    ((global ushort *)out)[2000 + ID] = in[ID] >> 16;
}

KERNEL(counts_that_nobody_reads) {
    for (int k = 0; k < 1 + X % 6; k++) {
        atomic_add(out + in[ID + k] % 5000, k + 2);
        atomic_dec(out + in[ID] % 3 * 1024);
    }
    atomic_inc(out + 7);
}

KERNEL(a_count_that_its_owner_reads) {
    for (int k = 0; k < 3; k++) {
        out[1000 + ID] += out[ID];
        atomic_add(out + ID, in[ID + k]);
    }
}

KERNEL(a_count_and_then_a_maximum) {
    atomic_add(out + ID, in[ID]);
    atomic_max(out + ID, in[ID + 1]);
}
