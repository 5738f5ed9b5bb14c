"""A whole kernel, which writes the value and the type of all that it works out."""

from __future__ import annotations

from random import Random

from .expressions import INTEGER_SCALARS, WIDTHS, Expressions
from .initializers import initializer
from .types import FLOATS, LANES, Types, leaves

HEAD = """#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION __cl_clang_bitfields : enable
#pragma OPENCL FP_CONTRACT OFF
ulong of_real(double x) { return x != x ? 1 : as_ulong(x); }
#define KIND(x) _Generic((x), bool: 1, char: 2, signed char: 3, uchar: 4, short: 5, ushort: 6, int: 7, uint: 8, \\
    long: 9, ulong: 10, long long: 11, unsigned long long: 12, half: 13, float: 14, double: 15)
#define SHOW(...) { __auto_type shown = +(__VA_ARGS__); \\
    out[2 * __LINE__] = KIND(shown) > 12 ? of_real(shown) : (ulong)shown; out[2 * __LINE__ + 1] = KIND(shown); }
"""


def kernel(seed: int) -> str:
    """Line N's results are the words 2N and 2N + 1 of `out`."""
    rng = Random(seed)
    types, constants, values = Types(rng), Expressions(rng), Expressions(rng)
    outside, body = [], []

    def show(expression: str) -> None:
        body.append(f"SHOW({expression})")

    for index in range(8):
        is_real = rng.random() < 0.3
        name, start = f"v{index}", values.number(1) if is_real else values.integer(1)
        body.append(f"{rng.choice(list(FLOATS) if is_real else INTEGER_SCALARS)} {name} = {start};")
        (values.floats if is_real else values.integers).append(name)
    for index in range(3):
        lane, lanes = rng.choice(LANES), rng.choice(WIDTHS)
        body.append(f"{lane}{lanes} w{index} = {values.vector(lane, lanes, 1)};")
        values.vectors.append((f"w{index}", lane, lanes))

    for index in range(4):
        record = types.add_record()
        show(f"sizeof({record.name}) * 1000 + _Alignof({record.name})")
        for member in record.members:
            if not member.is_bit_field:
                show(f"__builtin_offsetof({record.name}, {member.name})")
        outside.append(f"constant {record.name} fixed{index} = {initializer(record, constants)};")
        body.append(f"{record.name} own{index} = {initializer(record, rng.choice([constants, values]))};")
        body.append(f"{record.name} copy{index} = {rng.choice(['fixed', 'own'])}{index};")
        for leaf in leaves(record, ""):
            for name in ("fixed", "own", "copy"):
                show(f"{name}{index}{leaf}")
        values.integers += [f"own{index}.{member.name}" for member in record.members if member.is_bit_field]

    for index in range(10):
        outside.append(f"constant double folded{index} = {constants.number(3)};")
        show(f"folded{index}")
        show(constants.number(3))
        show(values.number(3))
        if values.integers:
            target, operand = rng.choice(values.integers), values.integer(2)
            update = f"{target} {rng.choice(['', *'+-*&|^', '<<', '>>'])}= {operand}"
            show(rng.choice([update, update, f"{target}++", f"--{target}"]))
            show(target)
        variable, lane, lanes = rng.choice(values.vectors)
        count = rng.choice([width for width in WIDTHS if width <= lanes])
        picks = values.picks(count, lanes, distinct=True)
        body.append(f"{variable}.{picks} {rng.choice(['', '+', '*'])}= {values.vector(lane, count, 2)};")
        for component in range(lanes):
            show(f"{variable}.s{component:x}")
    return "\n".join([HEAD + types.text, *outside, "kernel void k(global ulong *out) {", *body, "}\n"])
