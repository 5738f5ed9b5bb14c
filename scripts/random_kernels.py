"""Random OpenCL C kernels that are free of undefined behaviour, and their results when built as host code.

A seed gives one kernel: divergent loops, goto, switch, calls, private arrays, structs, vectors, integers of 8 to 64
bits, and local memory with barriers and atomics.
"""

from __future__ import annotations

import random
import subprocess
from dataclasses import dataclass
from pathlib import Path

BITS = {"char": 8, "uchar": 8, "short": 16, "ushort": 16, "int": 32, "uint": 32, "long": 64, "ulong": 64}
VECTORS = [("uint", 4), ("uint", 3), ("uchar", 8), ("ushort", 4), ("ulong", 2)]
SLOTS, INPUTS = 16, 256  # 64-bit words that each work-item writes; 32-bit words that all may read
STRUCT = "typedef struct { char a; ulong b; short c[3]; uint d; } S;\n"
FIELDS = {"a": "char", "b": "ulong", "d": "uint"}

HOST_HEADER = r"""
typedef unsigned char uchar; typedef unsigned short ushort; typedef unsigned uint; typedef unsigned long ulong;
ulong host_id(uint what, uint dimension); void host_barrier(void);
#define get_local_id(d) host_id(0, d)
#define get_local_size(d) host_id(1, d)
#define get_group_id(d) host_id(2, d)
#define get_global_size(d) host_id(3, d)
#define get_global_id(d) (get_group_id(d) * get_local_size(d) + get_local_id(d))
#define barrier(flags) host_barrier()
#define atomic_add(p, x) __sync_fetch_and_add(p, x)
#define F static __attribute__((overloadable))
#define BUILTINS(T, U, N, WIDE) \
  F T min(T a, T b) { return a < b ? a : b; } \
  F T max(T a, T b) { return a > b ? a : b; } \
  F T mul_hi(T a, T b) { return (WIDE)a * (WIDE)b >> N; } \
  F T rotate(T a, T b) { uint n = (U)b % N; return n ? (ulong)(U)a << n | (ulong)(U)a >> (N - n) : a; } \
  F T popcount(T a) { return __builtin_popcountl((U)a); } \
  F T clz(T a) { return a ? __builtin_clzl((U)a) - (64 - N) : N; }
""" + "".join(
    f"BUILTINS({t}, u{t.lstrip('u')}, {n}, {'unsigned ' * (t[0] == 'u')}__int128)\n"
    + "".join(
        f"typedef {t} {t}{k} __attribute__((ext_vector_type({k})));\n"
        f"#define convert_{t}{k}(x) __builtin_convertvector(x, {t}{k})\n"
        for k in (2, 3, 4, 8)
    )
    for t, n in BITS.items()
)
HOST_MAIN = r"""
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
static unsigned long ids[4][2], *out; static unsigned in[INPUTS]; static __thread unsigned long item;
static pthread_barrier_t gate; static void (*entry)(unsigned long *, unsigned *, unsigned);
unsigned long host_id(unsigned what, unsigned d) { return what ? ids[what][d] : d ? item / ids[1][0] : item % ids[1][0]; }
void host_barrier(void) { pthread_barrier_wait(&gate); }
static void *work(void *i) { item = (unsigned long)i; entry(out, in, in[0]); return 0; }
int main(int argc, char **argv) { /* library, global x y, local x y */
  entry = dlsym(dlopen(argv[1], RTLD_NOW), "entry");
  for (int d = 0; d < 2; d++) ids[3][d] = atol(argv[2 + d]), ids[1][d] = atol(argv[4 + d]);
  unsigned long group = ids[1][0] * ids[1][1], words = ids[3][0] * ids[3][1] * SLOTS;
  pthread_t threads[group];
  if (!entry || !(out = calloc(words, 8)) || !fread(in, sizeof in, 1, stdin)) return 1;
  pthread_barrier_init(&gate, 0, group);
  for (ids[2][1] = 0; ids[2][1] < ids[3][1] / ids[1][1]; ids[2][1]++)
    for (ids[2][0] = 0; ids[2][0] < ids[3][0] / ids[1][0]; ids[2][0]++) {
      for (unsigned long i = 0; i < group; i++) if (pthread_create(threads + i, 0, work, (void *)i)) return 1;
      for (unsigned long i = 0; i < group; i++) pthread_join(threads[i], 0);
    }
  return !fwrite(out, words * 8, 1, stdout);
}
"""


@dataclass
class Case:
    source: str
    size: tuple[int, int]
    group: tuple[int, int] | None  # None: the driver chooses
    data: bytes


class Function:
    """Writes one function's body. Every variable is set at the top, so a goto may land anywhere.
    Expressions have no side effects, loops are bounded, and each goto taken uses up fuel."""

    def __init__(self, rng: random.Random, callees: list[str], divisions: set[str], is_kernel: bool) -> None:
        self.rng, self.callees, self.divisions, self.is_kernel = rng, callees, divisions, is_kernel
        self.scalars = {f"v{i}": t for i, t in enumerate(["uint", "uint", *rng.choices(list(BITS), k=4)])}
        self.array, self.length = rng.choice(list(BITS)), rng.choice([2, 5, 8, 11])
        self.vectors = dict(zip("pq", rng.sample(VECTORS, 2)))
        self.counters: list[str] = []
        self.labels: list[str] = []
        self.serial = 0

    def constant(self, t: str) -> str:
        n, rng = BITS[t], self.rng
        value = rng.choice(
            [
                rng.randrange(9),
                -1,
                1 << n - 1,
                (1 << n - 1) - 1,
                1 << rng.randrange(n),
                rng.getrandbits(n),
                rng.getrandbits(n),
            ]
        )
        return f"({t}){value % (1 << n):#x}{'ul' if n == 64 else 'u'}"

    def place(self, depth: int) -> tuple[str, str]:
        """Something that can be read or assigned, and its type."""
        match self.rng.randrange(9):
            case 0:
                return f"a[{self.expr('uint', depth)} % {self.length}u]", self.array
            case 1:
                return f"{self.rng.choice('st')}.c[{self.expr('uint', depth)} % 3u]", "short"
            case 2:
                return f"{self.rng.choice(['s.', 't.', 'ps->'])}{(field := self.rng.choice(list(FIELDS)))}", FIELDS[
                    field
                ]
            case 3:
                return f"{(name := self.rng.choice('pq'))}.s{self.rng.randrange(self.vectors[name][1])}", self.vectors[
                    name
                ][0]
            case 4:
                return "(*pv)", "uint"
        return self.rng.choice(list(self.scalars.items()))

    def expr(self, t: str, depth: int = 2) -> str:
        rng = self.rng
        if depth <= 0:
            if (roll := rng.random()) < 0.15:
                return self.constant(t)
            if roll < 0.3:
                return f"({t}){rng.choice(['id', 'uniform', *self.counters[-2:]])}"
            return f"({t}){self.place(depth - 1)[0] if depth == 0 else rng.choice(list(self.scalars))}"
        a, b, wide = self.expr(t, depth - 1), self.expr(t, rng.randrange(depth)), "ulong" if BITS[t] == 64 else "uint"
        match rng.randrange(13):
            case 0:
                text = f"{a} {rng.choice('&|^^')} {b}"
            case 1:
                text = f"({wide}){a} << {b}"  # OpenCL C takes the count modulo the width
            case 2:
                text = f"{a} >> {rng.choice([b, rng.randrange(BITS[t])])}"
            case 3:
                self.divisions.add(t)
                text = f"{rng.choice(['div', 'rem'])}_{t}({a}, {b})"
            case 4:
                text = f"{a} {rng.choice('/%')} ({t}){rng.choice([2, 3, 7, 10, 16, 97, 125])}"
            case 5:
                text = f"{self.condition(depth - 1)} ? {a} : {b}"
            case 6:
                text = f"{rng.choice(['min', 'max', 'rotate', 'mul_hi'])}({a}, {b})"
            case 7:
                text = rng.choice([f"clz({a})", f"popcount({a})", f"~{a}", f"-({wide}){a}"])
            case 8:
                text = self.expr(rng.choice(list(BITS)), depth - 1)
            case 9:
                text = f"in[{rng.choice(['id + ', ''])}(uchar){a} & {INPUTS - 1}]"
            case 10:
                text = f"(short){a} {rng.choice('+-*')} (char){b}"  # signed, and too small to overflow
            case _:
                text = f"({wide}){a} {rng.choice('+-*')} ({wide}){b}"
        return f"({t})({text})"

    def condition(self, depth: int = 1) -> str:
        rng, t = self.rng, self.rng.choice(list(BITS))
        match rng.randrange(8 if depth else 6):
            case 0:
                return f"(uniform >> {rng.randrange(32)} & 1)"
            case 1:
                return f"(id % {rng.randint(2, 40)}u {rng.choice(['==', '!=', '>'])} 1)"
            case 2 | 3:
                return f"(({self.expr('uint', depth)} ^ h >> 9) & {rng.choice([1, 2, 3])})"
            case 4 | 5:
                return f"({self.expr(t, depth)} {rng.choice(['<', '<=', '>', '>=', '!='])} {self.expr(t, 0)})"
        return f"({self.condition(depth - 1)} {rng.choice(['&&', '||'])} {self.condition(depth - 1)})"

    def vector(self, t: str, n: int, depth: int) -> str:
        rng, name = self.rng, self.rng.choice("pq")
        if not depth:
            if rng.random() < 0.25:
                return f"({t}{n})({', '.join(self.expr(t, -1) for _ in range(rng.choice([1, n])))})"
            return f"convert_{t}{n}({name}.s{''.join(str(rng.randrange(self.vectors[name][1])) for _ in range(n))})"
        a, b = self.vector(t, n, depth - 1), self.vector(t, n, 0)
        signed = f"convert_{t[1:]}{n}"
        return rng.choice(
            [
                f"({a} {rng.choice(['+', '-', '*', '^', '<<', '>>'])} {b})",
                f"({a} + {b})",
                f"({a} < {b} ? {a} : ~{b})",
                f"convert_{t}{n}({signed}({a}) >= {signed}({b}))",
            ]
        )

    def simple(self) -> str:
        rng = self.rng
        match rng.randrange(12):
            case 0 | 1:
                t, n = self.vectors[name := rng.choice("pq")]
                part = rng.sample(range(n), rng.choice([k for k in (2, 3, 4, 8) if k <= n]))
                return (
                    f"{name}.s{''.join(map(str, part))} {rng.choice(['=', '+=', '^='])} {self.vector(t, len(part), 2)};"
                )
            case 2:
                return rng.choice(
                    [
                        "s = t;",
                        "t = *ps;",
                        f"ps = {self.condition(0)} ? &s : &t;",
                        f"pv = {self.condition(0)} ? &v0 : &v1;",
                    ]
                )
            case 3 if self.callees:
                return f"v1 ^= {rng.choice(self.callees)}(ps, in, {self.expr('uint', 1)}, uniform);"
            case 4 if self.is_kernel:
                return f"mine[{SLOTS - 2} + ({self.expr('uint', 0)} & 1)] += {self.expr('ulong', 1)};"
        place, t = self.place(0)
        return f"{place} {rng.choice(['=', '^='])} {self.expr(t, rng.randint(1, 3))};"

    def block(self, depth: int, exits: tuple[str, ...]) -> list[str]:
        rng = self.rng
        lines = [f"h = h * 31u + {rng.randrange(1000)}u;"]  # h records the path taken
        for _ in range(rng.randint(1, 3)):
            if rng.random() < 0.15:
                self.serial += 1
                self.labels.append(f"L{self.serial}")
                lines.append(f"L{self.serial}: h ^= h >> 7;")
            lines += self.statement(depth, exits)
        return ["  " + x for x in lines]

    def statement(self, depth: int, exits: tuple[str, ...]) -> list[str]:
        rng, roll = self.rng, self.rng.random()
        if roll < 0.14 and exits:
            return [f"if {self.condition()} {rng.choice(exits)}"]
        if roll < 0.22:
            return [f"if ({self.condition()} && fuel > 0) {{ fuel--; goto @; }}"]
        if roll < 0.55 or not depth:
            return [self.simple()]
        if roll < 0.72:
            other = ["} else {", *self.block(depth - 1, exits)] if rng.random() < 0.5 else []
            return [f"if {self.condition()} {{", *self.block(depth - 1, exits), *other, "}"]
        if roll < 0.8:
            lines = [f"switch ({self.expr(rng.choice(['uint', 'long']), 1)} & 7) {{"]
            for label in rng.sample(["default", *(f"case {k}" for k in range(8))], rng.randint(2, 4)):
                lines += [
                    f"{label}:",
                    *self.block(min(depth - 1, rng.randrange(2)), (*exits, "break;")),
                    *["  break;"] * (rng.random() < 0.7),
                ]
            return [*lines, "}"]
        self.counters.append(i := f"i{len(self.counters)}")
        bound = rng.choice([f"{rng.randint(1, 5)}u", f"{self.expr('uint', 1)} % 6u", "id % 5u", "uniform % 4u + 1u"])
        body = self.block(depth - 1, (*exits, "break;", "continue;"))
        if rng.random() < 0.3:
            return [f"{i} = 0;", "do {", *body, f"}} while (++{i} < {bound});"]
        return [f"for ({i} = 0; {i} < {bound}; {i}++) {{", *body, "}"]

    def region(self, depth: int, *exits: str) -> list[str]:
        """Code without a barrier. Its gotos stay inside it."""
        self.labels = []
        lines = self.block(depth, exits) + self.block(depth, exits)
        return [
            x.replace("@", self.rng.choice(self.labels)) if self.labels else x.replace("goto @;", "h++;") for x in lines
        ]

    def exchange(self) -> list[str]:
        """Work-items trade values through local memory, under control flow that a whole group shares."""
        fence, rng = "barrier(CLK_LOCAL_MEM_FENCE);", self.rng
        add = [
            f"if {self.condition()} atomic_add(&lds[{self.expr('uint', 0)} % items], {self.expr('uint', 1)});",
            fence,
        ]
        lines = [
            f"lds[lid] = {self.expr('uint')};",
            fence,
            *add * rng.randrange(2),
            f"v0 += lds[{self.expr('uint', 1)} % items];",
            fence,
        ]
        head = rng.choice(
            [
                "",
                "if ((get_group_id(0) + uniform) % 3 != 0) ",
                "for (uint k = 0; k <= (get_group_id(0) + uniform) % 3; k++) ",
            ]
        )
        return [f"  {head}{{", *("  " + x for x in self.region(1)), *("    " + x for x in lines), "  }"]

    def declarations(self) -> list[str]:
        def seed(t: str) -> str:
            return (
                f"({t})(in[(id + {self.rng.randrange(INPUTS)}u) % {INPUTS}u]{' * 0x100000001b3ul' * (BITS[t] == 64)})"
            )

        return [
            "  " + x
            for x in [
                *(f"{t} {name} = {seed(t)};" for name, t in self.scalars.items()),
                f"{self.array} a[{self.length}] = {{{seed(self.array)}, {self.constant(self.array)}}};",
                *(
                    f"{t}{n} {name} = ({t}{n})({', '.join(self.constant(t) for _ in range(n))}) ^ {seed(t)};"
                    for name, (t, n) in self.vectors.items()
                ),
                f"S s = {{1, {seed('ulong')}, {{2, {seed('short')}, -3}}, id}}, t = {{{seed('char')}, 4, {{5, 6, 7}}, uniform}}, *ps = &s;",
                f"uint h = id, fuel = 4, *pv = &v0{''.join(f', {i} = 0' for i in self.counters)};",
            ]
        ]

    def results(self) -> list[str]:
        """Expressions that between them depend on every variable."""
        groups = [[f"a[{k}]" for k in range(self.length)]]
        groups += [[f"{name}.s{k}" for k in range(n)] for name, (_, n) in self.vectors.items()]
        groups += [[f"{name}.{field}" for field in [*FIELDS, "c[0]", "c[1]", "c[2]"]] for name in "st"]
        return [
            "h",
            *self.scalars,
            *(" + ".join(f"(ulong){x} * {2 * k + 1}ul" for k, x in enumerate(group)) for group in groups),
        ]


def generate(seed: int) -> Case:
    rng, divisions, callees, text = random.Random(seed), set[str](), list[str](), ""
    for name in ["f0", "f1"][: rng.randrange(3)]:
        f = Function(rng, list(callees), divisions, is_kernel=False)
        body = f.region(1, "return h ^ v0;")
        text += "\n".join(
            [
                f"static uint {name}(S *caller, global const uint *in, uint id, uint uniform) {{",
                *f.declarations(),
                *body,
                f"  caller->b += {' + '.join(f'(ulong){x}' for x in f.scalars)} + ps->b;",
                "  return h;",
                "}\n",
            ]
        )
        callees.append(name)
    f, grouped = Function(rng, callees, divisions, is_kernel=True), rng.random() < 0.6
    group = (
        rng.choice([(1, 1), (3, 1), (8, 1), (13, 1), (33, 1), (64, 1), (65, 1), (5, 3), (2, 9), (8, 8)])
        if grouped
        else None
    )
    size = (
        (group[0] * rng.randint(1, 3), group[1] * rng.randint(1, 2))
        if group
        else rng.choice([(1, 1), (7, 1), (67, 1), (131, 1), (11, 7)])
    )
    head = [
        "  uint id = get_global_id(1) * get_global_size(0) + get_global_id(0);",
        f"  global ulong *mine = out + id * {SLOTS};",
    ]
    body = f.region(3)
    if group:
        head += [
            f"  local uint lds[{group[0] * group[1]}];",
            "  uint lid = get_local_id(1) * get_local_size(0) + get_local_id(0), items = get_local_size(0) * get_local_size(1);",
        ]
        body += [line for _ in range(rng.randint(1, 2)) for line in f.exchange()]
    body += [f"  mine[{SLOTS - 3}] = {' ^ '.join(f.results())};", *f.region(2, f"{{ mine[{SLOTS - 4}] = h; return; }}")]
    text += "\n".join(
        [
            "kernel void entry(global ulong *out, global const uint *in, uint uniform) {",
            *head,
            *f.declarations(),
            *body,
            *(f"  mine[{k}] = {x};" for k, x in enumerate(f.results())),
            "}\n",
        ]
    )
    guards = {
        t: "b == 0" + f" || (b == -1 && a == ({t}){1 << BITS[t] - 1:#x}ul)" * (t[0] != "u") for t in sorted(divisions)
    }
    helpers = "".join(
        f"static {t} {name}_{t}({t} a, {t} b) {{ return {guard} ? a : a {op} b; }}\n"
        for t, guard in guards.items()
        for name, op in (("div", "/"), ("rem", "%"))
    )
    title = f"// seed {seed}: global size {size}, local size {group}; out starts as zeros, uniform = in[0]\n"
    return Case(title + STRUCT + helpers + text, size, group, rng.randbytes(4 * INPUTS))


def reference(case: Case, folder: Path) -> bytes:
    """What the kernel writes when clang builds it for the host at -O0, with a thread for each work-item."""
    host, library = folder / "host", folder / "kernel.so"
    if not host.exists():
        flags = ["-x", "c", f"-DSLOTS={SLOTS}", f"-DINPUTS={INPUTS}", "-rdynamic", "-pthread", "-", "-ldl"]
        subprocess.run(["clang-22", *flags, "-o", host], input=HOST_MAIN.encode(), check=True)
    flags = [
        "-x",
        "cl",
        "-cl-std=CL1.2",
        "-cl-no-stdinc",
        "-O0",
        "-w",
        "-fsigned-char",
        "-fPIC",
        "-shared",
        "-nostdlib",
    ]
    subprocess.run(["clang-22", *flags, "-", "-o", library], input=(HOST_HEADER + case.source).encode(), check=True)
    sizes = map(str, [*case.size, *(case.group or (1, 1))])
    return subprocess.run([host, library, *sizes], input=case.data, stdout=subprocess.PIPE, check=True).stdout
