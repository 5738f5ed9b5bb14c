// Calls the JNI functions of an ARM library for Native.java, which runs outside the emulator. The two share
// memory through a file. A request is six 64-bit words, and an answer is two.
#define _FILE_OFFSET_BITS 64
#include <assert.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { TABLE, MAP, UNMAP, VIEW, RUN };
typedef int64_t Method(void *environment, void *class, int64_t, int64_t, int64_t, int64_t, int64_t);

static void *functions[230], *environment = functions;

static int64_t new_direct_byte_buffer(void *own, void *address, int64_t bytes) {
    assert(own == &environment);
    return fwrite(address, 1, bytes, stdout);
}

int main(int count, char **arguments) {
    static const char *names[] = {"table", "map", "unmap", "view", "run"};
    void *library = dlopen(arguments[1], RTLD_NOW);
    int file = open(arguments[2], O_RDWR);
    assert(count == 3 && library && file >= 0);
    functions[229] = new_direct_byte_buffer;
    for (int64_t request[6], end = 0; fread(request, 8, 6, stdin) == 6; fflush(stdout)) {
        char name[64];
        sprintf(name, "Java_lanewise_renderscript_Native_%s", names[request[0]]);
        Method *method = dlsym(library, name);
        int64_t answer[2] = {method(&environment, 0, request[1], request[2], request[3], request[4], request[5]), end};
        if (request[0] == MAP) {
            char *pages = (char *)(uintptr_t)answer[0];
            assert((uintptr_t)pages == answer[0]);
            assert(pages[request[1] - 1]++ == 0);
            end += (request[1] + 4095) & ~4095;
            assert(ftruncate(file, end) == 0);
            assert(mmap(pages, request[1], PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, answer[1]) == pages);
        }
        assert(request[0] != UNMAP || (int)answer[0] == 0);
        fwrite(answer, 8, 2, stdout);
    }
}
