"""Puts random statements together into a kernel, under branches, loops and barriers."""

from __future__ import annotations

import copy
import math
from collections.abc import Callable

import numpy as np

from . import calls, floats, locks, subgroups, tables
from .accesses import MAX_POOL, MAX_TOUCHES, Accesses
from .case import Case, Far
from .expressions import BYTES, Expr, Mask, Reject, binary, cast
from .memory import STRUCTS

BALLAST = [0, 0, 0, 900 << 20, 1100 << 20]
MAX_FAR_BYTES = 5 << 30


class Generator(Accesses):
    def __init__(self, seed: int, longest_table: int, subgroup_width: int | None) -> None:
        super().__init__(seed)
        self.subgroup_width = subgroup_width
        self.longest_table = longest_table

    def nested(self, mask: Mask, count: int, depth: int) -> None:
        outer, known = self.mask, len(self.indices)
        self.mask = outer & mask
        self.statements(count, depth)
        self.mask, self.indices = outer, self.indices[:known]

    def branch(self, depth: int) -> None:
        r, test = self.random, self.condition()
        text, sides = test.text, [test.values != 0, test.values == 0]
        if r.random() < 0.2:
            text, sides = f"({text} && (h & {r.choice([1, 6, 48])}))", [sides[0], np.ones_like(sides[0])]
        self.lines.append(f"if ({f'__builtin_expect({text}, {r.randint(0, 1)})' if r.random() < 0.15 else text}) {{")
        self.nested(sides[0], r.randint(1, 3), depth + 1)
        if r.random() < 0.35:
            self.lines.append("} else {")
            self.nested(sides[1], r.randint(1, 2), depth + 1)
        self.lines.append("}")

    def loop(self, depth: int, with_barriers: bool = False) -> None:
        r, name = self.random, self.name("k")
        rounds = r.choice([2, 3, 4, 5, 7] if self.counters or with_barriers else [2, 3, 5, 8, 16, 19, 21, 33, 40, 70])
        budget = MAX_TOUCHES // (self.count * math.prod(self.mask.shape[1:]))
        rounds, step = min(rounds, budget), r.choice([1, 1, 1, 1, 2, 3])
        if len(self.counters) == 2 or rounds < 2:
            raise Reject
        number = np.arange(rounds, dtype=np.int64).reshape((1, 1, -1) if self.counters else (1, -1, 1))
        type_, start, span = (
            r.choice(["int", "int", "uint", "long", "ulong"]),
            self.number(r.choice([0, 0, 1])),
            rounds * step,
        )
        limit = self.number(span)
        if not with_barriers and r.random() < 0.25:
            limit = self.let(binary(cast(self.any_index(1), "uint"), "%", self.number(span + 1)), "int")
        elif not with_barriers and not self.counters and r.random() < 0.15:
            start = self.let(binary(self.linear, "*", self.number(span)), "int")
            limit, span = binary(start, "+", limit), 1
        counter = Expr(name, type_, start.values + number * step)
        if with_barriers:
            self.barrier()
            self.round = number
        self.lines.append(f"for ({type_} {name} = {start.text}; {name} < {limit.text}; {name} += {step}) {{")
        self.counters.append((counter, span))
        for _ in range(r.randint(1, 2) if with_barriers else 1):
            self.nested(counter.values < limit.values, r.randint(1, 3), depth + 1)
            if with_barriers:
                self.barrier()
            elif r.random() < 0.12:
                self.lines.append("if ((h & 31) == 7) break;")
        self.counters.pop()
        self.round = None if with_barriers else self.round
        self.lines.append("}")

    def statements(self, count: int, depth: int) -> None:
        r = self.random
        for _ in range(6 * count):
            kinds: list[Callable[[], None]] = [self.access] * 9 + [self.atomic] * 2 + [self.walk]
            kinds += [lambda: self.branch(depth), lambda: self.loop(depth)] * (3 - depth)
            kinds += [lambda: tables.read(self, self.longest_table), lambda: floats.compute(self)] * 2
            kinds += [lambda: calls.call(self)]
            if self.subgroup_width:
                kinds += [lambda: subgroups.use(self)] * 9
            else:  # in a loop that needs its lanes together, they cannot take turns at a lock
                kinds += [lambda: locks.add_under_lock(self)]
            if self.grouped and depth == 0:
                kinds += [self.barrier] * 4 + [lambda: self.loop(depth, True)] * 2
            saved = len(self.lines), list(self.indices), [copy.copy(pool) for pool in self.pools]
            try:
                r.choice(kinds)()
            except Reject:
                self.lines, self.indices, self.pools = self.lines[: saved[0]], saved[1], saved[2]
                continue
            if (count := count - 1) == 0:
                return

    def early_exits(self) -> None:
        """So many in a row that the rest of the kernel lies around the depth from which structured code goes flat."""
        self.lines += [
            f"if (h % 1021u == {number}u) return; h += table[h % 8u];" for number in range(self.random.randint(34, 44))
        ]

    def far(self) -> Far | None:
        """Puts the data where an index, or its offset in bytes, needs all of 31 or 32 bits or more."""
        array = next((array for array in self.buffers if array.far_index), None)
        if array is None:
            return None
        last = {"int": 2**31, "uint": 2**32, "long": 2**33}[array.far_index] - max(
            self.pools[array.pool].size // array.size, 1
        )
        room = (MAX_FAR_BYTES - MAX_POOL) // array.size
        edges = [last, 2**31 // array.size - 20, 2**32 // array.size - 20, self.random.randrange(room)]
        return Far(array.pool + 1, min(self.random.choice(edges), last, room), array.size)

    def case(self) -> Case:
        r = self.random
        if not self.grouped and r.random() < 0.35:
            x = r.choice(self.ids)
            test = binary(x, ">=", self.number(max(1, int(x.values.max()) - r.randint(0, 9))))
            self.lines.append(f"if {test.text} return;")
            self.mask = self.mask & (test.values == 0)
        if not self.grouped and r.random() < 0.08:
            self.early_exits()
        self.statements(r.randint(2, 9 if self.grouped else 6), 0)
        self.lines.append(f"hashes[{self.linear.text}] = h;")
        head = "".join(
            f"#pragma OPENCL EXTENSION cl_khr_{name} : enable\n"
            for name in ("fp64", "int64_base_atomics", "int64_extended_atomics")
        )
        for name in sorted({array.scalar for array in self.buffers} & set(STRUCTS)):
            head += f"typedef struct {{ {' '.join(f'{s} f{i};' for i, (s, _) in enumerate(STRUCTS[name]))} }} {name};\n"
        head += "static uint fold(ulong x) { return (uint)x ^ (uint)(x >> 32); }\n"
        head += floats.DEFINITIONS + "".join(f"{line}\n" for line in self.definitions)
        if self.subgroup_width:
            head += f"__attribute__((intel_reqd_sub_group_size({self.subgroup_width})))\n"
        params = [
            "global uint *hashes",
            *(f"{'const ' * (not a.writable)}global {a.type} *{a.name}" for a in self.buffers),
        ]
        params += ["volatile global uint *locks", "const global int *table", "const global float *specials"]
        params += ["const global char *ballast", "long far", *(f"int n{i}" for i in range(len(self.numbers)))]
        source = (
            f"{head}kernel void k({', '.join(params)}) {{\n" + "".join(f"  {line}\n" for line in self.lines) + "}\n"
        )
        pools = [bytes(4 * self.count)]
        for number in range(max(array.pool for array in self.buffers) + 1):
            least = max(array.origin + array.size for array in self.buffers if array.pool == number)
            pools.append(self.noise.bytes(max(self.pools[number].size, least)))
        views = [(0, 0)] + [(array.pool + 1, array.origin) for array in self.buffers]
        views.append((len(pools), 0))
        pools.append(bytes(locks.LOCK_BYTES))
        # The fourth component of these may hold anything.
        padding = {array.pool + 1: BYTES[array.scalar] for array in self.buffers if array.lanes == 3}
        options = r.choice(["", "", "", "", "", "-lanewise-bounds=report", "-lanewise-bounds=zero"])
        return Case(source, self.size, self.group if self.grouped else None, self.offset, self.numbers,
                    self.table.astype(np.int32).tobytes(), pools, views, r.random() < 0.7, r.choice(BALLAST), options,
                    self.far(), padding)  # fmt: skip
