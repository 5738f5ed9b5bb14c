// options: -lanewise-bounds=report
// run: k over 16 by 16
//   int[0; 16]
//   int(3)
// refused: * work-item (15, 0, 0): a read of 4 bytes at offset 64 is out of bounds
kernel void k(global int *out, int rounds) {
    local int tile[16];
    int lid = get_local_id(0), sum = 0;
    for (int round = 0; round < rounds; round++) {
        tile[lid] = sum + round;
        barrier(CLK_LOCAL_MEM_FENCE);
        sum += tile[lid + (round == 1)];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    out[lid] = sum;
}
