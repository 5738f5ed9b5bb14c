// A signalling NaN loses like any other, and the axes are exact in half turns.
//
// run: k over 1
//   float[0x7f800001, 1, -0.0, -inf]
//   float[0; 8] -> [1, 1, 1, 1, 0.5, -1, 0.75, 0]
kernel void k(global const float *x, global float *out) {
    out[0] = fmax(x[0], x[1]);
    out[1] = fmin(x[0], x[1]);
    out[2] = fmax(x[1], x[0]);
    out[3] = maxmag(x[0], x[1]);
    out[4] = atan2pi(x[1], x[2]);
    out[5] = atan2pi(x[2], x[3]);
    out[6] = atan2pi(-x[3], x[3]);
    out[7] = clamp(x[0], 0.0f, 1.0f);
}
