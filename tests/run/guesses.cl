// Indices that are linear in most gangs, combined with values that are the same in most lanes.
//
// run: * over 1x1, 13x2, 64x1, 211x3
//   uint[0xcdcdcdcd; 16384] -> interp
//   noise[16384]
//   null
//   uint(width)
#include "common.h"

// 4 in every lane but the last few, and its first lane folds to that constant.
#define DISTANCE (min(X + 4, (int)width + 1) - X)

KERNEL(a_partner_at_a_clamped_distance) {
    out[ID] = in[X ^ DISTANCE];
}

KERNEL(a_remainder_by_a_clamped_distance) {
    out[ID] = in[X & (DISTANCE - 1)] + in[X % DISTANCE] + in[X / DISTANCE];
}

KERNEL(a_mask_that_is_known_only_at_run_time) {
    out[ID] = in[X & (width - 1)] + 3 * in[(X + 100) ^ (width & 0xf0)] + 5 * in[(width * 2 - 1) & (X + 7)];
}

KERNEL(shifts_and_limits_from_a_clamped_distance) {
    out[ID] = in[X >> DISTANCE] + 3 * in[max(X, DISTANCE)] + 5 * (X < DISTANCE) + 7 * in[(uchar)(X + 200) | DISTANCE];
}
