"""Sums under locks, in each way that people write them. Every one ends when work-items run one after another."""

from __future__ import annotations

from .expressions import Reject
from .indices import Indices

LOCKS = 4
# Each has a word to take, the next ticket, the ticket being served, and the sum that it guards.
LOCK_BYTES = 16 * LOCKS
# A turn costs a round for each lane of a GPU's wave, and a driver may end all loops after so many rounds.
MAX_TURNS = 1200
FENCE = "mem_fence(CLK_GLOBAL_MEM_FENCE);"


def add_under_lock(kernel: Indices) -> None:
    r = kernel.random
    rounds = max([kernel.mask.size, *(counter.values.size for counter, _ in kernel.counters)])
    if kernel.count * max(1, rounds // kernel.count) > MAX_TURNS or len(kernel.counters) > 1:
        raise Reject
    # Each way keeps to its own lock, as they do not exclude each other.
    way, m = r.randrange(LOCKS), kernel.name("m")
    add = f"{FENCE} {m}[3] += h; {FENCE}"
    take = r.choice([f"atomic_cmpxchg({m}, 0u, 1u) == 0u", f"atomic_xchg({m}, 1u) == 0u", f"atomic_or({m}, 1u) == 0u"])
    release = r.choice([f"atomic_xchg({m}, 0u);", f"{m}[0] = 0u;"])
    texts = [
        r.choice(
            [
                f"while (!({take})) {{}} {add} {release}",
                f"do {{ while ({m}[0]) {{}} }} while (!({take})); {add} {release}",
            ]
        ),
        r.choice(
            [
                f"for (int done = 0; !done;) if ({take}) {{ {add} {release} done = 1; }}",
                f"for (;;) if ({take}) {{ {add} {release} break; }}",
            ]
        ),
        f"uint ticket = atomic_inc({m} + 1); while (atomic_or({m} + 2, 0u) != ticket) {{}} {add} atomic_inc({m} + 2);",
        f"uint seen, old = {m}[3]; do {{ seen = old; old = atomic_cmpxchg({m} + 3, seen, seen + h); }} while (old != seen);",
    ]
    kernel.lines.append(f"{{ volatile global uint *{m} = locks + {4 * way}; {texts[way]} }}")
