// Scenarios for what OpenCL 3.0 adds. `version3 NAME` runs one, and stops at the first check that fails.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define OK(call) CHECK((call) == CL_SUCCESS)
#define SIZES(...) ((size_t[]){__VA_ARGS__})
#define NO_EVENTS 0, NULL, NULL
#define EXTENSION(name) name##_fn name = clGetExtensionFunctionAddressForPlatform(platform, #name)

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static cl_program built(const char *text, const char *options) {
    cl_program program = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
    return program;
}

static cl_kernel kernel_of(const char *text) { return clCreateKernel(built(text, "-cl-std=CL3.0"), "k", NULL); }

static void run(cl_kernel kernel, size_t size) {
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, NO_EVENTS));
    OK(clFinish(queue));
}

static void count_context(cl_context gone, void *counter) { ++*(int *)counter; }

static void objects(void) {
    cl_sampler_properties asked[] = {CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR, 0}, told[3];
    cl_sampler sampler = clCreateSamplerWithProperties(context, asked, NULL);
    cl_addressing_mode addressing;
    OK(clGetSamplerInfo(sampler, CL_SAMPLER_ADDRESSING_MODE, sizeof addressing, &addressing, NULL));
    OK(clGetSamplerInfo(sampler, CL_SAMPLER_PROPERTIES, sizeof told, told, NULL));
    CHECK(addressing == CL_ADDRESS_CLAMP && !memcmp(asked, told, sizeof told));

    cl_int code;
    CHECK(!clCreateBufferWithProperties(context, (cl_mem_properties[]){7, 7, 0}, 0, 4, NULL, &code) && code == CL_INVALID_PROPERTY);
    CHECK(!clCreatePipe(context, 0, 4, 4, NULL, &code) && code == CL_INVALID_OPERATION);

    int ended = 0;
    cl_context other = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    OK(clSetContextDestructorCallback(other, count_context, &ended));
    OK(clReleaseContext(other));
    CHECK(ended == 1);

    int values[2] = {0};
    cl_kernel kernel = kernel_of("kernel void k(global int *p, int i) { p[i] = 5 + i; }");
    OK(clSetKernelArgSVMPointer(kernel, 0, values));
    OK(clSetKernelArg(kernel, 1, 4, &(int){0}));
    cl_kernel clone = clCloneKernel(kernel, NULL);
    OK(clSetKernelArg(kernel, 1, 4, &(int){1}));
    run(kernel, 0);
    run(clone, 1);
    CHECK(values[0] == 5 && values[1] == 0);
}

static void short_groups(void) {
    const char *text = "kernel void k(global int *p) { p[get_global_id(0)] = get_local_size(0); }";
    const char *options[] = {"-cl-std=CL3.0", "-cl-std=CL3.0 -cl-uniform-work-group-size", ""};
    int sizes[5] = {0};
    for (int index = 0; index < 3; index++) {
        cl_kernel kernel = clCreateKernel(built(text, options[index]), "k", NULL);
        OK(clSetKernelArgSVMPointer(kernel, 0, sizes));
        cl_int code = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(5), SIZES(3), NO_EVENTS);
        CHECK(code == (index ? CL_INVALID_WORK_GROUP_SIZE : CL_SUCCESS));
    }
    OK(clFinish(queue));
    CHECK(sizes[2] == 3 && sizes[4] == 2);
}

// The same kernel first gets buffers that are small and apart, and then pointers that are neither.
static void assumptions(void) {
    cl_kernel twice = kernel_of("kernel void k(global int *a, global int *b) { *a = 1; *b = 2; a[1] = *a; }");
    int *a = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 64, 0), *b = clSVMAlloc(context, 0, 64, 4096);
    CHECK((size_t)b % 4096 == 0);
    int *pairs[][2] = {{a, b}, {a + 4, a + 4}};
    for (int index = 0; index < 2; index++) {
        OK(clSetKernelArgSVMPointer(twice, 0, pairs[index][0]));
        OK(clSetKernelArgSVMPointer(twice, 1, pairs[index][1]));
        run(twice, 1);
        CHECK(pairs[index][0][1] == 1 + index);
    }

    size_t far = 3ul << 30;
    int *vast = mmap(NULL, 4 * far + 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    vast[far + 7] = 42;
    *(int **)b = vast;
    cl_kernel reach = kernel_of("kernel void k(global int *out, global int *global *in, long far) {"
                                "  int id = get_global_id(0); out[id] = (*in)[far + (id * id & 7 | 6)]; }");
    OK(clSetKernelArgSVMPointer(reach, 0, a));
    OK(clSetKernelArgSVMPointer(reach, 1, b));
    OK(clSetKernelArg(reach, 2, 8, &far));
    run(reach, 16);
    CHECK(a[0] == 0 && a[15] == 42);
}

static void unified_memory(void) {
    EXTENSION(clDeviceMemAllocINTEL);
    EXTENSION(clGetMemAllocInfoINTEL);
    EXTENSION(clEnqueueMemFillINTEL);
    EXTENSION(clEnqueueMemcpyINTEL);
    EXTENSION(clMemFreeINTEL);
    EXTENSION(clMemBlockingFreeINTEL);
    size_t bytes = 1 << 20;
    char *block = clDeviceMemAllocINTEL(context, device, NULL, bytes, 0, NULL), *base;
    OK(clGetMemAllocInfoINTEL(context, block + 100, CL_MEM_ALLOC_BASE_PTR_INTEL, sizeof base, &base, NULL));
    CHECK(base == block);
    OK(clGetMemAllocInfoINTEL(context, block + bytes, CL_MEM_ALLOC_BASE_PTR_INTEL, sizeof base, &base, NULL));
    CHECK(base == NULL && clMemFreeINTEL(context, block + 1) == CL_INVALID_VALUE);

    int last = 0;
    OK(clEnqueueMemFillINTEL(queue, block, &(int){9}, 4, bytes, NO_EVENTS));
    OK(clEnqueueMemcpyINTEL(queue, CL_FALSE, &last, block + bytes - 4, 4, NO_EVENTS));
    OK(clMemBlockingFreeINTEL(context, block));
    CHECK(last == 9);

    // A command that has only the block's address still finds it, and the free does not wait for the user's event.
    int *hidden = clDeviceMemAllocINTEL(context, device, NULL, bytes, 0, NULL);
    cl_kernel kernel = kernel_of("kernel void k(global int *out, ulong address) { *out = ++*(global int *)address; }");
    OK(clSetKernelArgSVMPointer(kernel, 0, &last));
    OK(clSetKernelArg(kernel, 1, sizeof hidden, &hidden));
    *hidden = 20;
    cl_event gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(1), NULL, 1, &gate, NULL));
    OK(clMemBlockingFreeINTEL(context, hidden));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(queue));
    CHECK(last == 21);
}

static void variables(void) {
    const char *text = "int cells[2] = {10, 20}; global int *next = cells; kernel void k(global int *out) { *out = *next++; }";
    cl_kernel kernels[] = {kernel_of(text), kernel_of(text)};
    int seen[3];
    for (int index = 0; index < 3; index++) {
        OK(clSetKernelArgSVMPointer(kernels[index / 2], 0, seen + index));
        run(kernels[index / 2], 1);
    }
    CHECK(seen[0] == 10 && seen[1] == 20 && seen[2] == 10);
}

static void specialization(void) {
    static char words[1 << 12];
    FILE *made = popen("printf '%s\\n' 'OpCapability Addresses' 'OpCapability Kernel' 'OpMemoryModel Physical64 OpenCL'"
                       " 'OpEntryPoint Kernel %k \"k\"' 'OpDecorate %c SpecId 7' '%void = OpTypeVoid' '%int = OpTypeInt 32 0'"
                       " '%pointer = OpTypePointer CrossWorkgroup %int' '%type = OpTypeFunction %void %pointer'"
                       " '%c = OpSpecConstant %int 1' '%k = OpFunction %void None %type' '%p = OpFunctionParameter %pointer'"
                       " '%start = OpLabel' 'OpStore %p %c' OpReturn OpFunctionEnd | spirv-as --target-env spv1.1 -o - -", "r");
    cl_program program = clCreateProgramWithIL(context, words, fread(words, 1, sizeof words, made), NULL);
    CHECK(clSetProgramSpecializationConstant(program, 8, 4, &(int){3}) == CL_INVALID_SPEC_ID);
    CHECK(clSetProgramSpecializationConstant(program, 7, 2, &(int){3}) == CL_INVALID_VALUE);
    OK(clSetProgramSpecializationConstant(program, 7, 4, &(int){-3}));
    OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    int value = 0;
    OK(clSetKernelArgSVMPointer(kernel, 0, &value));
    run(kernel, 1);
    CHECK(value == -3);
}

static void subgroup_queries(void) {
    cl_kernel kernel = kernel_of("kernel void k(global uint *p) { p[0] = get_max_sub_group_size(); p[1] = get_num_sub_groups(); }");
    size_t group[] = {7, 5}, width, count;
    cl_uint seen[2];
    OK(clGetKernelSubGroupInfo(kernel, device, CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, sizeof group, group, sizeof width, &width, NULL));
    OK(clGetKernelSubGroupInfo(kernel, device, CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, sizeof group, group, sizeof count, &count, NULL));
    OK(clSetKernelArgSVMPointer(kernel, 0, seen));
    OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, group, group, NO_EVENTS));
    OK(clFinish(queue));
    CHECK(seen[0] == width && seen[1] == count && width >= 4);
}

// With LANEWISE_DEVICE_TYPE=gpu.
static void as_gpu(void) {
    cl_device_id found;
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &found, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_CPU, 1, &found, NULL) == CL_DEVICE_NOT_FOUND);
}

// On the device `interp`.
static void without_shared_memory(void) {
    char names[4000];
    cl_device_svm_capabilities sharing;
    OK(clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS, sizeof names, names, NULL));
    OK(clGetDeviceInfo(device, CL_DEVICE_SVM_CAPABILITIES, sizeof sharing, &sharing, NULL));
    CHECK(!sharing && !strstr(names, "unified_shared_memory") && !clSVMAlloc(context, 0, 64, 0));
    CHECK(clSetKernelArgSVMPointer(kernel_of("kernel void k(global int *p) {}"), 0, names) == CL_INVALID_OPERATION);
}

int main(int count, char **words) {
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
#define SCENARIO(name) if (count == 2 && !strcmp(words[1], #name)) return name(), 0;
    SCENARIO(objects) SCENARIO(short_groups) SCENARIO(assumptions) SCENARIO(unified_memory) SCENARIO(variables)
    SCENARIO(specialization) SCENARIO(subgroup_queries) SCENARIO(as_gpu) SCENARIO(without_shared_memory)
    return 2;
}
