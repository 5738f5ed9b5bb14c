"""The launch of a random kernel, its ids and arguments, and the indices that are made from them."""

from __future__ import annotations

import math
import random

import numpy as np

from .expressions import Expr, Ints, Mask, binary, cast, choice, literal, wrapped

TABLE = 1024


class Indices:
    def __init__(self, seed: int) -> None:
        self.random = r = random.Random(seed)
        self.noise = np.random.default_rng(seed)
        self.grouped = r.random() < 0.4
        dimensions = r.choice([1, 1, 2, 2, 2, 3])
        if self.grouped:
            shapes = [[[n] for n in (1, 7, 16, 24, 32, 48, 64, 65, 100, 128, 256)],
                      [[16, 4], [8, 8], [4, 16], [16, 16], [32, 2], [1, 64], [5, 9], [20, 3], [64, 2], [2, 32]],
                      [[4, 4, 4], [16, 2, 2], [2, 16, 2], [1, 3, 32], [8, 1, 9]]]  # fmt: skip
            self.group = r.choice(shapes[dimensions - 1])
            self.size = [n * r.choice([1, 2, 3][: 2 if math.prod(self.group) > 64 else 3]) for n in self.group]
            if math.prod(self.size) > 800:
                self.size[-1] = self.group[-1]
        else:
            long = r.choice([r.randint(1, 40), r.randint(60, 150), 64, 128, 130])
            self.size = (
                [long * r.randint(1, 5)] if dimensions == 1 else [long, r.choice([1, 2, 3, 5, 8 if long < 80 else 4])]
            )
            self.size += [r.randint(1, 2)] * (dimensions == 3)
            if r.random() < 0.35:
                r.shuffle(self.size)
            self.group = [1] * dimensions
        self.offset = [r.choice([0, 0, 0, 0, 3, 16, 250, 65500, 2**31 - 40, 2**32 - 40, 2**33]) for _ in self.size]
        self.count = math.prod(self.size)
        self.numbers: list[int] = []
        self.table = self.noise.integers(0, self.count, TABLE).astype(np.int64)
        self.table[: min(self.count, TABLE)] = self.noise.permutation(self.count)[:TABLE]
        self.definitions: list[str] = []  # before the kernel
        self.lines: list[str] = []
        self.mask: Mask = np.ones((self.count, 1, 1), np.bool_)
        self.counters: list[tuple[Expr, int]] = []
        self.round: Ints | None = None  # in a loop with barriers
        self.names = 0
        self.declare_ids()

    def name(self, prefix: str) -> str:
        self.names += 1
        return f"{prefix}{self.names}"

    def let(self, x: Expr, type_: str | None = None) -> Expr:
        name, type_ = self.name("v"), type_ or x.type
        self.lines.append(f"{type_} {name} = {x.text};")
        return Expr(name, type_, wrapped(x.values, type_))

    def number(self, value: int) -> Expr:
        """A literal, or an argument that the compiler cannot see."""
        if self.random.random() < 0.5 or (value not in self.numbers and len(self.numbers) >= 24):
            return literal(value)
        self.numbers += [value] * (value not in self.numbers)
        return Expr(f"n{self.numbers.index(value)}", "int", literal(value).values)

    def declare_ids(self) -> None:
        self.item = np.arange(self.count, dtype=np.int64).reshape(-1, 1, 1)
        kind = self.random.choice(["int", "int", "int", "uint", "ulong", "long"])
        self.ids: list[Expr] = []
        self.local_ids: list[Expr] = []
        self.group_ids: list[Expr] = []
        self.raw_ids: list[Expr] = []
        self.group_number = np.zeros_like(self.item)
        for d, (size, group, offset) in enumerate(zip(self.size, self.group, self.offset)):
            at = self.item // math.prod(self.size[:d]) % size
            self.raw_ids.append(Expr(f"get_global_id({d})", "ulong", at + offset))
            text = f"get_global_id({d})" + (f" - get_global_offset({d})" if offset else "")
            self.ids.append(self.let(Expr(text, "ulong", at), kind))
            self.group_number = self.group_number * (size // group) + at // group
            if self.grouped:
                self.local_ids.append(self.let(Expr(f"get_local_id({d})", "ulong", at % group), kind))
                self.group_ids.append(self.let(Expr(f"get_group_id({d})", "ulong", at // group), kind))
        self.linear = self.let(self.flatten(self.ids, self.size))
        self.lines.append(f"uint h = (uint){self.linear.text} * 2654435761u + 12345u;")

    def flatten(self, ids: list[Expr], sizes: list[int], order: list[int] | None = None, pad: int = 0) -> Expr:
        first, *rest = reversed(order or range(len(ids)))
        flat = ids[first]
        for d in rest:
            flat = binary(binary(flat, "*", self.number(sizes[d] + pad)), "+", ids[d])
        return flat

    def own_index(self, space: str) -> Expr:
        """Likely to differ for every work-item."""
        r = self.random
        ids, sizes = (self.local_ids, self.group) if space == "local" else (self.ids, self.size)
        order = r.sample(range(len(ids)), len(ids)) if r.random() < 0.3 else None
        pad = r.choice([0, 0, 0, 1, 3])
        x, total = self.flatten(ids, sizes, order, pad), math.prod(size + pad for size in sizes)
        kind = r.randrange(12)
        if kind == 0:
            x = binary(self.number(total - 1), "-", x)
        elif kind == 1:
            x = binary(x, "^", self.number(r.choice([1, 2, 7, 16, 32, 64, 128])))
        elif kind == 2:
            x = binary(binary(x, "+", self.number(r.randint(1, total))), "%", self.number(total))
        elif kind == 3 and space != "local":
            x = self.look_up(x)
        elif kind == 4:
            period = self.number(r.choice([8, 32, 50, 64, 128]))
            x = binary(
                binary(binary(x, "/", period), "*", binary(period, "*", literal(2))), "+", binary(x, "%", period)
            )
        elif kind == 5:
            narrow = r.choice(["uchar", "char", "ushort", "short", "uint"])
            x = cast(binary(cast(x, "int"), "+", self.number(r.choice([-5, 100, 120, 32760, 65530]))), narrow)
        for counter, span in self.counters:
            if r.random() < 0.65:
                x = binary(binary(x, "*", self.number(span + r.choice([0, 0, 1, 5]))), "+", counter)
            elif r.random() < 0.8:
                x = binary(binary(counter, "*", self.number(int(np.ptp(x.values)) + 1)), "+", x)
        if r.random() < 0.35:
            x = binary(x, "*", literal(r.choice([2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 9, 16, 17, -1, -2, -3, -4])))
        return x

    def look_up(self, x: Expr) -> Expr:
        if x.values.min() < 0 or x.values.max() >= TABLE:
            x = binary(x, "&", literal(TABLE - 1))
        return Expr(f"table[{x.text}]", "int", self.table[x.values])

    def within(self, x: Expr) -> Expr:
        return self.number(
            max(-30000, min(30000, self.random.randint(int(x.values.min()) - 1, int(x.values.max()) + 1)))
        )

    def any_index(self, depth: int = 3) -> Expr:
        r = self.random
        if depth == 0 or r.random() < 0.15:
            leaves = [self.ids[0], self.linear, *self.ids, *self.local_ids, *self.group_ids]
            leaves += [counter for counter, _ in self.counters] * 2
            if r.random() < 0.08:
                return cast(r.choice(self.raw_ids), r.choice(["uchar", "ushort", "char", "short", "uint", "int"]))
            return r.choice(leaves)
        x, kind = self.any_index(depth - 1), r.randrange(21)
        period = r.choice([2, 3, 16, 33, 64, 100, 128, 128, 256, 256, 300])
        if kind < 3:
            return binary(cast(x, "long") if x.type == "ulong" else x, r.choice("+-"), self.number(r.randint(1, 9)))
        if kind == 3:
            return binary(x, "*", self.number(r.choice([2, 3, 4, 5, 8, 16, 33])))
        if kind == 4:
            return binary(self.within(x), "-", cast(x, "int"))
        if kind in (5, 6):
            return binary(
                binary(x, "*", self.number(r.choice([1, *self.size]))), r.choice("++-"), self.any_index(depth - 1)
            )
        if kind == 7:
            return binary(x, r.choice(["min", "max"]), self.within(x))
        if kind == 8:
            low, high = sorted([self.within(x), self.within(x)], key=lambda limit: int(limit.values.min()))
            x = cast(x, "int")
            return Expr(f"clamp({x.text}, {low.text}, {high.text})", "int", np.clip(x.values, low.values, high.values))
        if kind in (9, 10):
            return binary(x, r.choice("%%/"), self.number(period))
        if kind == 11:
            return binary(x, "&", binary(self.number(period), "-", literal(1)))
        if kind == 12:
            return binary(x, r.choice([">>", ">>", "<<"]), self.number(r.choice([1, 2, 3, 5, 7, 8])))
        if kind == 13:
            return binary(
                x, r.choice("^^|"), r.choice([self.number(period), *(c for c, _ in self.counters), self.ids[-1]])
            )
        if kind == 14:
            shifted = binary(x, "+", self.number(r.choice([0, 100, 200, 32700, 65500])))
            return cast(shifted, r.choice(["uchar", "char", "ushort", "short"]))
        if kind == 15:
            edge = self.within(x)
            other = r.choice(
                [binary(x, "+", self.number(period)), binary(binary(edge, "*", literal(2)), "-", cast(x, "int")), edge]
            )
            return choice(binary(x, r.choice(["<", ">=", "==", ">"]), edge), other, x)
        if kind == 16:
            return self.look_up(x)
        if kind == 17:
            x = binary(cast(x, "int"), "-", self.within(x))
            return Expr(f"abs({x.text})", "uint", np.abs(x.values))
        if kind in (18, 19):
            # The distance to a clamped or wrapped neighbour: the same in most lanes, and not in all.
            y = cast(r.choice([x, self.ids[0]]), "int")
            step, end = literal(r.choice([1, 2, 4, 8, 128])), self.number(abs(int(y.values.max())) + r.randint(1, 9))
            distance = binary(binary(binary(y, "+", step), r.choice(["min", "min", "%"]), end), "-", y)
            if r.random() < 0.3:
                return binary(x, "&", binary(distance, "-", literal(1)))
            return binary(x, r.choice("^^+-*|&"), distance)
        near_limit = binary(cast(x, "uint"), "+", self.number(r.choice([-20, -70, 2**31 - 30])))
        return binary(cast(near_limit, r.choice(["long", "int", "uint"])), r.choice("%&"), self.number(period - 1))

    def condition(self) -> Expr:
        r = self.random
        x = self.any_index(r.randint(0, 2))
        test = binary(x, r.choice(["<", "<", "<=", ">", ">=", "==", "!="]), self.within(x))
        return binary(test, r.choice(["&&", "||"]), self.condition()) if r.random() < 0.25 else test
