//! `lanewise check` and `lanewise devices`.

use crate::support::Folder;

const KERNELS: &str = "kernel void overrun(global int *to) { to[get_global_id(0) + 1] = 1; }
kernel void unsynchronised(global int *to) {
    local int shared[4];
    shared[get_local_id(0)] = get_global_id(0);
    to[get_global_id(0)] = shared[3 - get_local_id(0)];
}
kernel void across_groups(global int *to) {
    to[get_global_id(0)] = 1;
    barrier(CLK_GLOBAL_MEM_FENCE);
    to[get_global_id(0)] += get_global_id(0) == 5 ? to[0] : 0;
}
kernel void half_atomic(global int *to) { if (get_global_id(0) == 6) *to = 0; else atomic_inc(to); }
kernel void skipped(global int *to) {
    if (get_local_id(0) < 3)
        barrier(CLK_LOCAL_MEM_FENCE);
}
kernel void sound(global int *to) {
    local int shared[4];
    shared[get_local_id(0)] = get_global_id(0);
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(to + 1, shared[3 - get_local_id(0)]);
    to[0] = 7;
}";

#[test]
fn faults_are_named_with_line_and_work_item() {
    let folder = Folder::with(&[("k.cl", KERNELS)]);
    let fails = |kernel: &str, parts: &[&str]| {
        folder.fails(&format!("check k.cl --set to=int:8 --launch {kernel} --group 4 --save to=out.raw"), parts)
    };
    fails("overrun", &["k.cl:1:", "work-item (7, 0, 0)", "out of bounds"]);
    fails(
        "unsynchronised",
        &[
            "k.cl:4:",
            "work-item (2, 0, 0): data race",
            "offset 8 of `unsynchronised.shared`",
            "a read by work-item (1, 0, 0) at k.cl:5:",
        ],
    );
    fails("across_groups", &["k.cl:10:", "work-item (5, 0, 0): data race", "a write by work-item (0, 0, 0)"]);
    fails("half_atomic", &["k.cl:12:", "data race", "an atomic update"]);
    fails("skipped", &["k.cl:15:", "work-item (3, 0, 0) of its group has ended"]);
}

#[test]
fn a_sound_kernel_passes_on_every_device() {
    let folder = Folder::with(&[("k.cl", KERNELS)]);
    let report = folder.succeeds("check k.cl --launch sound --size 8 --group 4 --out to.raw");
    assert!(report.contains("no data race") && report.contains("cpu: the same results"), "{report}");
    assert_eq!(folder.ints("to.raw")[..2], [7, 28]);
}

#[test]
fn a_device_that_disagrees_is_named() {
    let folder = Folder::with(&[("k.cl", "kernel void k(global long *to) { *to = (long)to; }")]);
    let done = folder.lanewise("check k.cl --device cpu --size 1 --out to.raw");
    assert!(
        done.status == Some(1) && done.out.contains("cpu: different results; 1 of 1 numbers in `to`"),
        "{}",
        done.out
    );
}

#[test]
fn devices_are_listed() {
    let listing = Folder::with(&[]).succeeds("devices");
    assert!(listing.starts_with("cpu ") && listing.contains("\ninterp "), "{listing}");
}

#[test]
fn a_subgroups_barrier_orders_only_its_own_work_items() {
    let source = "kernel void k(global int *to, int reach) {
        local int shared[128];
        shared[get_local_id(0)] = get_sub_group_id();
        sub_group_barrier(CLK_LOCAL_MEM_FENCE);
        to[get_global_id(0)] = shared[get_local_id(0) ^ (get_max_sub_group_size() * reach - 1)];
    }";
    let folder = Folder::with(&[("k.cl", source)]);
    // Each device has a width of its own, on which the results depend.
    let report = folder.succeeds("check k.cl --set to=int:128 --set reach=1 --launch k --group 128 --save to=to.raw");
    assert!(report.contains("amdgcn-sim:gfx1100: the same results"), "{report}");
    folder.fails("check k.cl --set to=int:128 --set reach=2 --launch k --group 128 --save to=out.raw", &["data race"]);
}

#[test]
fn what_is_released_and_acquired_is_no_race() {
    let source = "kernel void locked(global int *to) {
        while (atomic_exchange_explicit((global atomic_int *)to, 1, ACQUIRE)) {}
        to[1] += 2;
        atomic_store_explicit((global atomic_int *)to, 0, memory_order_release);
    }
    kernel void last_group_sums(global int *to) {
        local int is_last;
        to[2 + get_global_id(0)] = 1;
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (get_local_id(0) == 0) {
            atomic_fetch_add_explicit((global atomic_int *)to, 1, memory_order_release);
            is_last = atomic_load_explicit((global atomic_int *)to, ACQUIRE) == get_num_groups(0);
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        for (int index = 0; is_last && get_local_id(0) == 3 && index < get_global_size(0); index++) to[1] += to[2 + index];
    }";
    for (kernel, total) in [("locked", 32), ("last_group_sums", 16)] {
        let with = |order: &str| Folder::with(&[("k.cl", &source.replace("ACQUIRE", order))]);
        let check = format!(
            "check k.cl --build-options=-cl-std=CL3.0 --device interp --set to=int:18 --launch {kernel} --size 16 \
             --group 4 --save to=out.raw"
        );
        let folder = with("memory_order_acquire");
        folder.succeeds(&check);
        assert_eq!(folder.ints("out.raw")[1], total);
        with("memory_order_relaxed").fails(&check, &["data race"]);
    }
}
