// Each work-item walks along a row of its own.
//
// run: * over 35x2, 64x1
//   uint[0xcdcdcdcd; 16384] -> interp
//   noise[16384]
//   null
//   uint(width)
#include "common.h"

KERNEL(a_row_of_any_length) {
    uint sum = 0;
    for (int k = 0; k < width + 7; k++)
        sum = sum * 3 + in[X * 37 + k];
    out[ID] = sum;
}

KERNEL(a_share_changed_in_place) {
    int share = width % 16 + 17, k;
    for (k = ID * share; k < (ID + 1) * share - X % 3; k++)
        out[k] += in[k];
    out[8000 + ID] = k;
}

KERNEL(each_value_follows_from_the_one_before) {
    for (uint k = 1; k <= width % 16 + 18; k++)
        out[ID * 40 + k] = out[ID * 40 + k - 1] * 5 + k;
}

KERNEL(rows_of_bytes_pairs_and_longs) {
    global const uchar *bytes = (global const uchar *)in + in[ID] % 9000;
    global const uint *words = in + in[ID] % 9000;
    ulong sum = words[0] - words[1];
    for (int k = 0; k < 23; k++)
        sum = sum * 7 + bytes[k];
    for (int k = 0; k < 5; k++)
        ((global ulong *)out)[ID * 19 + k] = sum + ((global const ulong *)in)[X * 21 + k];
}
