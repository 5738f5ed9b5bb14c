// One function takes pointers to every address space, and C11's atomics work.
//
// options: -cl-std=CL2.0
// run: spaces over 4 by 4
//   int[1, 2, 3, 4] -> [6, 12, 18, 24]
//   int[0] -> [10]

static void twice(int *value) { *value *= 2; }

kernel void spaces(global int *x, global atomic_int *sum) {
    local int shared[4];
    size_t i = get_local_id(0);
    int own = x[i];
    shared[i] = own;
    atomic_fetch_add_explicit(sum, own, memory_order_relaxed, memory_scope_device);
    twice(&own);
    twice(shared + i);
    twice(&x[i]);
    x[i] += own + shared[i];
}
