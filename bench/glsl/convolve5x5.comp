#version 450
layout(local_size_x = 128) in;
layout(binding = 0) writeonly buffer Out { uint result[]; };
layout(binding = 1) readonly buffer In { uint pixels[]; };
layout(binding = 2) readonly buffer Weight { float weight[]; };
layout(push_constant) uniform Values { int width; int height; };

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    vec4 sum = vec4(0);
    for (int dy = -2; dy <= 2; dy++)
        for (int dx = -2; dx <= 2; dx++) {
            ivec2 near = clamp(at + ivec2(dx, dy), ivec2(0), ivec2(width, height) - 1);
            sum += vec4(uvec4(pixels[near.y * width + near.x]) >> uvec4(0, 8, 16, 24) & 255) * weight[(dy + 2) * 5 + dx + 2];
        }
    uvec4 bytes = uvec4(clamp(sum + 0.5, 0, 255)) << uvec4(0, 8, 16, 24);
    result[at.y * width + at.x] = bytes.x | bytes.y | bytes.z | bytes.w;
}
