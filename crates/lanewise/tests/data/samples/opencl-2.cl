// One call from each family of built-ins that OpenCL C 2.0 added.
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
global atomic_int total;

kernel void pipes(read_only pipe int in, write_only pipe int out) {
    int value;
    reserve_id_t room = work_group_reserve_write_pipe(out, 1);
    if (is_valid_reserve_id(room) && read_pipe(in, &value) == 0)
        write_pipe(out, room, 0, &value);
    work_group_commit_write_pipe(out, room);
}

kernel void groups(global int *data) {
    int sum = work_group_scan_inclusive_add(data[get_global_linear_id()]) + sub_group_broadcast(data[0], 1);
    atomic_fetch_min_explicit(&total, sum, memory_order_relaxed, memory_scope_work_group);
    atomic_compare_exchange_strong(&total, &sum, *to_global((int *)data));
    enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(sum), ^{ data[1] = 2; });
}
