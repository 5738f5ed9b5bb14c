"""Integer expressions of C, each with its value in every work-item and every round of the loops around it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]  # Shaped (work-item, outer round, inner round), or able to broadcast to that.
Mask = NDArray[np.bool_]

BYTES = {"char": 1, "uchar": 1, "short": 2, "ushort": 2, "int": 4, "uint": 4, "long": 8, "ulong": 8}
BYTES |= {"float": 4, "double": 8}


class Reject(Exception):
    """The statement would race, overflow or need too much memory."""


@dataclass(frozen=True)
class Expr:
    text: str
    type: str
    values: Ints


def wrapped(values: Ints, type_: str) -> Ints:
    bits = 8 * BYTES[type_]
    if bits == 64:
        if (type_ == "ulong" and values.min() < 0) or np.abs(values).max() > 1 << 40:
            raise Reject
        return values
    half = 0 if type_[0] == "u" else 1 << (bits - 1)
    return ((values + half) & ((1 << bits) - 1)) - half


def literal(number: int) -> Expr:
    if abs(number) >= 2**31:  # C would make it a long
        raise Reject
    return Expr(f"({number})" if number < 0 else str(number), "int", np.full((1, 1, 1), number, np.int64))


def cast(x: Expr, type_: str) -> Expr:
    return x if x.type == type_ else Expr(f"(({type_}){x.text})", type_, wrapped(x.values, type_))


def common(*operands: Expr) -> str:
    return max(["int"] + [x.type for x in operands if BYTES[x.type] >= 4], key=["int", "uint", "long", "ulong"].index)


def binary(x: Expr, op: str, y: Expr) -> Expr:
    type_ = common(x) if op in ("<<", ">>") else common(x, y)
    a, b = wrapped(x.values, type_), wrapped(y.values, type_)
    if (op in "/%" and b.min() <= 0) or (op == "<<" and a.min() < 0):
        raise Reject
    if op == "*" and int(np.abs(a).max()) * int(np.abs(b).max()) >> 62:
        raise Reject
    functions: dict[str, Callable[[], Any]] = {
        "+": lambda: a + b, "-": lambda: a - b, "*": lambda: a * b, "%": lambda: np.fmod(a, b),
        "/": lambda: (a - np.fmod(a, b)) // b, "&": lambda: a & b, "|": lambda: a | b, "^": lambda: a ^ b,
        "<<": lambda: a << b, ">>": lambda: a >> b, "<": lambda: a < b, "<=": lambda: a <= b, ">": lambda: a > b,
        ">=": lambda: a >= b, "==": lambda: a == b, "!=": lambda: a != b,
        "&&": lambda: (a != 0) & (b != 0), "||": lambda: (a != 0) | (b != 0),
        "min": lambda: np.minimum(a, b), "max": lambda: np.maximum(a, b),
    }  # fmt: skip
    exact = functions[op]()
    if exact.dtype == np.bool_:
        return Expr(f"({x.text} {op} {y.text})", "int", exact.astype(np.int64))
    values = wrapped(exact, type_)
    if type_ == "int" and (values != exact).any():
        raise Reject
    if op in ("min", "max"):
        return Expr(f"{op}({cast(x, type_).text}, {cast(y, type_).text})", type_, values)
    return Expr(f"({x.text} {op} {y.text})", type_, values)


def choice(test: Expr, x: Expr, y: Expr) -> Expr:
    type_ = common(x, y)
    values = np.where(test.values != 0, wrapped(x.values, type_), wrapped(y.values, type_))
    return Expr(f"({test.text} ? {x.text} : {y.text})", type_, values)
