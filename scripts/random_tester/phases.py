"""Kernels that go round a loop with barriers, while pointers and indices walk through the buffers."""

from __future__ import annotations

import random

import numpy as np

from .case import Case
from .rows import BYTES, params

MAX_ROUNDS = 6


def walker(r: random.Random, name: str, buffer: str, scalar: str) -> tuple[str, str, str]:
    """Its declaration, the element that it stands at, and its step to the next round."""
    pace = r.choice(["pitch", "pitch", "(int)get_global_size(0)", "pitch + (round & 1)", "get_local_size(0) * groups"])
    if r.random() < 0.5:
        qualifier = "const " if buffer == "in" else ""
        return f"{qualifier}global {scalar} *{name} = {buffer} + id;", f"*{name}", f"{name} += {pace};"
    kind = r.choice(["int", "uint", "long", "size_t"])
    if r.random() < 0.25:
        return f"{kind} {name} = 0;", f"{buffer}[{name} + id]", f"{name} += {pace};"
    return f"{kind} {name} = id;", f"{buffer}[{name}]", f"{name} += {pace};"


def case(seed: int) -> Case:
    r = random.Random(seed)
    scalar, group, groups = r.choice(list(BYTES)), r.choice([3, 8, 16, 20, 32, 64, 100]), r.randint(1, 3)
    items, rounds = group * groups, r.randint(0, MAX_ROUNDS)
    pitch = items + r.randint(0, 5)
    declare_from, source, step_from = walker(r, "from", "in", scalar)
    declare_to, target, step_to = walker(r, "to", "out", scalar)
    neighbour = r.choice([f"{group - 1} - lid", f"(lid + 1) % {group}", f"min(lid + round, {group - 1})", "round % 3"])
    guard = r.choice(["", "", "if (lid >= gap) ", f"if (lid < {group}) ", f"if (lid + 1 < {group}) ", "if (sum & 4) "])
    barrier = "barrier(CLK_LOCAL_MEM_FENCE);"
    lines = [
        f"local {scalar} tile[{group}];",
        "int lid = get_local_id(0), groups = get_num_groups(0);",
        f"int id = {r.choice(['get_global_id(0)', 'get_group_id(0) * get_local_size(0) + lid'])};",
        f"uint sum = id, wrapping = lid + {r.choice(['0u', '0xfffffff0u', '0x7ffffff0u'])};",
        declare_from,
        declare_to,
        "for (int round = 0; round < rounds; round++) {",
        "int place = round * length + lid;",
        f"tile[lid] = {source};",
        *r.sample([step_from, barrier], 2),
        r.choice(["", "", "if (table[round] & 1) { barrier(CLK_LOCAL_MEM_FENCE); sum += place; }"]),
        f"sum = sum * 3 + tile[{neighbour}] + place + (ulong)wrapping / 8;",
        f"{guard}{target} = sum;",
        r.choice(["wrapping += 5;", "wrapping += length;", "wrapping -= gap;", "wrapping += lid;"]),
        *r.sample([step_to, barrier], 2),
        "}",
        f"hashes[id] = sum + wrapping + {target};",
    ]
    source = f"kernel void k({params(scalar)}) {{\n" + "".join(f"  {line}\n" for line in lines if line) + "}\n"
    noise, size = np.random.default_rng(seed), (rounds * (pitch + 1) + items) * BYTES[scalar]
    options = r.choice(["", "", "", "-lanewise-bounds=report", "-lanewise-bounds=zero"])
    return Case(source, [items], [group], [0], [r.randint(0, 40), pitch, r.randint(0, 9), rounds], noise.bytes(32),
                [bytes(4 * items), noise.bytes(size), noise.bytes(size)], [(pool, 0) for pool in range(3)],
                r.random() < 0.7, r.choice([0, 0, 0, 900 << 20, 1100 << 20]), options, None, {})  # fmt: skip
