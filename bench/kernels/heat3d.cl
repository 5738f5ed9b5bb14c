// One step of diffusion in double precision: a seven-point stencil over the inside of a cube.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

__kernel void heat3d(__global double *next, __global const double *now, int side, double rate)
{
    size_t x = get_global_id(0), y = get_global_id(1), z = get_global_id(2), plane = side * side;
    size_t i = (z + 1) * plane + (y + 1) * side + x + 1;
    double around = now[i - 1] + now[i + 1] + now[i - side] + now[i + side] + now[i - plane] + now[i + plane];
    next[(z * (side - 2) + y) * (side - 2) + x] = now[i] + rate * (around - 6.0 * now[i]);
}
