// Neighbours in memory are neighbours in the second dimension.
//
// run: * over 6x80 by 3x20
//   uint[0xcdcdcdcd; 16384] -> interp
//   noise[16384]
//   null
//   uint(width)
#include "common.h"

#define CELL (X * 100 + get_global_id(1))

KERNEL(ids_and_sizes_keep_their_dimensions) {
    out[CELL] = in[CELL] + 3 * get_global_size(0) + 500 * get_global_size(1) + get_work_dim();
}

KERNEL(so_do_those_of_groups) {
    local uint tile[3][20];
    tile[get_local_id(0)][get_local_id(1)] = in[CELL] + get_group_id(0) + 10 * get_group_id(1) + 100 * get_num_groups(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[CELL] = tile[0][get_local_size(1) - 1 - get_local_id(1)];
}
