// One call from each family of built-ins in OpenCL C 1.2.
typedef struct { float4 tint; short count[3]; } Style;
constant sampler_t nearest = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;

kernel void pictures(read_only image2d_t in, write_only image2d_t out, Style style) {
    int2 at = (int2)(get_global_id(0), get_global_id(1)) % get_image_dim(in);
    write_imagef(out, at, mix(read_imagef(in, nearest, at), style.tint, 0.5f) * style.count[1]);
}

kernel __attribute__((reqd_work_group_size(4, 1, 1))) void numbers(global float *data, global int *counts) {
    local float tile[8];
    event_t copied = async_work_group_copy(tile, data, 8, 0);
    wait_group_events(1, &copied);
    float whole;
    float4 v = vload4(1, tile) + modf(data[0], &whole);
    barrier(CLK_LOCAL_MEM_FENCE);
    if (any(isnan(v)))
        printf("%f\n", dot(v, v.wzyx));
    vstore_half4_rtz(shuffle(v, (uint4)(1, 0, 3, 2)), 0, (global half *)data);
    atomic_cmpxchg(counts, atomic_inc(counts + 1), clz(convert_int_sat_rte(whole)));
}
