// Loads that are merged move up, and stores that are merged move down. A load must not pass its own store on the way.
// The two pointers are the same, which the optimiser cannot see until indices have been narrowed.
//
// run: crossing over 40
//   noise[160] -> interp
//   noise[40] -> interp
kernel void crossing(global uchar *bytes, global uint *out) {
    int i = get_global_id(0);
    int start = 16 * i;
    global uchar *row = bytes + start;
    row[0] = i;
    row[1] = i + 75;
    row[2] += 17;
    row[3] += 84;
    out[i] = bytes[start + 1];
}
