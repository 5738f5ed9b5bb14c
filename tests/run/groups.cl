//
// run: * over 2x1 by 1x1, 39x4 by 13x2, 256x1 by 128x1
//   uint[0xcdcdcdcd; 16384] -> interp
//   noise[16384]
//   null
//   uint(width)
#include "common.h"
#define LID (get_local_id(1) * get_local_size(0) + get_local_id(0))
#define ITEMS (get_local_size(0) * get_local_size(1))
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)

KERNEL(tree_reduction) {
    local uint sums[256];
    uint x = get_local_id(0), row = 128 * get_local_id(1);
    sums[row + x] = in[ID];
    for (uint reach = 64; reach > 0; reach /= 2) {
        SYNC;
        if (x < reach && x + reach < get_local_size(0))
            sums[row + x] += sums[row + x + reach];
    }
    SYNC;
    if (x == 0)
        out[ID] = sums[row];
}

KERNEL(barriers_in_loops_and_branches) {
    local uint shared[128];
    uint own = in[ID], history[3] = {0};
    global const uint *cursor = in + ID;
    bool flag = own & 1;
    for (uint round = 0; round < 2 + get_group_id(0); round++, cursor += 100) {
        if ((round + in[0]) % 3 != 0) {
            shared[LID] = own + *cursor;
            SYNC;
            own += shared[(LID + round + 1) % ITEMS] + flag;
            SYNC;
        }
        history[own % 3] += own;
        flag ^= own >> 3 & 1;
    }
    out[ID] = own + history[in[ID] % 3];
}

KERNEL(value_of_one_work_item_crosses_a_barrier) {
    uint only_first;
    if (LID == 0)
        only_first = in[width];
    SYNC;
    out[ID] = LID == 0 ? only_first : 7;
}

KERNEL(barrier_under_a_test_that_only_looks_divergent) {
    local uint shared[128];
    shared[LID] = in[ID];
    out[ID] = 0;
    if (ID / get_local_size(0) % (width / get_local_size(0)) % 2 == 1)
        return;
    SYNC;
    out[ID] = shared[ITEMS - 1 - LID];
}

KERNEL(local_atomics) {
    local uint counts[4];
    for (uint i = LID; i < 4; i += ITEMS)
        counts[i] = 0;
    SYNC;
    atomic_add(&counts[in[ID] % 3], in[ID + 1]);
    atomic_max(&counts[3], in[ID]);
    SYNC;
    out[ID] = counts[LID % 4];
}

// Widening the narrow value, to save it, must not fold into the wide one that an earlier piece made.
KERNEL(a_narrow_value_made_from_a_saved_one) {
    local uint shared[128];
    uint wide = in[ID], own = get_local_id(1) * get_local_size(0) + get_local_id(0);
    ushort halved = wide;
    shared[own] = halved;
    barrier(CLK_LOCAL_MEM_FENCE);
    uchar narrow = halved;
    uint first = shared[0] + (char)narrow;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = first + (char)narrow / 3 + (uchar)(narrow * narrow);
}

#define SKIPPED(k) for (uint i = 0; i < (width + k) % 3; i++) { \
    shared[own] = x; barrier(CLK_LOCAL_MEM_FENCE); x = x * 3 + shared[0] + i; barrier(CLK_LOCAL_MEM_FENCE); }

KERNEL(many_barriers_that_may_be_skipped) {
    local uint shared[128];
    uint x = in[ID], own = get_local_id(1) * get_local_size(0) + get_local_id(0);
    SKIPPED(0) SKIPPED(1) SKIPPED(2) SKIPPED(4) SKIPPED(5)
    out[ID] = x;
}
