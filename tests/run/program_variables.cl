// The kernels of a program share its variables, which keep their values.
// options: -cl-std=CL3.0
// run: count over 8, 8
// run: report over 1
//   int[0, 0] -> [21, 2]
int total = 5;
static global long unused[3];

kernel void count(void) { atomic_inc(&total); }

kernel void report(global int *out) {
    static global int calls = 1;
    out[0] = total;
    out[1] = ++calls + unused[1];
}
