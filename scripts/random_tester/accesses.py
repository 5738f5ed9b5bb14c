"""Loads, stores and atomics that neither race nor leave their arrays."""

from __future__ import annotations

import math

import numpy as np

from .expressions import BYTES, Expr, Ints, Reject, binary, cast, literal
from .indices import Indices
from .memory import FIRST_ATOMIC, STRUCTS, Array, Owners, Pool, as_hash, from_hash

MAX_POOL, MAX_TOUCHES = 1 << 20, 24_000
ATOMICS = ["add", "min", "max", "or", "and", "xor"]


class Accesses(Indices):
    def __init__(self, seed: int) -> None:
        super().__init__(seed)
        self.indices: list[tuple[Array, Expr]] = []
        self.declare_arrays()

    def element(self) -> tuple[str, int]:
        r = self.random
        if r.random() < 0.12:
            return r.choice(list(STRUCTS)), 1
        return r.choice([*BYTES, "uint", "uint", "int", "float", "uchar"]), r.choice([1] * 9 + [2, 3, 4, 4, 8, 16])

    def declare_arrays(self) -> None:
        r = self.random
        self.pools: list[Pool] = []
        self.arrays: list[Array] = []
        for number in range(r.randint(2, 5)):
            scalar, lanes = self.element()
            pool, origin, writable = len(self.pools), 0, number == 0 or r.random() < 0.55
            if number and r.random() < 0.4:
                twin = r.choice(self.arrays)
                scalar, lanes = twin.scalar, twin.lanes
                if r.random() < 0.7:
                    pool, origin = twin.pool, r.choice([0, 0, math.lcm(128, twin.size)])
            self.pools += [Pool("global")] * (pool == len(self.pools))
            self.arrays.append(Array(f"g{number}", scalar, lanes, pool, origin, writable=writable))
        if r.random() < 0.3:
            scalar, index = r.choice([*BYTES, "uchar", "ushort"]), r.choice(["int", "int", "uint", "long"])
            self.arrays.append(Array("distant", scalar, 1, len(self.pools), writable=r.random() < 0.4, far_index=index))
            self.pools.append(Pool("global"))
        self.buffers = list(self.arrays)
        spaces = ["local"] * (r.randint(1, 2) if self.grouped else 0) + ["private"] * (r.random() < 0.25)
        for space in spaces:
            scalar, lanes = self.element()
            scalar, lanes = ("uint" if scalar in STRUCTS else scalar), min(lanes, 4)
            items = math.prod(self.group)
            length = (
                r.choice([5, 8, 17]) if space == "private" else min(items * r.choice([1, 2, 3]) + r.choice([0, 8]), 300)
            )
            array = Array(self.name(space[0]), scalar, lanes, len(self.pools), length=length)
            self.pools.append(Pool(space))
            self.arrays.append(array)
            start, step = ("0", 1) if space == "private" else (self.flatten(self.local_ids, self.group).text, items)
            self.lines.append(f"{space} {array.type} {array.name}[{length}];")
            self.lines.append(
                f"for (int i = {start}; i < {length}; i += {step}) {array.name}[i] = ({scalar})(i & 127);"
            )
        if self.grouped:
            self.barrier()

    def active(self, values: Ints, like: Ints) -> Ints:
        mask, spread, _ = np.broadcast_arrays(self.mask, values, like)
        return np.asarray(spread[mask])

    def place(self, array: Array, writes: bool, reach: int) -> Expr:
        """An index that is in bounds for `reach` elements."""
        r, pool = self.random, self.pools[array.pool]
        earlier = [x for other, x in self.indices if other.pool == array.pool or r.random() < 0.2]
        if earlier and r.random() < 0.4:
            x = r.choice(earlier[-3:])
            x = binary(x, "+", literal(r.choice([1, 1, 2, 3]))) if r.random() < 0.6 else x
        else:
            x = self.own_index(pool.space) if r.random() < (0.9 if writes else 0.35) else self.any_index()
            x = binary(x, "*", literal(reach)) if reach > 1 and r.random() < 0.7 else x
        used = self.active(x.values, x.values)
        if not 0 < used.size <= MAX_TOUCHES:
            raise Reject
        low = int(used.min())
        if low < 0 or (low > 0 and (low > 2000 or r.random() < 0.2)):
            if abs(low) >= 2**31:
                raise Reject
            x = binary(x, "-", self.number(low))
        if array.length:
            if self.active(x.values, x.values).max() + reach > array.length:
                x = binary(cast(x, "uint"), r.choice(["%", "min"]), self.number(max(array.length - reach, 1)))
        elif pool.size and r.random() < (0.4 if writes else 0.1):
            x = binary(x, "+", self.number(pool.size // array.size + 1))
        x = self.let(x) if r.random() < 0.5 else x
        self.indices.append((array, x))
        if array.far_index:
            return Expr(f"(({array.far_index}){x.text} + ({array.far_index})far)", array.far_index, x.values)
        return x

    def touch(self, array: Array, x: Expr, start: int, length: int, writes: bool, atomic: int | None = None) -> None:
        pool = self.pools[array.pool]
        like = x.values if self.round is None else x.values + self.round
        first = self.active(x.values, like) * array.size + start
        end = int(first.max()) + length
        if first.min() < 0 or end > (array.length * array.size or MAX_POOL) or first.size * length > 12 * MAX_TOUCHES:
            raise Reject
        if pool.space == "private":
            return
        who, group = self.active(self.item, like), self.active(self.group_number, like)
        if pool.space == "local":
            copies = group if self.round is None else group * 8 + self.active(self.round, like)
            first = first + copies * array.length * array.size
        if atomic is not None:
            who = np.full_like(who, FIRST_ATOMIC - atomic)
            group = who if pool.space == "global" else group
        places = (first[:, None] + array.origin + np.arange(length)).ravel()
        pool.items = pool.items.claim(places, np.repeat(who, length), writes)
        if pool.space == "global":
            if self.grouped:
                pool.groups = pool.groups.claim(places, np.repeat(group, length), writes)
            pool.size = max(pool.size, array.origin + -(-end // array.size) * array.size)

    def access(self) -> None:
        r = self.random
        array = r.choice(self.arrays + self.arrays[len(self.buffers) :])
        writes, space = array.writable and r.random() < 0.6, self.pools[array.pool].space
        is_plain = array.lanes == 1 and array.scalar not in STRUCTS
        reach = r.choice([2, 2, 3, 4, 4, 5, 8, 16]) if is_plain and r.random() < 0.3 else 1
        x, targets, base = self.place(array, writes, reach), [array], array.name
        twins = [b for b in self.buffers if b.type == array.type and b != array and b.writable >= array.writable]
        twins = [twin for twin in twins if not (twin.far_index or array.far_index)]
        if twins and space == "global" and r.random() < 0.25:
            targets.append(r.choice(twins))
            base = f"({r.choice([self.condition().text, '(h & 4)'])} ? {array.name} : {targets[1].name})"
        cell = f"{base}[{x.text}]"
        if array.scalar in STRUCTS:
            parts = [(f"{cell}.f{i}", scalar, at) for i, (scalar, at) in enumerate(STRUCTS[array.scalar])]
        elif array.lanes > 1:
            parts = [(f"{cell}.s{i:x}", array.scalar, i * BYTES[array.scalar]) for i in range(array.lanes)]
        else:
            parts = [(f"({base} + {x.text})[{i}]" if i else cell, array.scalar, i * array.size) for i in range(reach)]
        if len(parts) > 1 and reach != 5 and r.random() < 0.6:
            for target in targets:
                self.touch(target, x, 0, array.size * reach, writes)
            return self.whole(array, cell, f"{base} + {x.text}", reach, [scalar for _, scalar, _ in parts], writes)
        for text, scalar, at in r.sample(parts, r.randint(1, min(len(parts), 8))) if r.random() < 0.5 else parts[:8]:
            for target in targets:
                # A component may be written by way of its whole vector.
                self.touch(target, x, *((0, array.size) if writes and array.lanes > 1 else (at, BYTES[scalar])), writes)
            can_add = scalar[0] == "u" or BYTES[scalar] < 4 or (scalar in ("float", "double") and space != "global")
            if writes:
                self.lines.append(
                    f"{text} {'+=' if can_add and r.random() < 0.4 else '='} {from_hash(scalar, r.randrange(99))};"
                )
            else:
                self.lines.append(f"h = h * 31u + {as_hash(text, scalar)};")

    def whole(self, array: Array, cell: str, pointer: str, reach: int, scalars: list[str], writes: bool) -> None:
        name, type_ = self.name("t"), array.type + (str(reach) if reach > 1 else "")
        fields = [f"{name}.f{i}" if array.scalar in STRUCTS else f"{name}.s{i:x}" for i in range(len(scalars))]
        if not writes:
            self.lines.append(f"{type_} {name} = {f'vload{reach}(0, {pointer})' if reach > 1 else cell};")
            self.lines += [f"h = h * 31u + {as_hash(text, scalar)};" for text, scalar in zip(fields, scalars)]
            return
        self.lines.append(f"{type_} {name};")
        self.lines += [f"{text} = {from_hash(scalar, i)};" for i, (text, scalar) in enumerate(zip(fields, scalars))]
        self.lines.append(f"vstore{reach}({name}, 0, {pointer});" if reach > 1 else f"{cell} = {name};")

    def atomic(self) -> None:
        r = self.random
        fit = [a for a in self.arrays if a.type in ("int", "uint", "ulong") and a.writable]
        fit = [a for a in fit if self.pools[a.pool].space != "private" and not a.far_index]
        if not fit:
            raise Reject
        array, op, is_own = r.choice(fit), r.choice(ATOMICS + ["add"] * 5), r.random() < 0.25
        x = self.place(array, is_own, 1)
        x = self.number(int(self.active(x.values, x.values).max())) if not is_own and r.random() < 0.25 else x
        self.touch(array, x, 0, array.size, True, None if is_own else ATOMICS.index(op))
        op = r.choice(["add", "add", "sub", "inc", "dec"]) if op == "add" else op
        operand = "" if op in ("inc", "dec") else f", {from_hash(array.scalar, 1)}"
        call = f"{'atom' if array.size == 8 else 'atomic'}_{op}(&{array.name}[{x.text}]{operand})"
        self.lines.append(f"h = h * 31u + {as_hash(call, array.scalar)};" if is_own else f"{call};")

    def walk(self) -> None:
        """A pointer that steps through a buffer."""
        r = self.random
        array = r.choice(self.buffers)
        writes, rounds, step = array.writable and r.random() < 0.5, r.randint(2, 20), r.choice([1, 1, 1, 2, 3])
        if array.lanes > 1 or array.scalar in STRUCTS:
            raise Reject
        x, p = self.place(array, writes, (rounds - 1) * step + 1), self.name("q")
        self.touch(array, x, 0, ((rounds - 1) * step + 1) * array.size, writes)
        work = f"h = h * 31u + {as_hash(f'*{p}', array.scalar)};" + f" *{p} = {from_hash(array.scalar, 3)};" * writes
        last = f"{p} + {self.number((rounds - 1) * step).text}"
        head = f"{'const ' * (not writes)}global {array.type} *{p} = {array.name} + {x.text}, *{p}e = {last}"
        self.lines.append(f"for ({head}; {p} <= {p}e; {p} += {step}) {{ {work} }}")

    def barrier(self) -> None:
        self.lines.append("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);")
        for pool in self.pools:
            if pool.space == "local" or self.round is None:
                pool.items = Owners()
