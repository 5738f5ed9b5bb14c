typedef char int8_t;
typedef short int16_t;
typedef int int32_t;
typedef long int64_t, ssize_t, rs_time_t;
typedef unsigned char uint8_t;
typedef unsigned short uint16_t;
typedef unsigned int uint32_t;
typedef unsigned long uint64_t, size_t;
typedef float4 rs_quaternion;
typedef struct rs_element { uint p; } rs_element;
typedef struct rs_type { uint p; } rs_type;
typedef struct rs_allocation { uint p; } rs_allocation;
typedef struct rs_sampler { uint p; } rs_sampler;
typedef struct rs_script { uint p; } rs_script;
typedef struct rs_matrix2x2 { float m[4]; } rs_matrix2x2;
typedef struct rs_matrix3x3 { float m[9]; } rs_matrix3x3;
typedef struct rs_matrix4x4 { float m[16]; } rs_matrix4x4;
typedef const struct rs_kernel_context_t *rs_kernel_context;
typedef struct rs_tm { int tm_sec, tm_min, tm_hour, tm_mday, tm_mon, tm_year, tm_wday, tm_yday, tm_isdst; } rs_tm;
typedef enum rs_for_each_strategy {
    RS_FOR_EACH_STRATEGY_SERIAL, RS_FOR_EACH_STRATEGY_DONT_CARE, RS_FOR_EACH_STRATEGY_DST_LINEAR,
    RS_FOR_EACH_STRATEGY_TILE_SMALL, RS_FOR_EACH_STRATEGY_TILE_MEDIUM, RS_FOR_EACH_STRATEGY_TILE_LARGE
} rs_for_each_strategy_t;
typedef struct rs_script_call {
    rs_for_each_strategy_t strategy;
    uint xStart, xEnd, yStart, yEnd, zStart, zEnd;
    uint arrayStart, arrayEnd, array1Start, array1End, array2Start, array2End, array3Start, array3End;
} rs_script_call_t;
typedef enum {
    RS_ALLOCATION_CUBEMAP_FACE_POSITIVE_X, RS_ALLOCATION_CUBEMAP_FACE_NEGATIVE_X, RS_ALLOCATION_CUBEMAP_FACE_POSITIVE_Y,
    RS_ALLOCATION_CUBEMAP_FACE_NEGATIVE_Y, RS_ALLOCATION_CUBEMAP_FACE_POSITIVE_Z, RS_ALLOCATION_CUBEMAP_FACE_NEGATIVE_Z
} rs_allocation_cubemap_face;
typedef enum {
    RS_ALLOCATION_USAGE_SCRIPT = 1, RS_ALLOCATION_USAGE_GRAPHICS_TEXTURE = 2, RS_ALLOCATION_USAGE_GRAPHICS_VERTEX = 4,
    RS_ALLOCATION_USAGE_GRAPHICS_CONSTANTS = 8, RS_ALLOCATION_USAGE_GRAPHICS_RENDER_TARGET = 16,
    RS_ALLOCATION_USAGE_IO_INPUT = 32, RS_ALLOCATION_USAGE_IO_OUTPUT = 64, RS_ALLOCATION_USAGE_SHARED = 128
} rs_allocation_usage_type;
typedef enum {
    RS_TYPE_NONE, RS_TYPE_FLOAT_16, RS_TYPE_FLOAT_32, RS_TYPE_FLOAT_64,
    RS_TYPE_SIGNED_8, RS_TYPE_SIGNED_16, RS_TYPE_SIGNED_32, RS_TYPE_SIGNED_64,
    RS_TYPE_UNSIGNED_8, RS_TYPE_UNSIGNED_16, RS_TYPE_UNSIGNED_32, RS_TYPE_UNSIGNED_64, RS_TYPE_BOOLEAN,
    RS_TYPE_UNSIGNED_5_6_5, RS_TYPE_UNSIGNED_5_5_5_1, RS_TYPE_UNSIGNED_4_4_4_4,
    RS_TYPE_MATRIX_4X4, RS_TYPE_MATRIX_3X3, RS_TYPE_MATRIX_2X2,
    RS_TYPE_ELEMENT = 1000, RS_TYPE_TYPE, RS_TYPE_ALLOCATION, RS_TYPE_SAMPLER, RS_TYPE_SCRIPT, RS_TYPE_MESH,
    RS_TYPE_PROGRAM_FRAGMENT, RS_TYPE_PROGRAM_VERTEX, RS_TYPE_PROGRAM_RASTER, RS_TYPE_PROGRAM_STORE, RS_TYPE_FONT,
    RS_TYPE_INVALID = 10000
} rs_data_type;
typedef enum {
    RS_KIND_USER, RS_KIND_PIXEL_L = 7, RS_KIND_PIXEL_A, RS_KIND_PIXEL_LA, RS_KIND_PIXEL_RGB, RS_KIND_PIXEL_RGBA,
    RS_KIND_PIXEL_DEPTH, RS_KIND_PIXEL_YUV, RS_KIND_INVALID = 100
} rs_data_kind;
typedef enum { RS_YUV_NONE, RS_YUV_NV21 = 0x11, RS_YUV_420_888 = 0x23, RS_YUV_YV12 = 0x32315659 } rs_yuv_format;
typedef enum {
    RS_SAMPLER_NEAREST, RS_SAMPLER_LINEAR, RS_SAMPLER_LINEAR_MIP_LINEAR, RS_SAMPLER_WRAP, RS_SAMPLER_CLAMP,
    RS_SAMPLER_LINEAR_MIP_NEAREST, RS_SAMPLER_MIRRORED_REPEAT, RS_SAMPLER_INVALID = 100
} rs_sampler_value;
