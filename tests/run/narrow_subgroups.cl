// Sub-groups of a required width, several to a register or a wave.
// options: -cl-std=CL3.0
// refused: vulkan sub-groups of 4 work-items
// run: narrow over 64 by 32, 10x6 by 5x3
//   noise[256]
//   int[0; 512] -> interp

__attribute__((intel_reqd_sub_group_size(4)))
kernel void narrow(global const uint *in, global uint8 *out) {
    size_t id = get_global_linear_id();
    uint own = in[id], lane = get_sub_group_local_id(), size = get_sub_group_size();
    uint8 found = (uint8)(get_sub_group_id(), lane, size, 0, 0, 0, 0, 0);
    found.s3 = sub_group_shuffle(own, (lane + 1) % size);
    found.s4 = sub_group_scan_exclusive_max(own);
    found.s5 = sub_group_ballot(own & 4).x;
    if (own & 8) found.s6 = sub_group_non_uniform_reduce_xor(own);
    if (size == 4) found.s7 = intel_sub_group_block_read2(in + 8 * get_sub_group_id()).y;
    out[id] = found;
}
