"""Expressions that mix all arithmetic types, and vectors with their components."""

from __future__ import annotations

from random import Random

from .types import BITS, FLOATS, INTEGERS, LANES, SCALARS

EDGES = [0, 1, 2, 7, 31, 32, 127, 128, 255, 256, 32767, 65535, 2**31 - 1, 2**31, 2**32 - 1, 2**32, 2**63 - 1, 2**64 - 1]
COMPARISONS = ["==", "!=", "<", "<=", ">", ">="]
WIDTHS = [2, 3, 4, 8, 16]
INTEGER_SCALARS = [name for name in SCALARS if name not in FLOATS]


class Expressions:
    """With no variables, all that it gives is constant."""

    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.integers: list[str] = []
        self.floats: list[str] = []
        self.vectors: list[tuple[str, str, int]] = []

    def integer_literal(self) -> str:
        rng = self.rng
        if rng.random() < 0.1:
            return rng.choice(["'a'", r"'\377'", r"'\x7f'", r"'\n'", "'ab'", "true", "SMALL", "BELOW", "NEXT", "WIDER"])
        value = rng.choice([rng.choice(EDGES), rng.getrandbits(rng.randint(1, 64))])
        digits = rng.choice([str(value), hex(value), f"0{value:o}"])
        return digits + rng.choice(["", "", "", "u", "L", "UL", "ll", "uLL"])

    def float_literal(self) -> str:
        rng = self.rng
        value = rng.random() * 10 ** rng.randint(-6, 3)
        return rng.choice([repr(value), f"{value:.3e}", value.hex(), f"{value:.2f}"]) + rng.choice(["", "f", "f", "h"])

    def number(self, depth: int) -> str:
        return self.real(depth) if self.rng.random() < 0.3 else self.integer(depth)

    def integer(self, depth: int) -> str:
        rng = self.rng
        if depth == 0:
            return rng.choice(self.integers) if self.integers and rng.random() < 0.7 else self.integer_literal()
        left, right, roll = self.integer(depth - 1), self.integer(rng.randrange(depth)), rng.random()
        if roll < 0.35:
            return f"({left} {rng.choice('+-*&|^')} {right})"
        if roll < 0.45:
            return f"({left} {rng.choice('/%')} ({rng.choice(['', '-'])}(({right} & 15) + 2)))"
        if roll < 0.55:
            # Clang calls a shift by too much not constant.
            count = right if self.integers else f"({right} & 31)"
            return f"({left} {rng.choice(['<<', '>>'])} {count})"
        if roll < 0.68:
            return f"({self.number(depth - 1)} {rng.choice([*COMPARISONS, '&&', '||'])} {self.number(depth - 1)})"
        if roll < 0.76:
            return f"({rng.choice('-~!+')}{left})"
        if roll < 0.88:
            return f"(({rng.choice(INTEGER_SCALARS)}){left})"
        if roll < 0.91:
            return f"sizeof(+{self.number(depth - 1)})"
        if roll < 0.94:
            return f"(({rng.choice(INTEGERS)})(({left} & 63) * {rng.random():.3f}{rng.choice('fh')}))"
        return f"({self.integer(depth - 1)} ? {left} : {right})"

    def real(self, depth: int) -> str:
        rng = self.rng
        if depth == 0:
            return rng.choice(self.floats) if self.floats and rng.random() < 0.7 else self.float_literal()
        roll = rng.random()
        if roll < 0.5:
            operands = [self.real(depth - 1), self.number(depth - 1)]
            rng.shuffle(operands)
            return f"({operands[0]} {rng.choice('+-*')} {operands[1]})"
        if roll < 0.6:
            return f"({self.real(depth - 1)} / {rng.randint(1, 99)}.5)"
        if roll < 0.85:
            return f"(({rng.choice(list(FLOATS))}){self.number(depth - 1)})"
        return f"({self.integer(depth - 1)} ? -{self.real(depth - 1)} : {self.number(depth - 1)})"

    def lane(self, lane: str) -> str:
        return self.number(1) if lane in FLOATS else self.integer(1)

    def picks(self, count: int, lanes: int, distinct: bool = False) -> str:
        """A name for `count` of a vector's components."""
        rng = self.rng
        if lanes == 2 * count and rng.random() < 0.5:
            return rng.choice(["lo", "hi", "even", "odd"])
        chosen = rng.sample(range(lanes), count) if distinct else rng.choices(range(lanes), k=count)
        if lanes <= 4 and count <= 4 and rng.random() < 0.6:
            return "".join("xyzw"[lane] for lane in chosen)
        return "s" + "".join(f"{lane:x}" for lane in chosen)

    def vector(self, lane: str, lanes: int, depth: int) -> str:
        rng, name, roll = self.rng, f"{lane}{lanes}", self.rng.random()
        if depth == 0:
            own = [(variable, width) for variable, element, width in self.vectors if element == lane]
            if own and roll < 0.6:
                variable, width = rng.choice(own)
                return f"{variable}.{self.picks(lanes, width)}"
            return f"({name})({', '.join(self.lane(lane) for _ in range(rng.choice([1, lanes])))})"
        left, right = self.vector(lane, lanes, depth - 1), self.vector(lane, lanes, rng.randrange(depth))
        bits = (BITS | FLOATS)[lane]
        mask = next(integer for integer in INTEGERS if BITS[integer] == bits)
        alike = rng.choice([other for other in LANES if (BITS | FLOATS)[other] == bits])
        if roll < 0.3:
            operands = [left, rng.choice([right, f"({lane}){self.lane(lane)}"])]
            rng.shuffle(operands)
            return f"({operands[0]} {rng.choice('+-*' if lane in FLOATS else '+-*&|^')} {operands[1]})"
        if roll < 0.4 and lane in BITS:
            count = rng.choice([self.integer(1), self.vector(rng.choice(INTEGERS), lanes, 0)])
            return f"({left} {rng.choice(['<<', '>>'])} {count})"
        if roll < 0.55 and lane == mask:
            operator = rng.choice([*COMPARISONS, "&&", "||"])
            return f"({self.vector(alike, lanes, depth - 1)} {operator} {self.vector(alike, lanes, 0)})"
        if roll < 0.65:
            return f"({self.vector(mask, lanes, depth - 1)} ? {left} : {right})"
        if roll < 0.75 and lanes > 3:
            return f"({name})({self.vector(lane, lanes // 2, depth - 1)}, {left}.{self.picks(lanes // 2, lanes)})"
        if roll < 0.85 and lane in BITS:
            return f"as_{name}({self.vector(mask, lanes, depth - 1)})"
        return f"({rng.choice('-+' if lane in FLOATS else '-~')}{left})"
