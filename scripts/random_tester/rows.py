"""Kernels whose work-items each walk a row of their own, or stride through an array together."""

from __future__ import annotations

import random

import numpy as np

from .case import Case

BYTES = {"uchar": 1, "short": 2, "uint": 4, "ulong": 8}
MARGIN = 4  # elements on each side of a row


def params(scalar: str) -> str:
    buffers = f"global uint *hashes, global {scalar} *out, const global {scalar} *in, const global int *table"
    constant = "const global float *specials, const global char *ballast, long far"
    return f"{buffers}, {constant}, int length, int pitch, int gap, int rounds"


def loop(r: random.Random, is_strided: bool) -> str:
    """Its counter is `k`, which stays from 0 to below `length`."""
    kind, step = r.choice(["int", "int", "uint", "long", "size_t"]), r.choice([1, 1, 1, 2, 3])
    if is_strided:
        stride = r.choice(["get_global_size(0)", "(int)get_global_size(0)"])
        return r.choice([
            f"for ({kind} k = id; k < length; k += {stride}) {{",
            f"for ({kind} k = id; k <= length - 1; k += {stride}) {{",
            f"for ({kind} n = 0, k = id; n < rounds; n++, k += {stride}) {{ if (k >= length) break;",
        ])  # fmt: skip
    return r.choice([
        f"for ({kind} k = 0; k < length; k += {step}) {{",
        f"for ({kind} k = {r.choice(['0', '1', 'id % 3'])}; k < length - id % {r.choice([1, 1, 5])}; k += {step}) {{",
        f"for ({kind} k = 0; k != length; k++) {{",
        f"for (int k = length - 1; k {r.choice(['>=', '>'])} 0; k -= {step}) {{",
        "for (int k = 0; k < (size_t)length; k++) {",
        f"for ({kind} at = start; at < start + length; at += {step}) {{ {kind} k = at - start;",
    ])  # fmt: skip


def statement(r: random.Random, scalar: str) -> str:
    """Some depend on earlier rounds, so that the rounds cannot run together."""
    own, near = "[start + k * spacing]", f"[start + k * spacing + {r.randint(-MARGIN, MARGIN)}]"
    value = r.choice([f"in{own}", f"in{near}", f"(in{own} + (uint)in{near}) / 2", f"in{own} * (uint)k", "(uint)k", "3u"])
    test = r.choice(["", "", "", f"if (in{own} & 2) ", "if (k % 4 == 1) ", "if (k > rounds) "])
    return test + r.choice([
        f"out{own} = {value};",
        f"out{own} = {value};",
        f"out{own} += {value};",
        f"out{own} = add_sat(in{own}, in{near});",
        f"sum += {value};",
        f"sum -= {value};",
        f"sum = sum * 3 + {value};",
        f"wide ^= (ulong){value} << 20;",
        f"least = min(least, (uint){value});",
        f"largest = fmax(largest, specials[in{own} & 7]);",
        f"last = {value};",
        f"{{ sum += {value}; out{own} = sum; }}",
        "for (int tap = 0; tap < rounds % 4; tap++) sum += in[start + k * spacing + tap];",
        f"if (in{own} == ({scalar})255) break;",
    ])  # fmt: skip


def case(seed: int) -> Case:
    r = random.Random(seed)
    scalar, is_strided = r.choice(list(BYTES)), r.random() < 0.35
    items = r.choice([16, 32, 64, 100, 256] if is_strided else [1, 2, 3, 9, 17, 40])
    length = r.choice([r.randint(5, 12), 33, 64, r.randint(20, 150)]) * (items // 16 if is_strided else 1)
    spacing = r.choice([1, 1, 1, 2, 5])
    pitch = length * spacing + 2 * MARGIN
    body = [statement(r, scalar) for _ in range(r.randint(1, 3))]
    if not is_strided and r.random() < 0.25:
        body.append(r.choice([
            f"out[start + k * spacing] = out[start + k * spacing {r.choice('+-')} {r.randint(1, MARGIN)}] + 1;",
            "out[start + min((int)k, rounds)] += 1;",
            "out[start + k / 2] += k;",
        ]))  # fmt: skip
    lines = [
        f"int id = {r.choice(['get_global_id(0)', 'get_group_id(0) * get_local_size(0) + get_local_id(0)'])};",
        f"int start = {MARGIN} + {0 if is_strided else 'id * pitch'}, spacing = {r.choice([spacing, 'gap'])};",
        "uint sum = id, least = 4000000000u, last = 0; ulong wide = 5; float largest = specials[id % 8];",
        loop(r, is_strided),
        *body,
        "}",
        "hashes[id] = sum + least * 3 + last * 7 + wide % 1000003 + (isnan(largest) ? 1 : as_uint(largest + 0.f));",
    ]
    source = f"kernel void k({params(scalar)}) {{\n" + "".join(f"  {line}\n" for line in lines) + "}\n"
    noise, size = np.random.default_rng(seed), pitch * (1 if is_strided else items) * BYTES[scalar]
    group = r.choice([None, [1], [next(size for size in (64, 16, 3, 1) if items % size == 0)]])
    options = r.choice(["", "", "", "-lanewise-bounds=report", "-lanewise-bounds=zero"])
    return Case(source, [items], group, [0], [length, pitch, spacing, r.randint(0, 9)], bytes(32),
                [bytes(4 * items), noise.bytes(size), noise.bytes(size)], [(pool, 0) for pool in range(3)],
                r.random() < 0.7, r.choice([0, 0, 0, 900 << 20, 1100 << 20]), options, None, {})  # fmt: skip
