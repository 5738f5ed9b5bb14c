// Kernels of the form k(out, in) for 128 work-items in groups of 64. Each work-item owns four words of both buffers.
#ifdef __AMDGCN__
#define LOCAL_ID __builtin_amdgcn_workitem_id_x()
#define GROUP_ID __builtin_amdgcn_workgroup_id_x()
#define FENCE(order) __builtin_amdgcn_fence(order, "workgroup")
#define BARRIER FENCE(__ATOMIC_RELEASE), __builtin_amdgcn_s_barrier(), FENCE(__ATOMIC_ACQUIRE)
#define ADD(pointer, value) __atomic_fetch_add(pointer, value, __ATOMIC_RELAXED)
#define SQRT __builtin_sqrt
#else
#define LOCAL_ID (uint)get_local_id(0)
#define GROUP_ID (uint)get_group_id(0)
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE)
#define ADD atomic_add
#define SQRT sqrt
#endif
#pragma OPENCL FP_CONTRACT OFF
#define KERNEL(name) __kernel void name(__global uint4 *out, __global const uint4 *in)
#define ID (GROUP_ID * 64 + LOCAL_ID)

KERNEL(integers)
{
    uint4 x = in[ID];
    long wide = as_long(x.xy) / (long)(x.z | 1) + (long)(as_ulong(x.zw) >> (x.x & 63));
    uchar4 bytes = as_uchar4(x.x) * as_uchar4(x.y) + (as_uchar4(x.z) >> 3);
    short2 halves = as_short2(x.w) * as_short2(x.x) - as_short2(x.y);
    out[ID] = (uint4)(as_uint2(wide), as_uint(bytes) ^ x.y % (x.w >> 9 | 1), as_uint(halves));
}

KERNEL(floats)
{
    uint4 x = in[ID];
    double root = SQRT((double)x.x) / (double)(int)(x.y | 1);
    float mixed = (float)x.z * 0.37f + (float)(x.w & 255);
    out[ID] = (uint4)(as_uint2(root), as_uint(mixed), (uint)(mixed > 1e9f ? mixed * 0.25f : -root * root + 77.0));
}

KERNEL(loops)
{
    uint4 x = in[ID];
    uint table[24], steps = 0;
    for (uint i = 0; i < 24; i++)
        table[i] = x.x * i;
    for (uint n = x.y & 1023; n > 1 && steps < 60; steps++) {
        if (n & 1) {
            n = 3 * n + 1;
            table[n % 24] += steps;
            continue;
        }
        if (table[steps % 24] % 61 == 7)
            break;
        n /= 2;
    }
    out[ID] = (uint4)(steps, table[x.z % 24], table[x.w % 24], in[GROUP_ID].z);
}

KERNEL(sharing)
{
    __local uint sums[64], counts[4];
    uint4 x = in[ID];
    sums[LOCAL_ID] = x.x;
    if (LOCAL_ID < 4)
        counts[LOCAL_ID] = 0;
    BARRIER;
    ADD(&counts[x.y & 3], x.z >> 8);
    for (uint stride = 32; stride > 0; stride /= 2) {
        if (LOCAL_ID < stride)
            sums[LOCAL_ID] += sums[LOCAL_ID + stride];
        BARRIER;
    }
    out[ID] = (uint4)(sums[0], sums[x.w & 63], counts[x.x & 3], counts[1]);
}
