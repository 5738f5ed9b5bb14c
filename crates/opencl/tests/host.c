// Scenarios for the driver. `host NAME` runs one, and stops at the first check that fails.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define OK(call) CHECK((call) == CL_SUCCESS)
#define SIZES(...) ((size_t[]){__VA_ARGS__})
#define NO_EVENTS 0, NULL, NULL

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static char reported[1000];

static void remember(const char *text, const void *data, size_t size, void *user) { snprintf(reported, sizeof reported, "%s", text); }
static void count_event(cl_event event, cl_int status, void *counter) { ++*(atomic_int *)counter; }
static void count_memory(cl_mem memory, void *counter) { ++*(atomic_int *)counter; }

static cl_program from_source(const char *text) { return clCreateProgramWithSource(context, 1, &text, NULL, NULL); }

static cl_kernel kernel_of(const char *text, const char *options, cl_mem first) {
    cl_program program = from_source(text);
    OK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    OK(clReleaseProgram(program));
    OK(clSetKernelArg(kernel, 0, sizeof first, &first));
    return kernel;
}

static cl_mem ints(size_t count) {
    cl_mem buffer = clCreateBuffer(context, 0, 4 * count, NULL, NULL);
    OK(clEnqueueFillBuffer(queue, buffer, &(int){0}, 4, 0, 4 * count, NO_EVENTS));
    OK(clFinish(queue));
    return buffer;
}

static int at(cl_mem buffer, size_t index) {
    int value;
    OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 4 * index, 4, &value, NO_EVENTS));
    return value;
}

static cl_int status_of(cl_event event) {
    cl_int status;
    OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    return status;
}

static void buffers(void) {
    atomic_int destroyed = 0;
    cl_mem whole = ints(64), part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, SIZES(128, 64), NULL);
    OK(clSetMemObjectDestructorCallback(whole, count_memory, &destroyed));
    cl_kernel kernel = kernel_of("kernel void k(global int *p) { p[get_global_id(0)] = get_global_id(0); }", "", part);
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, SIZES(2), SIZES(14), NULL, NO_EVENTS));
    CHECK(at(whole, 33) == 0 && at(whole, 34) == 2 && at(whole, 47) == 15 && at(whole, 48) == 0);

    // Columns of one buffer interleave without overlapping.
    OK(clEnqueueCopyBufferRect(queue, part, part, SIZES(8, 0, 0), SIZES(0, 0, 0), SIZES(8, 4, 1), 16, 0, 16, 0, NO_EVENTS));
    CHECK(clEnqueueCopyBufferRect(queue, part, part, SIZES(4, 0, 0), SIZES(0, 0, 0), SIZES(8, 4, 1), 16, 0, 16, 0, NO_EVENTS) == CL_MEM_COPY_OVERLAP);
    int *mapped = clEnqueueMapBuffer(queue, part, CL_TRUE, CL_MAP_READ, 16, 16, NO_EVENTS, NULL);
    CHECK(mapped[0] == 6 && mapped[1] == 7 && mapped[2] == 6);
    OK(clEnqueueUnmapMemObject(queue, part, mapped, NO_EVENTS));
    CHECK(clEnqueueUnmapMemObject(queue, part, mapped, NO_EVENTS) == CL_INVALID_VALUE);
    CHECK(clEnqueueReadBuffer(queue, part, CL_TRUE, -4, 8, mapped, NO_EVENTS) == CL_INVALID_VALUE);

    OK(clFinish(queue));
    OK(clReleaseMemObject(whole));
    CHECK(destroyed == 0);
    OK(clReleaseMemObject(part));
    CHECK(destroyed == 1 && clEnqueueTask(queue, kernel, NO_EVENTS) == CL_INVALID_KERNEL_ARGS);
}

static void images(void) {
    unsigned char host[2][3][4] = {{{1, 2, 3, 4}, {5, 6, 7, 8}, {99}}, {{9, 10, 11, 12}, {13, 14, 15, 16}, {99}}};
    cl_image_desc flat = {CL_MEM_OBJECT_IMAGE2D, 2, 2, .image_row_pitch = 12}, layered = {CL_MEM_OBJECT_IMAGE1D_ARRAY, 2, .image_array_size = 3};
    cl_mem from = clCreateImage(context, CL_MEM_USE_HOST_PTR, &(cl_image_format){CL_BGRA, CL_UNORM_INT8}, &flat, host, NULL);
    cl_mem to = clCreateImage(context, 0, &(cl_image_format){CL_RG, CL_SIGNED_INT16}, &layered, NULL, NULL);
    OK(clEnqueueFillImage(queue, to, (int[]){-70000, 5, 0, 0}, SIZES(0, 0, 0), SIZES(2, 3, 1), NO_EVENTS));
    cl_kernel kernel = kernel_of("kernel void k(read_only image2d_t from, sampler_t how, write_only image1d_array_t to) {"
                                 "  write_imagei(to, (int2)(1, 2), convert_int4_rte(-255 * read_imagef(from, how, (int2)(9, 9)))); }", "", from);
    cl_sampler sampler = clCreateSampler(context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, NULL);
    OK(clSetKernelArg(kernel, 1, sizeof sampler, &sampler));
    OK(clSetKernelArg(kernel, 2, sizeof to, &to));
    OK(clEnqueueTask(queue, kernel, NO_EVENTS));
    short layer[4];
    OK(clEnqueueReadImage(queue, to, CL_TRUE, SIZES(0, 2, 0), SIZES(2, 1, 1), 0, 0, layer, NO_EVENTS));
    CHECK(layer[0] == -32768 && layer[1] == 5 && layer[2] == -15 && layer[3] == -14 && host[0][2][0] == 99);

    // A row pitch needs pixels that exist already, which a buffer's do.
    cl_image_desc line = {CL_MEM_OBJECT_IMAGE1D_BUFFER, 4, .image_row_pitch = 16, .buffer = ints(4)};
    CHECK(clCreateImage(context, 0, &(cl_image_format){CL_R, CL_FLOAT}, &line, NULL, NULL) != NULL);
    CHECK(clCreateImage(context, 0, &(cl_image_format){CL_R, CL_FLOAT}, &flat, NULL, NULL) == NULL);
}

static void events(void) {
    atomic_int called = 0;
    cl_mem buffer = ints(1);
    cl_kernel kernel = kernel_of("kernel void k(global int *p) { *p = 2 * *p + 1; }", "", buffer);
    cl_command_queue other = clCreateCommandQueue(context, device, CL_QUEUE_PROFILING_ENABLE, NULL);
    cl_event gate = clCreateUserEvent(context, NULL), first, second, doomed;
    OK(clEnqueueTask(other, kernel, 1, &gate, &first));
    OK(clEnqueueTask(queue, kernel, 1, &first, &second));
    OK(clSetEventCallback(second, CL_COMPLETE, count_event, &called));
    usleep(20000);
    CHECK(status_of(first) > CL_RUNNING && called == 0);

    // Nobody waits or flushes, and the work gets done all the same.
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    while (!called)
        usleep(100);
    cl_ulong start, end;
    OK(clGetEventProfilingInfo(first, CL_PROFILING_COMMAND_START, 8, &start, NULL));
    OK(clGetEventProfilingInfo(first, CL_PROFILING_COMMAND_END, 8, &end, NULL));
    CHECK(at(buffer, 0) == 3 && start < end);

    gate = clCreateUserEvent(context, NULL);
    OK(clEnqueueTask(queue, kernel, 1, &gate, &doomed));
    OK(clSetUserEventStatus(gate, -1));
    CHECK(clWaitForEvents(1, &doomed) == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST && at(buffer, 0) == 3);
}

// Commands that are all ready at once, on buffers that the host does not look at in between.
static void batches(void) {
    cl_mem sums = ints(16), copy = ints(16);
    cl_kernel kernel = kernel_of("kernel void k(global int *p, int n) { p[get_global_id(0)] += n; }", "", sums);
    cl_event gate = clCreateUserEvent(context, NULL), last = gate;
    for (int round = 1; round <= 200; round++) {
        cl_event earlier = last;
        OK(clSetKernelArg(kernel, 1, sizeof round, &round));
        OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(16), NULL, 1, &earlier, &last));
        OK(round == 50 ? clEnqueueCopyBuffer(queue, sums, copy, 0, 0, 64, NO_EVENTS) : 0);
        OK(round == 100 ? clEnqueueFillBuffer(queue, sums, &(int){7}, 4, 4, 4, NO_EVENTS) : 0);
        static const int nine = 9;
        OK(round == 150 ? clEnqueueWriteBuffer(queue, sums, CL_FALSE, 8, 4, &nine, NO_EVENTS) : 0);
    }
    OK(clFlush(queue));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    CHECK(at(sums, 0) == 20100 && status_of(last) == CL_COMPLETE);
    CHECK(at(sums, 1) == 7 + 20100 - 5050 && at(sums, 2) == 9 + 20100 - 11325 && at(copy, 15) == 1275);
}

// A launch that fails among others that are ready at once fails its own event and those that wait for it, and no more.
static void blame(const char *source, const char *options, int harmless, int harmful, const char *message) {
    cl_kernel kernel = kernel_of(source, options, ints(4));
    cl_event gate = clCreateUserEvent(context, NULL), second_gate = clCreateUserEvent(context, NULL), done[5];
    cl_event *awaited[5] = {&gate, NULL, NULL, &done[1], &second_gate};
    for (int index = 0; index < 5; index++) {
        OK(clSetKernelArg(kernel, 1, sizeof(int), index == 1 ? &harmful : &harmless));
        OK(clEnqueueTask(queue, kernel, awaited[index] != NULL, awaited[index], &done[index]));
    }
    OK(clFlush(queue));
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    // The commands before one that is blocked end all the same.
    CHECK(clWaitForEvents(1, &done[3]) == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    CHECK(status_of(done[0]) == CL_COMPLETE && status_of(done[2]) == CL_COMPLETE && status_of(done[4]) > CL_RUNNING);
    CHECK(status_of(done[1]) == CL_OUT_OF_RESOURCES && strstr(reported, message));
    OK(clSetUserEventStatus(second_gate, CL_COMPLETE));
    CHECK(clFinish(queue) == CL_OUT_OF_RESOURCES && status_of(done[4]) == CL_COMPLETE);
}

static void late_faults(void) {
    blame("kernel void k(global int *p, int n) { p[n] = 1; }", "-lanewise-bounds=report", 3, 4, "work-item (0, 0, 0)");
}

static void cut_loops(void) {
    blame("kernel void k(volatile global int *p, int n) { while (n--) ++*p; }", "", 10, 10000000, "cut the loops");
}

static void unordered(void) {
    cl_mem buffer = ints(1);
    cl_kernel kernel = kernel_of("kernel void k(global int *p, int digit) { *p = 10 * *p + digit; }", "", buffer);
    cl_command_queue loose = clCreateCommandQueue(context, device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
    cl_event gate = clCreateUserEvent(context, NULL), done[3];
    for (int digit = 1; digit <= 3; digit++) {
        OK(digit == 3 ? clEnqueueBarrierWithWaitList(loose, NO_EVENTS) : 0);
        OK(clSetKernelArg(kernel, 1, sizeof digit, &digit));
        OK(clEnqueueTask(loose, kernel, digit == 1, digit == 1 ? &gate : NULL, &done[digit - 1]));
    }
    OK(clWaitForEvents(1, &done[1]));
    CHECK(at(buffer, 0) == 2 && status_of(done[2]) == CL_QUEUED);
    OK(clSetUserEventStatus(gate, CL_COMPLETE));
    OK(clFinish(loose));
    CHECK(at(buffer, 0) == 213);
}

static void programs(void) {
    char log[2000];
    cl_program broken = from_source("\nkernel void k() { oops; }");
    CHECK(clBuildProgram(broken, 0, NULL, "-plugin x", NULL, NULL) == CL_INVALID_BUILD_OPTIONS);
    CHECK(clBuildProgram(broken, 0, NULL, "", NULL, NULL) == CL_BUILD_PROGRAM_FAILURE);
    OK(clGetProgramBuildInfo(broken, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL));
    CHECK(strstr(log, ":2:19: error") && strstr(log, "oops"));

    cl_program header = from_source("int twice(int); extern constant int base;");
    cl_program parts[] = {from_source("#include \"sub/h.h\"\nkernel void k(global int *p) { *p = twice(base); }"),
                          from_source("constant int base = BASE; int twice(int x) { return 2 * x; }")};
    OK(clCompileProgram(parts[0], 0, NULL, "", 1, &header, (const char *[]){"sub/h.h"}, NULL, NULL));
    OK(clCompileProgram(parts[1], 0, NULL, "-D BASE=21", 0, NULL, NULL, NULL, NULL));
    cl_int status;
    clLinkProgram(context, 0, NULL, "", 1, parts, NULL, NULL, &status);
    CHECK(status == CL_LINK_PROGRAM_FAILURE);
    cl_program linked = clLinkProgram(context, 0, NULL, "", 2, parts, NULL, NULL, NULL);

    size_t size;
    OK(clGetProgramInfo(linked, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
    const unsigned char *binary = malloc(size);
    OK(clGetProgramInfo(linked, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
    CHECK(!clCreateProgramWithBinary(context, 1, &device, SIZES(size - 1), &binary, NULL, &status) && status == CL_INVALID_BINARY);
    cl_program loaded = clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL);
    OK(clBuildProgram(loaded, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(loaded, "k", NULL);
    cl_mem buffer = ints(1);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clEnqueueTask(queue, kernel, NO_EVENTS));
    CHECK(at(buffer, 0) == 42 && clBuildProgram(loaded, 0, NULL, NULL, NULL, NULL) == CL_INVALID_OPERATION);
}

static void spirv(void) {
    static char words[1 << 16];
    FILE *made = popen("echo 'kernel void k(global int *p) { p[get_global_id(0)] = clamp((int)get_global_id(0), 1, 2); }'"
                       " | clang-15 -x cl -target spir64 -Xclang -no-opaque-pointers -c -emit-llvm - -o - | llvm-spirv-15 -o -", "r");
    size_t size = fread(words, 1, sizeof words, made);
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    cl_program (*from_il)(cl_context, const void *, size_t, cl_int *) = clGetExtensionFunctionAddressForPlatform(platform, "clCreateProgramWithILKHR");
    cl_program program = from_il(context, words, size, NULL);
    OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "k", NULL);
    cl_mem buffer = ints(4);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(4), NULL, NO_EVENTS));
    CHECK(at(buffer, 0) == 1 && at(buffer, 3) == 2);
}

// Later builds use a clang that was started ahead. A child of the host holds its input open meanwhile.
static void rebuilds(void) {
    cl_mem buffer = ints(1);
    pid_t child = 0;
    for (int round = 0; round < 7; round++) {
        char text[100];
        sprintf(text, "kernel void k(global int *p) { *p = N + %d; }", round);
        OK(clEnqueueTask(queue, kernel_of(text, round < 4 ? "-DN=10" : "-DN=20", buffer), NO_EVENTS));
        CHECK(at(buffer, 0) == (round < 4 ? 10 : 20) + round);
        if (round == 2 && !(child = fork()))
            sleep(400), _exit(0);
        if (round == 4)
            signal(SIGCHLD, SIG_IGN);
    }
    kill(child, SIGKILL);
}

static void *large_private(void *buffer) {
    cl_kernel kernel = kernel_of("kernel void k(global int *p) { int a[1 << 18]; for (int i = 0; i < 1 << 18; i++) a[i] = i; *p = a[*p + 77]; }", "", buffer);
    OK(clEnqueueTask(queue, kernel, NO_EVENTS));
    CHECK(at(buffer, 0) == 77);
    return NULL;
}

static void faults(void) {
    cl_mem buffer = ints(4);
    cl_kernel kernel = kernel_of("kernel void k(global int *p) { p[get_global_id(0) << 20] = 0; }", "-lanewise-bounds=report", buffer);
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(2), NULL, NO_EVENTS));
    CHECK(clFinish(queue) == CL_OUT_OF_RESOURCES && strstr(reported, "work-item (1, 0, 0)"));
    OK(clFinish(queue));

    kernel = kernel_of("kernel void k(global int *p, local int *room) { *p = *room; }", "", buffer);
    OK(clSetKernelArg(kernel, 1, (size_t)1 << 40, NULL));
    CHECK(clEnqueueTask(queue, kernel, NO_EVENTS) == CL_OUT_OF_RESOURCES && strstr(reported, "local memory"));
    CHECK(clSetKernelArg(kernel, 0, sizeof queue, &queue) == CL_INVALID_MEM_OBJECT);

    pthread_t thread;
    pthread_attr_t small_stack;
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, 1 << 16);
    pthread_create(&thread, &small_stack, large_private, buffer);
    pthread_join(thread, NULL);
}

enum { THREADS = 8, LAUNCHES = 12500, ITEMS = 64 };
static cl_program shared_program;
static pthread_barrier_t warmed_up;

static long resident_kib(void) {
    long pages;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(fscanf(file, "%*d %ld", &pages) == 1 && !fclose(file));
    return pages * (sysconf(_SC_PAGESIZE) / 1024);
}

// Half of the threads share one queue.
static void *launcher(void *number) {
    cl_command_queue own = (long)number % 2 ? queue : clCreateCommandQueue(context, device, 0, NULL);
    cl_kernel kernel = clCreateKernel(shared_program, "k", NULL);
    cl_mem buffer = ints(ITEMS);
    OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
    for (int round = 1; round <= LAUNCHES; round++) {
        cl_event done;
        OK(clSetKernelArg(kernel, 1, sizeof round, &round));
        OK(clEnqueueNDRangeKernel(own, kernel, 1, NULL, SIZES(ITEMS), NULL, 0, NULL, &done));
        OK(round % 10 == 0 ? clWaitForEvents(1, &done) : round % 7 == 0 ? clFlush(own) : 0);
        OK(clReleaseEvent(done));
        if (round == LAUNCHES / 10)
            pthread_barrier_wait(&warmed_up);
    }
    for (int item = 0; item < ITEMS; item++)
        CHECK(at(buffer, item) == LAUNCHES * (LAUNCHES + 1) / 2 + LAUNCHES * item);
    return NULL;
}

static void threads(void) {
    shared_program = from_source("kernel void k(global int *p, int n) { p[get_global_id(0)] += n + get_global_id(0); }");
    OK(clBuildProgram(shared_program, 0, NULL, "", NULL, NULL));
    pthread_t all[THREADS];
    pthread_barrier_init(&warmed_up, NULL, THREADS + 1);
    for (long number = 0; number < THREADS; number++)
        pthread_create(all + number, NULL, launcher, (void *)number);
    pthread_barrier_wait(&warmed_up);
    long before = resident_kib();
    for (int number = 0; number < THREADS; number++)
        pthread_join(all[number], NULL);
    printf("memory grew by %ld KiB\n", resident_kib() - before);
    CHECK(resident_kib() - before < 2048);
}

static void leaks(void) {
    long before = 0;
    for (int round = 0; round < 300; round++) {
        before = round == 50 ? resident_kib() : before;
        context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
        queue = clCreateCommandQueue(context, device, round % 2 * CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, NULL);
        cl_mem buffer = ints(1 << 15);
        cl_kernel kernel = kernel_of("kernel void k(global int *p) { *p = 1; }", "", buffer);
        OK(clEnqueueTask(queue, kernel, NO_EVENTS));
        OK(round % 3 ? clFinish(queue) : 0);
        OK(clReleaseContext(context) | clReleaseCommandQueue(queue) | clReleaseMemObject(buffer) | clReleaseKernel(kernel));
    }
    printf("memory grew by %ld KiB\n", resident_kib() - before);
    CHECK(resident_kib() - before < 2048);
}

static void children(void) {
    cl_mem buffer = ints(1);
    kernel_of("kernel void k(global int *p) { *p = 1; }", "", buffer);
    kernel_of("kernel void k(global int *p) { *p = 2; }", "", buffer);
    CHECK(waitpid(-1, NULL, WNOHANG) == -1);
    // Now clang's status is lost.
    signal(SIGCHLD, SIG_IGN);
    kernel_of("kernel void k(global int *p) { *p = 3; }", "", buffer);
    CHECK(clBuildProgram(from_source("kernel void k() { 1 +; }"), 0, NULL, "", NULL, NULL) == CL_BUILD_PROGRAM_FAILURE);
}

static void printing(void) {
    cl_mem buffer = ints(1);
    cl_kernel kernel = kernel_of("kernel void k(global int *p) { atomic_add(p, printf(\"%v16ld\", (long16)(1))); }", "", buffer);
    OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, SIZES(7713), NULL, NO_EVENTS));
    OK(clFinish(queue));
    CHECK(at(buffer, 0) == -3 && strstr(reported, "filled its buffer"));
}

int main(int count, char **words) {
    cl_platform_id platform;
    OK(clGetPlatformIDs(1, &platform, NULL));
    OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_DEFAULT, 1, &device, NULL));
    context = clCreateContext(NULL, 1, &device, remember, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
#define SCENARIO(name) if (count == 2 && !strcmp(words[1], #name)) return name(), 0;
    SCENARIO(buffers) SCENARIO(images) SCENARIO(events) SCENARIO(unordered)
    SCENARIO(programs) SCENARIO(spirv) SCENARIO(children) SCENARIO(printing)
    SCENARIO(rebuilds) SCENARIO(faults) SCENARIO(threads) SCENARIO(leaks)
    SCENARIO(batches) SCENARIO(late_faults) SCENARIO(cut_loops)
    return 2;
}
