// options: -lanewise-bounds=report
// run: k over 5
//   int[0; 4]
// refused: * work-item (4, 0, 0): a write of 4 bytes at offset 16 is out of bounds
kernel void k(global int *out) {
    out[get_global_id(0)] = 1;
}
