"""Calls of functions that ask not to be inlined. Some can be called on the CPU, and the rest must be inlined after all."""

from __future__ import annotations

from .indices import Indices

INTEGERS = ["uint", "uint", "uchar", "short", "ulong", "bool"]
# `x` and `y` are numbers, `p` and `q` point to four private words, and `own` is the work-item's word of global memory.
STEPS = [
    "v = rotate(v, 5u) * 33u + (uint)x;",
    "v ^= (uint)y + (uint)(y / 3);",
    "v += p[{i}] * 7u + q[{j}];",
    "p[{i}] += v; v ^= q[{j}];",
    "if (v & {bit}u) q[{i}] = v ^ p[{j}];",
    "((uchar *)p)[{byte}] = v; v += ((uchar *)q)[{byte}];",
    "for (uint n = 0; n < (v & 3u) + (uint)x % 3u; n++) p[{i}] = p[{i}] * 3u + n;",
    "for (int n = 0; n < 4; n++) q[n] ^= p[3 - n] + v;",
    "if ((v & 6u) == {bit}u) return v >> 1;",
    "v += get_global_id({axis}) + get_global_size({axis}) * get_global_offset({axis});",
    "v += table[v % 8u] + table[(uint)x % 8u] + table[{i}];",
    "v += {constants}[v % 4u];",
    "*own = v; v += 1u;",
    "if (v & {bit}u) *own = ~v;",
    "{{ uint a[6] = {{v, 1, 2, 3, 4, 5}}; a[(uint)y % 6u] += p[{i}]; v += a[v % 6u]; }}",
    "v += (uint)sqrt((float)(v % 64u * (v % 64u)) + 0.25f);",
]
STEPS_THAT_NEED_INLINING = ["p[v % 4u] += q[{i}];", "v += p == q;", "atomic_xchg(own, v);"]


def define(kernel: Indices, depth: int) -> str:
    r, name, constants = kernel.random, kernel.name("f"), kernel.name("c")
    lines = []
    for _ in range(r.randint(1, 6)):
        step = r.choice(STEPS_THAT_NEED_INLINING if r.random() < 0.04 else STEPS)
        places = {"i": r.randrange(4), "j": r.randrange(4), "byte": r.randrange(16), "axis": r.randrange(3)}
        lines.append(step.format(bit=r.choice([2, 4]), constants=constants, **places))
    if depth and r.random() < 0.5:
        inner = define(kernel, depth - 1)
        for _ in range(r.randint(1, 2)):
            call = f"v += {inner}({r.choice('vxy')}, {r.choice('vxy')}, {r.choice('pq')}, {r.choice('pq')}, table, own);"
            lines.insert(r.randint(0, len(lines)), r.choice(["", "if (v & 8u) "]) + call)
    result, x, y = (r.choice(INTEGERS) for _ in range(3))
    params = f"{x} x, {y} y, uint *p, uint *q, const global int *table, global uint *own"
    kernel.definitions += [
        f"constant uint {constants}[4] = {{{', '.join(str(r.randrange(1000)) for _ in range(4))}}};",
        f"__attribute__((noinline)) {result} {name}({params}) {{",
        *(f"  {line}" for line in ["uint v = (uint)x + 77u;", *lines, "return v;"]),
        "}",
    ]
    return name


def call(kernel: Indices) -> None:
    """The arguments are uniform, linear or varying, and the private ones apart, equal or overlapping."""
    r, name, words, others = kernel.random, define(kernel, 2), kernel.name("w"), kernel.name("w")
    own = f"hashes[{kernel.linear.text}]"
    kernel.lines.append(f"uint {words}[8] = {{h, 1, h >> 3, 3, 4, ~h, 6, 7}}, {others}[4] = {{8, h * 5u, 10, 11}};")
    for _ in range(r.randint(1, 3)):
        numbers = (r.choice(["h", kernel.any_index(1).text, kernel.linear.text, kernel.number(5).text]) for _ in "xy")
        places = [words, words, f"{words} + 2", f"{words} + 4", others, others]
        pointers = (f"{words} + h % 4u" if r.random() < 0.04 else r.choice(places) for _ in "pq")
        kernel.lines.append(f"h = h * 31u + (uint){name}({', '.join([*numbers, *pointers])}, table, &{own});")
    kernel.lines.append(f"for (int n = 0; n < 8; n++) h = h * 31u + {words}[n] + {others}[n / 2];")
    kernel.lines.append(f"h += {own};")
