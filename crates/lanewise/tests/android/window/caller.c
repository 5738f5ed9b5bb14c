// Calls the methods of NativeWindow as Java would, with numbers for the environment, the class and the surface.
long long Java_lanewise_renderscript_NativeWindow_acquire(long, long, long);
int Java_lanewise_renderscript_NativeWindow_configure(long, long, long long, int, int, int);
void Java_lanewise_renderscript_NativeWindow_release(long, long, long long);

int main(void) {
    long long window = Java_lanewise_renderscript_NativeWindow_acquire(1, 2, 3);
    int status = Java_lanewise_renderscript_NativeWindow_configure(1, 2, window, 4, 5, 6);
    Java_lanewise_renderscript_NativeWindow_release(1, 2, window);
    return status || window != 13;
}
