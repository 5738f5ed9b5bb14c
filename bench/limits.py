"""What the machine allows: its memory bandwidth at each size and its FMA peak, measured with two small kernels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from workload import Launch, Output, Scratch

EMPTY = "kernel void empty(global int *p) {}", [Launch("empty", (1,), None, [Scratch(4)])]
COPY = "kernel void copy(global int *to, global const int *from) { to[get_global_id(0)] = from[get_global_id(0)]; }"
CHAINS = """kernel void chains(global float *out, float a, int rounds) {
    float8 x = get_global_id(0) * (float8)(1, 2, 3, 4, 5, 6, 7, 8);
    for (int i = 0; i < rounds; i++) x = fma(x, a, a);
    out[get_global_id(0)] = dot(x.lo, x.hi);
}"""

# For the kernels that multiply floats: how many multiplications or FMAs one work-item needs, from the arguments.
PRODUCTS: dict[str, Callable[[list[Any]], float]] = {
    "black_scholes": lambda args: 60,
    "color_matrix": lambda args: 16,
    "convolve5x5": lambda args: 100,
    "gaussian": lambda args: 2 * args[3] + 1,
    "kmeans": lambda args: 8 * args[3],
    "lut3d": lambda args: 24,
    "mandelbrot": lambda args: 4 * args[0].expected.mean(),
    "monte_carlo": lambda args: 30 * args[1],
    "nbody": lambda args: 13 * args[2],
    "sgemm_naive": lambda args: args[4],
    "sgemm_rows": lambda args: args[4],
    "sgemm_tiled": lambda args: args[4],
}


def footprint(work: list[Launch]) -> int:
    buffers = {id(arg): arg for launch in work for arg in launch.args}.values()
    arrays = (arg.expected if isinstance(arg, Output) else arg for arg in buffers)
    return sum(x.size if isinstance(x, Scratch) else x.nbytes for x in arrays if isinstance(x, np.ndarray | Scratch))


class Machine:
    def __init__(self, best_time: Callable[[str, list[Launch]], float]) -> None:
        items, rounds = 1 << 14, 1000
        chains = Launch("chains", (items,), None, [Scratch(4 * items), np.float32(0.5), np.int32(rounds)])
        self.best_time, self.products_per_second = best_time, 8 * items * rounds / best_time(CHAINS, [chains])

    def bound(self, name: str, work: list[Launch]) -> tuple[str, float]:
        """The limit that takes longest to meet, and the seconds that it allows."""
        size, products = footprint(work), PRODUCTS.get(name, lambda args: 0)
        items = max(size // 8 // 1024, 1) * 1024
        moving = self.best_time(COPY, [Launch("copy", (items,), None, [Scratch(4 * items), Scratch(4 * items)])])
        computing = (
            sum(float(products(launch.args)) * float(np.prod(launch.global_size)) for launch in work)
            / self.products_per_second
        )
        if computing > moving:
            return f"{2 * self.products_per_second / 1e9:.0f} GFLOP/s", computing
        return f"{size / moving / 1e9:.0f} GB/s", moving
