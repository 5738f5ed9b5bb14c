"""Exact operations on zeros, infinities and NaNs, quiet and signalling. Denormals are left out: a GPU may flush them."""

from __future__ import annotations

import random
import struct

from .indices import Indices

NUMBERS = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 255.5, 3e9, -3e9, 2.0**127, float("inf"), float("-inf")]
NANS = [0x7FC00000, 0xFFC00001, 0x7F800001, 0xFFA00000]
SPECIALS = struct.pack(f"<{len(NUMBERS)}f{len(NANS)}I", *NUMBERS, *NANS)
LITERALS = ["0.0f", "-0.0f", "1.0f", "-1.0f", "2.0f", "INFINITY", "-INFINITY", "NAN"]
DEFINITIONS = """#pragma OPENCL FP_CONTRACT OFF
static uint bits_of(float x) { return isnan(x) ? 1u : as_uint(x); }
"""


def _loaded(r: random.Random) -> str:
    """Differs between work-items or not, and the compiler cannot see it."""
    count = len(NUMBERS) + len(NANS)
    return f"specials[{r.choice([f'(h >> {r.randrange(20)}) % {count}u', r.randrange(count)])}]"


def _value(r: random.Random, depth: int) -> str:
    if depth == 0:
        return f"({r.choice(LITERALS)})" if r.random() < 0.25 else _loaded(r)
    a, b = _value(r, depth - 1), _value(r, r.randrange(depth))
    return r.choice(
        [
            f"({a} {r.choice('+-*')} {b})",
            # Either zero may win, and the sum is positive for both.
            f"({r.choice(['fmin', 'fmax', 'minmag', 'maxmag'])}({a}, {b}) + 0.0f)",
            f"(fmin(fmax({a}, {r.choice(['0.0f', '-1.0f', b])}), 1.0f) + 0.0f)",
            f"{r.choice(['fabs', 'floor', 'ceil', 'rint', 'trunc', 'round', '-'])}({a})",
            # Only a loaded NaN has a known sign.
            f"copysign({a}, {_loaded(r)})",
            f"({_test(r, depth - 1)} ? {a} : {b})",
            f"({a} {r.choice(['<', '>', '<=', '>='])} {b} ? {a} : {b})",
        ]
    )


def _test(r: random.Random, depth: int) -> str:
    a, b = _value(r, depth), _value(r, 0)
    relation = f"({a} {r.choice(['<', '<=', '>', '>=', '==', '!='])} {b})"
    return r.choice(
        [relation, f"!{relation}", f"{r.choice(['isnan', 'isinf', 'isfinite'])}({a})", f"isordered({a}, {b})"]
    )


def compute(kernel: Indices) -> None:
    r = kernel.random
    value = _value(r, r.randint(1, 3))
    converted = f"(uint)convert_{r.choice(['int', 'uint', 'uchar', 'short'])}_sat({value})"
    kernel.lines.append(f"h = h * 31u + {r.choice([f'bits_of({value})'] * 3 + [converted, _test(r, 2)])};")
