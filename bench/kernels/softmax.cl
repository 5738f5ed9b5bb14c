// Softmax, one row a work-item: three walks along a row of its own.
__kernel void softmax(__global float *out, __global const float *in, int columns)
{
    int start = get_global_id(0) * columns;
    float most = -INFINITY, sum = 0.0f;
    for (int k = 0; k < columns; k++)
        most = fmax(most, in[start + k]);
    for (int k = 0; k < columns; k++)
        sum += exp(in[start + k] - most);
    for (int k = 0; k < columns; k++)
        out[start + k] = exp(in[start + k] - most) / sum;
}
