// options: -cl-std=CL3.0
// run: together over 6 by 3
//   int[4, -1, 7, 0, 2, 5]
//   int[0; 36] -> [10, 0, 4, -1, 1, 10, 10, 4, 4, -1, 1, 12, 10, 3, 7, -1, 1, 14, 7, 0, 0, 2, 0, 7, 7, 0, 2, 2, 0, 9, 7, 2, 5, 2, 0, 11]
// run: together over 200 by 100, 20x10 by 10x5, 150 by 64
//   noise[200]
//   int[0; 1200] -> interp
kernel void together(global const int *in, global int *out) {
    size_t id = get_global_linear_id();
    int own = in[id] % 1000;
    out += 6 * id;
    out[0] = work_group_reduce_add(own);
    out[1] = work_group_scan_exclusive_add(own);
    out[2] = work_group_scan_inclusive_max(own);
    out[3] = work_group_broadcast(own, 1, 0);
    out[4] = work_group_all(own);
    // The cells are used again and again.
    for (int round = 0; round < 2; round++) out[5] += work_group_scan_exclusive_add(1);
    out[5] += work_group_reduce_add((long)own);
}
