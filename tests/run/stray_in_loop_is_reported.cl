// options: -lanewise-bounds=report
// run: k over 1
//   int[0; 1]
//   int[1; 100]
//   int(200)
// refused: * work-item (0, 0, 0): a read of 4 bytes at offset 400 is out of bounds
kernel void k(global int *out, const global int *in, int count) {
    int sum = 0;
    for (int i = 0; i < count; i++)
        sum += in[i];
    out[get_global_id(0)] = sum;
}
