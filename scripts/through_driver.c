/* through_driver DRIVER: runs a kernel as an OpenCL loader would, by the table that starts each of the driver's objects. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdio.h>
#ifdef _WIN32
#include <windows.h>
#define SYMBOL(file, name) (void *)GetProcAddress(LoadLibraryA(file), name)
#else
#include <dlfcn.h>
#define SYMBOL(file, name) dlsym(dlopen(file, RTLD_NOW), name)
#endif

enum { COUNT = 1 << 20, GROUP = 64 };

static const char *source =
    "kernel void reverse(global float *x, float by) {\n"
    "    local float tile[64];\n"
    "    tile[get_local_id(0)] = x[get_global_id(0)] * by;\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    x[get_global_id(0)] = tile[63 - get_local_id(0)];\n"
    "}\n";
static float numbers[COUNT];

int main(int count, char **words)
{
    void *(*find)(const char *) = count == 2 ? SYMBOL(words[1], "clGetExtensionFunctionAddress") : NULL;
    cl_int (*get_platforms)(cl_uint, cl_platform_id *, cl_uint *) = find ? find("clIcdGetPlatformIDsKHR") : NULL;
    cl_platform_id platform;
    if (!get_platforms || get_platforms(1, &platform, NULL))
        return fputs("no driver\n", stderr), 1;
    const cl_icd_dispatch *cl = *(const cl_icd_dispatch **)platform;
    for (int i = 0; i < COUNT; i++)
        numbers[i] = i;

    /* A call that fails leaves a null handle, which fails the next. */
    cl_device_id device = NULL;
    cl_int status = cl->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = cl->clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = cl->clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = cl->clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    status |= cl->clBuildProgram(program, 0, NULL, "", NULL, NULL);
    cl_kernel kernel = cl->clCreateKernel(program, "reverse", NULL);
    cl_mem buffer = cl->clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, NULL);
    float by = 0.5f;
    size_t size = COUNT, group = GROUP;
    status |= cl->clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    status |= cl->clSetKernelArg(kernel, 1, sizeof by, &by);
    status |= cl->clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &group, 0, NULL, NULL);
    status |= cl->clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof numbers, numbers, 0, NULL, NULL);

    int wrong = 0;
    for (int i = 0; i < COUNT; i++)
        wrong += numbers[i] != (i ^ (GROUP - 1)) * by;
    printf("status %d, %d numbers wrong\n", status, wrong);
    return status || wrong;
}
