// The range is no multiple of its groups.
// options: -cl-std=CL2.0
// run: describe over 5x3 by 2x2
//   int[0; 15] -> [22, 22, 1022, 1022, 2012, 22, 22, 1022, 1022, 2012, 121, 121, 1121, 1121, 2111]
kernel void describe(global int *out) {
    local int count;
    if (get_local_linear_id() == 0) count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_inc(&count);
    barrier(CLK_LOCAL_MEM_FENCE);
    bool knows_whole = get_num_groups(0) == 3 && get_num_groups(1) == 2 && get_global_size(1) == 3
        && get_global_offset(0) == 0 && get_enqueued_local_size(0) == 2 && count == get_local_size(0) * get_local_size(1);
    if (knows_whole)
        out[get_global_linear_id()] = get_group_id(0) * 1000 + get_group_id(1) * 100 + get_local_size(0) * 10 + get_local_size(1);
}
