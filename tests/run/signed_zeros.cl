// A constant zero of either sign must not be folded away where that changes the result's sign.
//
// run: k over 2
//   float[-0.0, 0]
//   float[1; 12] -> [0, 0, 0, 0, 0, 0, 0, -0.0, 0, -0.0, -0.0, 0]
kernel void k(global const float *x, global float *out) {
    float zero = x[get_global_id(0)];
    out += get_global_id(0);
    out[0] = zero - -0.0f;
    out[2] = zero + 0.0f;
    out[4] = 0.0f - zero;
    out[6] = -0.0f - zero;
    out[8] = zero * -0.0f;
    out[10] = zero - 0.0f;
}
