// options: -cl-std=CL3.0
// run: update over 64 by 32
//   int[0, 0, 64] -> [2016, 64, 0]
//   float[0, 100, 0] -> [32, 0, 63]
kernel void update(global atomic_int *counts, global atomic_float *sums) {
    int id = get_global_id(0);
    atomic_fetch_add_explicit(counts, id, memory_order_relaxed, memory_scope_device);
    int seen = atomic_load_explicit(counts + 1, memory_order_acquire);
    while (!atomic_compare_exchange_weak_explicit(counts + 1, &seen, seen + 1, memory_order_release, memory_order_acquire)) {}
    atomic_fetch_sub(counts + 2, 1);
    atomic_fetch_add_explicit(sums, 0.5f, memory_order_acq_rel, memory_scope_all_devices);
    atomic_fetch_min(sums + 1, (float)id);
    atomic_fetch_max_explicit(sums + 2, (float)id, memory_order_relaxed);
}
