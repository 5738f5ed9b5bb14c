"""Kernels that work on pictures: promoted arithmetic on channels of 8 and 16 bits, taps near edges, tiles and rows."""

from __future__ import annotations

import random
from dataclasses import dataclass

import numpy as np

from .case import Case

RANGES = {"uchar": (0, 255), "char": (-128, 127), "ushort": (0, 65535), "short": (-32768, 32767)}
BYTES = {"uchar": 1, "char": 1, "ushort": 2, "short": 2, "float": 4}
EDGES = [0, 1, 2, 3, 7, 9, 15, 16, 100, 127, 128, 129, 200, 255, 256, 257, 298, 1000, 32767]
LARGEST = 2**31 - 1


@dataclass(frozen=True)
class Term:
    """A variable of `int` or a vector of it, and a bound of its magnitude."""

    name: str
    bound: int


class Pictures:
    def __init__(self, seed: int) -> None:
        self.random = r = random.Random(seed)
        self.noise = np.random.default_rng(seed)
        self.scalar = r.choice(["uchar"] * 5 + ["char", "ushort", "short", "float"])
        self.channels = r.choice([1, 1, 1, 2, 3, 3, 4, 4, 4, 8, 16])
        self.width = r.choice([r.randint(1, 40), 64, 96, 128, r.randint(60, 200)])
        self.height = r.randint(1, 4)
        self.options = r.choice(["", "", "-lanewise-bounds=report", "-lanewise-bounds=zero"])
        self.group = r.choice([None, None, None, [16, 2], [16, 4], [32, 1], [8, 2], [64, 1], [24, 2]])
        self.lines: list[str] = []
        self.terms: list[Term] = []
        self.lanes = self.channels  # of the terms

    def vector(self, scalar: str, lanes: int | None = None) -> str:
        lanes = lanes or self.lanes
        return f"{scalar}{lanes if lanes > 1 else ''}"

    def let(self, text: str, bound: int) -> Term:
        term = Term(f"v{len(self.lines)}", bound)
        self.lines.append(f"{self.vector('int')} {term.name} = {text};")
        return term

    def pixel(self, buffer: str, index: str) -> str:
        return f"vload{self.channels}({index}, {buffer})" if self.channels > 1 else f"{buffer}[{index}]"

    def within(self, place: str, size: str) -> str:
        """Brings a place that is at most 3 beyond an edge back in."""
        mirrored = [f"({place} < 0 ? -({place}) : {place})", f"(int)abs({place})", f"max({place}, -({place}))"]
        low = self.random.choice([f"max({place}, 0)", f"({place} < 0 ? 0 : {place})", *mirrored])
        high = self.random.choice([low, f"min({low}, 2 * {size} + 3 - {low})"])
        return self.random.choice([f"clamp({place}, 0, {size} - 1)", f"min({high}, {size} - 1)"])

    def tap(self, across: str, down: str) -> str:
        """A pixel as integers, from near the work-item's own."""
        r, buffer = self.random, self.random.choice(["in", "in", "other"])
        x, y = f"x + {across}", f"y + {down}"
        row = f"{self.within(y, 'height')} * width"
        stairs = ["x / 2", "(x >> 1)", "(x & ~1)", "((uint)x / 4)", "x % 4", "min((x + 1) / 2, width - 1)", "(x & 1)"]
        indices = ["y * width + x"] * 3 + [f"{row} + {self.within(x, 'width')}"] * 4
        indices += [f"{row} + {r.choice(stairs)}"] * 2 + [f"{row} + width - 1 - x", f"{row} + x * 5 / 7"]
        indices += [f"{row} + min(2 * x, width - 1)", f"{row} + clamp(table[x % 8] + x - 4, 0, width - 1)"]
        if self.options.endswith("zero"):
            indices += [f"({y}) * width + {x}"] * 4
        as_int = f"convert_{self.vector('int', self.channels)}"
        if r.random() < 0.15:
            inside = f"{x} >= 0 && {x} < width && {y} >= 0 && {y} < height"
            return f"({inside} ? {as_int}({self.pixel(buffer, f'({y}) * width + {x}')}) : {r.choice([0, 255])})"
        return f"{as_int}({self.pixel(buffer, r.choice(indices))})"

    def window(self, bound: int) -> Term:
        """A sum or an extreme over a loop whose length is not known."""
        r = self.random
        total, wide = self.let("0", 64 * bound), r.choice(["int", "int", "short", "ushort"])
        loops = ["int k = -radius; k <= radius; k++", "int k = radius; k > -2; k--", "int k = 0; k != radius; ++k"]
        loops += ["int k = -3; k < radius; k += 2", "int k = 0; k < (x & 3); k++", "int k = -2; k < 3; k += radius + 1"]
        held = f"convert_{self.vector('int')}({total.name}_)"
        tap = self.tap("k", r.choice(["0", "k"]))
        step = r.choice([f"{held} + {tap}", f"max({held}, {tap})", f"{held} + {tap} * (k + 4)"])
        self.lines.append(f"{self.vector(wide)} {total.name}_ = 0;")
        self.lines.append(f"for ({r.choice(loops)}) {total.name}_ = convert_{self.vector(wide)}({step});")
        self.lines.append(f"{total.name} = {held};")
        return Term(total.name, max(total.bound, 65535))

    def tile(self) -> list[str]:
        """Fills a tile in local memory, in one of the ways of GPU kernels. Gives some of its pixels."""
        assert self.group
        r, (across, down) = self.random, self.group
        halo = r.choice([1, 2])
        pitch, rows = across + 2 * halo + r.choice([0, 1]), down + 2 * halo
        kind = self.vector(self.scalar, self.channels)
        self.lines += [f"local {kind} tile[{2 * across * rows + pitch * rows}];"]
        self.lines += ["int lx = get_local_id(0), ly = get_local_id(1), left = x - lx, top = y - ly;"]

        def fill(column: str, row: str) -> str:
            x, y = f"left + {column} - {halo}", f"top + {row} - {halo}"
            value = self.pixel("in", f"clamp({y}, 0, height - 1) * width + clamp({x}, 0, width - 1)")
            return f"tile[({row}) * {pitch} + {column}] = {value};"

        first = r.choice([f"ly * {across} + lx", f"lx * {down} + ly"])
        rounds = range(0, pitch * rows, across * down)
        if (style := r.randrange(4)) == 0:
            self.lines.append(f"for (int i = {first}; i < {pitch * rows}; i += {across * down})")
            self.lines.append(fill(f"i % {pitch}", f"i / {pitch}"))
        elif style == 1:
            for start in rounds:
                self.lines.append(f"int i{start} = min({first} + {start}, {pitch * rows - 1});")
                self.lines.append(fill(f"i{start} % {pitch}", f"i{start} / {pitch}"))
        else:
            for row in range(0, rows, down):
                for column in range(0, pitch, across):
                    self.lines.append(f"if (lx + {column} < {pitch} && ly + {row} < {rows})")
                    self.lines.append(fill(f"lx + {column}", f"ly + {row}"))
        if r.random() < 0.2:  # some cells are written again, with other values
            self.lines.append("barrier(CLK_LOCAL_MEM_FENCE);")
            self.lines.append(f"if (lx == {r.randrange(across)}) tile[ly * {pitch} + lx] = ({kind})(7);")
        self.lines.append("barrier(CLK_LOCAL_MEM_FENCE);")
        places = [(r.randint(0, 2 * halo), r.randint(0, 2 * halo)) for _ in range(r.randint(1, 5))]
        as_int = f"convert_{self.vector('int', self.channels)}"
        return [f"{as_int}(tile[(ly + {row}) * {pitch} + lx + {column}])" for column, row in places]

    def constant(self) -> Term:
        r = self.random
        if r.random() < 0.2:
            return Term(f"(({self.vector('int')})(({r.choice(list(RANGES))})number))", 65535)
        numbers = [r.choice(EDGES) * r.choice([1, 1, 1, -1]) for _ in range(r.choice([1, 1, self.lanes]))]
        return Term(f"(({self.vector('int')})({', '.join(map(str, numbers))}))", max(map(abs, numbers)))

    def operand(self) -> Term:
        r = self.random
        return self.constant() if r.random() < 0.25 else r.choice(self.terms[-r.choice([1, 2, 4, 99]) :])

    def operation(self) -> None:
        r, as_int = self.random, f"convert_{self.vector('int')}"
        first, second, third = r.choice(self.terms[-3:]), self.operand(), self.operand()
        a, b, c = first.name, second.name, third.name
        both, most = first.bound + second.bound, max(first.bound, second.bound, third.bound)
        narrow, shift = r.choice(list(RANGES)), r.choice([1, 1, 2, 4, 7, 8, 8, 15, 16, 17])
        low, high = RANGES[narrow]
        cut = f"convert_{self.vector(narrow)}"
        built_in = r.choice(["add_sat", "sub_sat", "abs_diff", "hadd", "rhadd", "mul_hi", "min", "max", "rotate"])
        relation, divisor = r.choice(["<", "<=", ">", ">=", "==", "!="]), r.choice([3, 9, 25, 49, 255, 257])
        scaled = f"convert_{self.vector('float')}({a}) * {r.choice(['0.5f', '1.25f', '0.00390625f'])}"
        choices = [
            (f"{a} + {b}", both),
            (f"{a} - {b}", both),
            (f"{a} * {b}", first.bound * second.bound),
            (f"({a} * {b} + {1 << shift >> 1}) >> {shift}", first.bound * second.bound + 65536),
            (f"({a} * {b}) >> {shift}", first.bound * second.bound),
            (f"{a} >> {shift}", (first.bound >> shift) + 1),
            (f"{a} * {1 << shift}", first.bound << shift),
            (f"({a} + {b} + 1) >> 1", both + 1),
            (f"{a} {r.choice('&|^')} {b}", 2 * most + 1),
            (f"{a} {r.choice('/%')} {divisor}", max(first.bound, divisor)),
            (f"{r.choice(['min', 'max'])}({a}, {b})", most),
            (f"{as_int}(abs({a} - {b}))", both),
            (f"clamp({a} {r.choice('+-')} {b}, {low}, {high})", both + high),
            (f"{r.choice([f'min({a} + {b}, {high})', f'max({a} - {b}, {low})'])}", both + 65535),
            (f"{a} {relation} {b} ? {c} : {a}", most),
            (f"({a} {relation} {b}) & ({c} > {a}) ? {b} : {c}", most),
            (f"{a} {relation} {b}", 1),
            (f"{as_int}({cut}{r.choice(['', '_sat'])}({a}))", 65535),
            (f"{as_int}({built_in}({cut}({a}), {cut}({b})))", 65535),
            (f"{as_int}({cut}_sat{r.choice(['', '_rte'])}({scaled}))", 65535),
            (f"{as_int}(clamp({scaled}, 0.f, {high}.5f))", 65535),
            (f"x {relation} radius + 33 ? {a} : {b}", most),
        ]
        if self.lanes > 1:
            order = "".join(f"{r.randrange(self.lanes):x}" for _ in range(self.lanes))
            choices += [(f"{a}.s{order}", first.bound), (f"{b} * {a}.s{order[0]}", first.bound * second.bound)]
        text, bound = r.choice([choice for choice in choices if choice[1] < LARGEST // 4])
        self.terms.append(self.let(text, bound))
        if r.random() < 0.05:
            one = f"{a}.s0" if self.lanes > 1 else a
            self.lines.append(f"if ({one} & 4) {{ {self.terms[-1].name} = {as_int}({cut}({c})); other_out[y] = 1; }}")
            self.terms[-1] = Term(self.terms[-1].name, max(bound, 65535))

    def result(self) -> tuple[str, int]:
        """Computes a pixel of integers from the terms. Gives it, and its channels."""
        r = self.random
        if self.channels in (2, 3, 4) and r.random() < 0.4:
            parts = [(term, channel) for term in self.terms for channel in range(self.channels)]
            self.terms, self.lanes = [Term(f"{term.name}.s{channel}", term.bound) for term, channel in parts], 1
            r.shuffle(self.terms)
        first = self.terms[0]
        for _ in range(r.choice([0, 1, 1, 2, 3, 5, 9])):
            self.operation()
        if self.lanes == 1 and r.random() < (0.8 if self.channels > 1 else 0.2):
            count = r.choice([2, 3, 4, 4])
            names = [self.terms[-1].name] + [r.choice(self.terms[-5:]).name for _ in range(count - 1)]
            return f"(int{count})({', '.join(names)})", count
        if self.lanes == 4 and r.random() < 0.3:
            return f"(int4)({self.terms[-1].name}.xyz, {r.choice(['255', f'{first.name}.w'])})", 4
        return self.terms[-1].name, self.lanes

    def case(self) -> Case:
        r, size = self.random, [self.width, self.height]
        bound = max(map(abs, RANGES.get(self.scalar, (0, 255))))
        self.lines.append("int x = get_global_id(0), y = get_global_id(1);")
        tiled = self.tile() if self.group and r.random() < 0.6 else []
        if self.group or r.random() < 0.4:
            size = [-(-length // step) * step for length, step in zip(size, self.group or [64, 1])]
            self.lines.append("if (x >= width || y >= height) return;")
        taps = [self.tap(str(r.randint(-3, 3)), str(r.randint(-1, 1))) for _ in range(r.randint(not tiled, 3))]
        self.terms = [self.let(text, bound) for text in tiled + taps]
        if r.random() < 0.25:
            self.terms.append(self.window(bound))
        value, channels = self.result()
        scalar = r.choice([self.scalar, "uchar", "uchar", "short", "ushort", "float"])
        value = f"convert_{self.vector(scalar, channels)}{r.choice(['', '_sat']) * (scalar != 'float')}({value})"
        place = r.choice(["y * width + x"] * 7 + ["y * width + width - 1 - x"])
        store = f"vstore{channels}({value}, {place}, out);" if channels > 1 else f"out[{place}] = {value};"
        self.lines.append(r.choice([""] * 7 + ["if (table[x % 8] & 1) "]) + store)

        params = f"global {scalar} *out, global uchar *other_out, const global {self.scalar} *in, "
        params += f"const global {self.scalar} *other, const global int *table, const global float *specials, "
        params += "const global char *ballast, long far, int width, int height, int radius, int number"
        source = f"kernel void k({params}) {{\n" + "".join(f"  {line}\n" for line in self.lines) + "}\n"
        pixels = self.width * self.height
        pools = [bytes(pixels * channels * BYTES[scalar]), bytes(self.height), self.picture(), self.picture()]
        numbers = [self.width, self.height, r.randint(0, 3), r.choice(EDGES) - r.choice([0, 0, 300])]
        table = self.noise.integers(0, 9, 8, np.int32).tobytes()
        return Case(source, size, self.group, [0, 0], numbers, table, pools, [(pool, 0) for pool in range(4)],
                    r.random() < 0.7, r.choice([0, 0, 0, 900 << 20, 1100 << 20]), self.options, None, {})  # fmt: skip

    def picture(self) -> bytes:
        """Noise, with many of the bytes at which sums carry and comparisons tie."""
        count = self.width * self.height * self.channels
        if self.scalar == "float":
            return self.noise.integers(0, 256, count).astype(np.float32).tobytes()
        data = self.noise.integers(0, 256, count * BYTES[self.scalar], np.uint8)
        edges = self.noise.choice(np.array([0, 1, 127, 128, 255, 255], np.uint8), data.size)
        return np.where(self.noise.random(data.size) < 0.4, edges, data).tobytes()
