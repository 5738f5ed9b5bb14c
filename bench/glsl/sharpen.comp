#version 450
layout(local_size_x = 128) in;
layout(set = 0, binding = 0) uniform sampler nearest;
layout(set = 1, binding = 0) writeonly uniform image2D result;
layout(set = 1, binding = 1) uniform texture2D source;
layout(push_constant) uniform Values { float strength; };

vec4 pixel(ivec2 at) { return textureLod(sampler2D(source, nearest), vec2(at), 0); }

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    vec4 middle = pixel(at);
    vec4 around = pixel(at + ivec2(-1, 0)) + pixel(at + ivec2(1, 0)) + pixel(at + ivec2(0, -1)) + pixel(at + ivec2(0, 1));
    imageStore(result, at, middle + strength * (4 * middle - around));
}
