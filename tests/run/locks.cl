// Loops that wait for another work-item. Every word of `out` starts as FREE.
//
// One group, since lavapipe gives up a loop long before a thread that sleeps with the lock may wake.
// run: * over 80x1 by 80x1
//   uint[0xcdcdcdcd; 16384] -> interp
//   noise[16384]
//   null
//   uint(width)
#include "common.h"

#define FREE 0xcdcdcdcdu
#define LOCK ((volatile global uint *)out)
#define COUNT() (mem_fence(CLK_GLOBAL_MEM_FENCE), LOCK[1] += in[ID], mem_fence(CLK_GLOBAL_MEM_FENCE))

KERNEL(a_plain_spin_lock) {
    while (atomic_cmpxchg(LOCK, FREE, 0) != FREE) {}
    COUNT();
    atomic_xchg(LOCK, FREE);
}

KERNEL(a_lock_released_in_the_round_that_took_it) {
    for (bool done = false; !done;) {
        if (atomic_xchg(LOCK, 0) == FREE) {
            COUNT();
            atomic_xchg(LOCK, FREE);
            done = true;
        }
    }
}

KERNEL(a_ticket_lock_in_a_loop) {
    for (uint round = 0; round < in[ID] % 3; round++) {
        uint ticket = atomic_inc(LOCK + 2);
        while (LOCK[3] != ticket) {}
        COUNT();
        LOCK[3] = ticket + 1;
    }
}

KERNEL(each_waits_for_the_one_before) {
    uint sum = 0;
    if (ID > 0) {
        while ((sum = LOCK[ID - 1]) == FREE) {}
    }
    LOCK[ID] = sum + in[ID] % 1000;
}

KERNEL(a_local_lock_between_barriers) {
    volatile local uint lock, sum;
    lock = sum = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    while (atomic_xchg(&lock, 1)) {}
    sum += in[ID];
    atomic_xchg(&lock, 0);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[ID] = sum;
}
