// A matrix transposed through padded tiles in local memory. Work-groups are TILE x TILE.
#define TILE 16

__kernel void transpose(__global float *out, __global const float *in, int width, int height)
{
    __local float tile[TILE][TILE + 1];
    int lx = get_local_id(0), ly = get_local_id(1);
    tile[ly][lx] = in[get_global_id(1) * width + get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[(get_group_id(0) * TILE + ly) * height + get_group_id(1) * TILE + lx] = tile[lx][ly];
}
