// Matrix product as textbooks write it: the first id is the row, so neighbours in memory differ in the second.
__kernel void sgemm_rows(__global float *c, __global const float *a, __global const float *b, int n, int depth)
{
    int row = get_global_id(0), column = get_global_id(1);
    float sum = 0.0f;
    for (int k = 0; k < depth; k++)
        sum += a[row * depth + k] * b[k * n + column];
    c[row * n + column] = sum;
}
