// Calls the JNI functions of an AArch64 library for Native.java, which runs outside the emulator. The two share
// memory through a file. A request is six 64-bit words, and an answer is two.
#include <assert.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

enum { TABLE, MAP, UNMAP, VIEW, RUN };
typedef long Method(void *environment, void *class, long, long, long, long, long);

static void *functions[230], *environment = functions;

static long new_direct_byte_buffer(void *own, void *address, long bytes) {
    assert(own == &environment);
    return fwrite(address, 1, bytes, stdout);
}

int main(int count, char **arguments) {
    static const char *names[] = {"table", "map", "unmap", "view", "run"};
    void *library = dlopen(arguments[1], RTLD_NOW);
    int file = open(arguments[2], O_RDWR);
    assert(count == 3 && library && file >= 0);
    functions[229] = new_direct_byte_buffer;
    for (long request[6], end = 0; fread(request, 8, 6, stdin) == 6; fflush(stdout)) {
        char name[64];
        sprintf(name, "Java_lanewise_renderscript_Native_%s", names[request[0]]);
        Method *method = dlsym(library, name);
        long answer[2] = {method(&environment, 0, request[1], request[2], request[3], request[4], request[5]), end};
        if (request[0] == MAP) {
            char *pages = (char *)answer[0];
            assert(pages[request[1] - 1]++ == 0);
            end += (request[1] + 4095) & ~4095;
            assert(ftruncate(file, end) == 0);
            assert(mmap(pages, request[1], PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, answer[1]) == pages);
        }
        assert(request[0] != UNMAP || answer[0] == 0);
        fwrite(answer, 8, 2, stdout);
    }
}
