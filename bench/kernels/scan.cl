// Running sums within each work-group, after Hillis and Steele: two barriers a step, and most work-items busy in each.
__kernel void scan(__global uint *out, __global const uint *in, __local uint *sums)
{
    uint lid = get_local_id(0);
    sums[lid] = in[get_global_id(0)];
    for (uint reach = 1; reach < get_local_size(0); reach *= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        uint before = lid >= reach ? sums[lid - reach] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        sums[lid] += before;
    }
    out[get_global_id(0)] = sums[lid];
}
