// A pixel against its four neighbours. The sampler clamps at the edges.
__constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

__kernel void sharpen(__write_only image2d_t out, __read_only image2d_t in, float strength)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 middle = read_imagef(in, nearest, at);
    float4 around = read_imagef(in, nearest, at + (int2)(-1, 0)) + read_imagef(in, nearest, at + (int2)(1, 0))
                  + read_imagef(in, nearest, at + (int2)(0, -1)) + read_imagef(in, nearest, at + (int2)(0, 1));
    write_imagef(out, at, middle + strength * (4.0f * middle - around));
}
