// The nearest centre of each point. A point's eight features lie side by side.
#define FEATURES 8

__kernel void kmeans(__global int *nearest, __global const float *points, __global const float *centres, int count)
{
    int i = get_global_id(0), best = 0;
    float least = INFINITY;
    for (int c = 0; c < count; c++) {
        float distance = 0.0f;
        for (int f = 0; f < FEATURES; f++) {
            float d = points[i * FEATURES + f] - centres[c * FEATURES + f];
            distance += d * d;
        }
        if (distance < least) {
            least = distance;
            best = c;
        }
    }
    nearest[i] = best;
}
