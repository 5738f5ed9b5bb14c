// Accesses out of bounds, which read zero, in some gangs and some rounds of a loop. `in` has 16384 values.
//
// options: -lanewise-bounds=zero
// run: * over 1x1, 13x2, 64x1, 211x3
//   uint[0xcdcdcdcd; 16384] -> interp
//   noise[16384]
//   null
//   uint(width)
#include "common.h"

KERNEL(a_window_slides_off_both_ends) {
    uint sum = 0;
    for (int k = -3; k <= (int)width % 5; k++)
        sum = sum * 3 + in[X + k] + in[16384 - 100 + X + k];
    out[ID] = sum;
}

KERNEL(an_unsigned_index_wraps) {
    out[ID] = in[(uint)X - 45u] + 1;
}

KERNEL(a_shared_index_leaves_in_the_last_round) {
    uint sum = X;
    for (uint k = 0; k <= width % 7; k++)
        sum = sum * 5 + in[16384 - width % 7 + k];
    out[ID] = sum;
}

KERNEL(only_lanes_that_are_off_would_stray) {
    uint sum = 1;
    for (int k = 0; k < in[ID] % 4; k++)
        sum += in[X > 20 ? in[ID + k] % 16500 : 16384 - 21 + X];
    out[ID] = sum;
}

KERNEL(a_check_after_a_store) {
    out[ID] += 1;
    out[ID + 1000] = in[16384 - 40 + X];
    out[16384 - 50 + ID] = X;
}
