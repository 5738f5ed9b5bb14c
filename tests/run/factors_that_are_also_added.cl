// run: k over 70
//   uint[0; 70] -> interp
//   noise[420]
// So many factors share registers on ARM, which must not change the one that is also a term.
kernel void k(global uint *out, global const uint *in) {
    int i = get_global_id(0);
    uint first = in[i] * 7u + 7u;
    uint second = in[i + 70] * 11u + 11u;
    out[i] = first ^ second ^ in[i + 140] * 13u ^ in[i + 210] * 19u ^ in[i + 280] * 23u ^ in[i + 350] * 29u;
}
