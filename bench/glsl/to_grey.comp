#version 450
#extension GL_EXT_shader_8bit_storage : require
layout(local_size_x = 128) in;
layout(binding = 0) writeonly buffer Out { uint8_t result[]; };
layout(binding = 1) readonly buffer In { uint8_t rgb[]; };
layout(push_constant) uniform Values { int n; };

void main() {
    int i = int(gl_GlobalInvocationID.x);
    if (i < n)
        result[i] = uint8_t((77 * uint(rgb[3 * i]) + 150 * uint(rgb[3 * i + 1]) + 29 * uint(rgb[3 * i + 2])) >> 8);
}
