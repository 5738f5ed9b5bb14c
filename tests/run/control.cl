//
// run: * over 1x1, 13x2, 64x1, 211x3
//   uint[0xcdcdcdcd; 16384] -> interp
//   noise[16384]
//   null
//   uint(width)
#include "common.h"

KERNEL(uniform_value_leaves_a_divergent_loop) {
    uint round = 0, doubled = 0;
    do {
        doubled = 2 * round + width;
        if (in[ID] >> round & 1)
            break;
    } while (++round < 9);
    out[ID] = doubled << 8 | round;
}

KERNEL(uniform_access_with_no_lane_on) {
    uint value = in[ID];
    if (value % 8 > 7 + in[0] % 2)
        *null = value = null[width];
    out[ID] = value;
}

KERNEL(boolean_phis) {
    bool found = false, odd = in[ID] & 1;
    for (uint i = 0; i < in[ID] % 7 && !found; i++) {
        if (in[i + X] % 3 == 0)
            found = odd;
        else
            odd = !odd || width > 20;
    }
    out[ID] = 2 * found + odd;
}

KERNEL(division_in_lanes_that_are_off) {
    int divisor = (int)(in[ID] % 4) - 1, zero = width >> 20;
    long wide = in[ID] & 16 ? LONG_MIN : 1000;
    out[ID] = divisor > 0 ? (int)in[ID + 1] / divisor + wide / divisor : 1;
    if (divisor > 5 + zero)
        out[ID] = width / zero;
}

KERNEL(jump_into_a_loop) {
    uint h = in[ID], fuel = h % 5;
    if (h & 64)
        goto middle;
    while (fuel-- > 0 && fuel < 9) {
        h = h * 31 + 7;
    middle:
        h ^= h >> 5;
    }
    out[ID] = h;
}

KERNEL(returns_from_nested_loops) {
    for (uint i = 0; i < 4; i++)
        for (uint j = 0; j < in[ID + i] % 4; j++) {
            switch (in[ID + i + j] % 5) {
            case 0: out[ID] = 10 * i + j; return;
            case 1: continue;
            case 2: i++;
            }
            out[ID] += j;
        }
    out[ID] ^= 1;
}

KERNEL(branches_on_ids) {
    if (X == 70 || X >= (int)width - 3)
        out[ID] = 1;
    else if (X < 17)
        out[ID] = 2;
    else
        out[ID] = X - 100 <= 5u ? 3 : in[X];
}

KERNEL(rows_of_uneven_length) {
    uint sum = 0;
    for (uint k = in[ID] % 100; k < 100 + in[ID] % 9; k++)
        sum += in[k] * in[in[k + 1] % 4000];
    out[ID] = sum;
}

KERNEL(a_widened_value_is_compared_with_its_sign)
{
    long wide = (int)in[ID];
    out[ID] = (wide < -5) + 2 * (wide >= 0) + 4 * (wide <= 7) + 8 * (wide > -0x100000000L);
}
