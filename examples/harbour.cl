// Draws harbour.png: lanewise run examples/harbour.cl --size 640x400 --out examples/harbour.png

static float3 over(float3 below, float3 above, float depth)
{
    return mix(below, above, clamp(depth * 300.0f + 0.5f, 0.0f, 1.0f));
}

static float3 land_and_sky(float2 p)
{
    float3 colour = mix((float3)(255, 196, 120), (float3)(40, 70, 150), floor(p.y * 14.0f) / 9.0f);
    colour = over(colour, (float3)(255, 244, 200), 0.13f - distance(p, (float2)(0.62f, 0.24f)));
    colour = over(colour, (float3)(140, 80, 120), 0.13f + 0.05f * sin(5.0f * p.x + 1.0f) + 0.02f * sin(13.0f * p.x) - p.y);
    colour = over(colour, (float3)(60, 50, 90), 0.05f + 0.04f * sin(3.0f * p.x + 4.0f) + 0.01f * sin(21.0f * p.x) - p.y);
    float3 stripe = (int)(p.y * 16.0f) % 2 ? (float3)(245, 240, 230) : (float3)(215, 50, 50);
    colour = over(colour, stripe, fmin(0.05f - 0.05f * p.y - fabs(p.x - 0.98f), 0.43f - p.y));
    return over(colour, (float3)(255, 230, 90), 0.028f - distance(p, (float2)(0.98f, 0.45f)));
}

kernel void harbour(global uchar4 *out)
{
    int x = get_global_id(0), y = get_global_id(1);
    float2 p = (float2)(x, 0.64f * get_global_size(1) - y) / get_global_size(1);
    float3 mirrored = land_and_sky((float2)(p.x + 0.06f * p.y * sin(170.0f * p.y), -1.4f * p.y));
    float3 colour = p.y >= 0.0f ? land_and_sky(p) : mix(mirrored, (float3)(20, 70, 110), 0.45f);
    out[y * get_global_size(0) + x] = convert_uchar4_sat_rte((float4)(colour, 255.0f));
}
