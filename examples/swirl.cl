// Twists a picture about its centre, and turns its hues further the nearer they are to it.

// The colour between four pixels. Positions beyond the edge take the edge's colour.
static float4 sample(global const uchar4 *picture, int2 size, float2 at)
{
    float2 corner = floor(at), share = at - corner;
    int2 low = clamp(convert_int2(corner), (int2)(0), size - 1), high = clamp(convert_int2(corner) + 1, (int2)(0), size - 1);
    global const uchar4 *upper = picture + low.y * size.x, *lower = picture + high.y * size.x;
    return mix(mix(convert_float4(upper[low.x]), convert_float4(upper[high.x]), share.x),
               mix(convert_float4(lower[low.x]), convert_float4(lower[high.x]), share.x), share.y);
}

kernel void swirl(global const uchar4 *in, global uchar4 *out)
{
    int2 size = (int2)(get_global_size(0), get_global_size(1)), here = (int2)(get_global_id(0), get_global_id(1));
    float2 centre = 0.5f * convert_float2(size - 1), arm = convert_float2(here) - centre;
    float radius = 0.3f * min(size.x, size.y);
    float angle = 3.5f * exp(-dot(arm, arm) / (radius * radius));
    float s = sin(angle), c = cos(angle);
    float4 colour = sample(in, size, centre + (float2)(c * arm.x - s * arm.y, s * arm.x + c * arm.y));

    // A rotation about the grey axis of the colour cube.
    float3 grey = (float3)(0.57735027f), rgb = colour.xyz;
    colour.xyz = c * rgb + s * cross(grey, rgb) + (1.0f - c) * dot(grey, rgb) * grey;
    out[here.y * size.x + here.x] = convert_uchar4_sat_rte(colour);
}
