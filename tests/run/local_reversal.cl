// run: reverse over 8 by 4
//   short[1, 2, 3, 4, 5, 6, 7, 8] -> [4, 3, 2, 1, 8, 7, 6, 5]
//   local[8]
kernel void reverse(global short *numbers, local short *tile) {
    tile[get_local_id(0)] = numbers[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    numbers[get_global_id(0)] = tile[get_local_size(0) - 1 - get_local_id(0)];
}
