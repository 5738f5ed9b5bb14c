// Scales an image with the sampler's linear filter.
__constant sampler_t smooth = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;

__kernel void resize(__write_only image2d_t out, __read_only image2d_t in, float step_x, float step_y)
{
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, read_imagef(in, smooth, (convert_float2(at) + 0.5f) * (float2)(step_x, step_y)));
}
