#version 450
layout(local_size_x = 128) in;
layout(set = 0, binding = 0) uniform sampler smoothly;
layout(set = 1, binding = 0) writeonly uniform image2D result;
layout(set = 1, binding = 1) uniform texture2D source;
layout(push_constant) uniform Values { vec2 steps; };

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    imageStore(result, at, textureLod(sampler2D(source, smoothly), (vec2(at) + 0.5) * steps, 0));
}
