// Each kernel reads `from` around and beyond its edges, and writes what it saw at the work-item's own place in `to`.
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable

#define ID ((int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0))
// Never on the border between two pixels, and at weights that eight bits hold.
#define NEAR (convert_float4(ID) * 1.5f - 1.25f)

constant sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
constant sampler_t border = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
constant sampler_t mirror = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_NEAREST;

kernel void line(write_only image1d_t to, read_only image1d_t from) {
    write_imagef(to, ID.x, read_imagef(from, border, NEAR.x) + read_imagef(from, ID.x) + get_image_width(from));
}

kernel void lines(write_only image1d_array_t to, read_only image1d_array_t from) {
    write_imagef(to, ID.xy, read_imagef(from, edge, ID.xy + (int2)(1, -1)) + (float)get_image_array_size(to));
}

kernel void plane(write_only image2d_t to, read_only image2d_t from) {
    float2 scaled = NEAR.xy / convert_float2(get_image_dim(from));
    write_imagef(to, ID.xy, read_imagef(from, border, NEAR.xy) + read_imagef(from, mirror, scaled));
}

kernel void planes(write_only image2d_array_t to, read_only image2d_array_t from) {
    write_imagef(to, ID, read_imagef(from, border, NEAR) + read_imagef(from, edge, NEAR));
}

kernel void volume(write_only image3d_t to, read_only image3d_t from) {
    write_imagef(to, ID, read_imagef(from, border, NEAR) + read_imagef(from, edge, ID - 1) + get_image_depth(to));
}

kernel void given(write_only image2d_t to, read_only image2d_t from, sampler_t sampler, read_only image2d_t unused) {
    if (ID.x != 2)
        write_imagef(to, ID.xy, read_imagef(from, sampler, NEAR.xy / 4));
}

kernel void with_sign(write_only image2d_t to, read_only image2d_t from) {
    write_imagei(to, ID.xy, read_imagei(from, edge, ID.yx) / -3);
}

kernel void without_sign(write_only image2d_t to, read_only image2d_t from) {
    write_imageui(to, ID.xy, read_imageui(from, ID.xy).wzyx / 3);
}

kernel void copy(write_only image2d_t to, read_only image2d_t from) {
    write_imagef(to, ID.xy, read_imagef(from, ID.xy));
}
