#define KERNEL(name) kernel void name(global uint *out, global const uint *in, global uint *null, uint width)
#define X ((int)get_global_id(0))
#define ID (get_global_id(1) * width + get_global_id(0))
