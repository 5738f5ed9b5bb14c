// Stands in for the three functions of Android's library that are used, and says how they were called.
#include <stdio.h>

long ANativeWindow_fromSurface(long environment, long surface) {
    return environment < 100 ? 10 * environment + surface : 77;
}

int ANativeWindow_setBuffersGeometry(long window, int width, int height, int format) {
    printf("window %ld gets %d x %d in format %d\n", window, width, height, format);
    return fflush(stdout);
}

void ANativeWindow_release(long window) {
    printf("window %ld is released\n", window);
    fflush(stdout);
}
