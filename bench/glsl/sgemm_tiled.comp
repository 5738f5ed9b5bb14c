#version 450
layout(local_size_x = 16, local_size_y = 16) in;
layout(binding = 0) writeonly buffer C { float c[]; };
layout(binding = 1) readonly buffer A { float a[]; };
layout(binding = 2) readonly buffer B { float b[]; };
layout(push_constant) uniform Values { uint n; uint depth; };
shared float a_tile[16][16], b_tile[16][16];

void main() {
    uvec2 own = gl_LocalInvocationID.xy, at = gl_GlobalInvocationID.xy;
    float sum = 0;
    for (uint start = 0; start < depth; start += 16) {
        a_tile[own.y][own.x] = a[at.y * depth + start + own.x];
        b_tile[own.y][own.x] = b[(start + own.y) * n + at.x];
        barrier();
        for (int k = 0; k < 16; k++)
            sum += a_tile[own.y][k] * b_tile[k][own.x];
        barrier();
    }
    c[at.y * n + at.x] = sum;
}
