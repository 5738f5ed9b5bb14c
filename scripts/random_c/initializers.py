"""Initialisers with braces, without them, and with designators that jump back and forth."""

from __future__ import annotations

from .expressions import Expressions
from .types import Array, Number, Record, Type


def parts(ty: Array | Record) -> list[tuple[str, Type]]:
    """Each with its designator."""
    if isinstance(ty, Array):
        return [(f"[{index}]", ty.element) for index in range(ty.count)]
    return [(f".{member.name}", member.type) for member in ty.members]


def initializer(ty: Type, values: Expressions) -> str:
    rng = values.rng
    if isinstance(ty, Number):
        if ty.lanes > 1:
            lanes = ", ".join(values.lane(ty.name) for _ in range(ty.lanes))
            return rng.choice([f"{{{lanes}}}", f"({ty.name}{ty.lanes})({lanes})"])
        return rng.choice(["{}", "{}", "{}", "{{{}}}"]).format(values.lane(ty.name))
    if isinstance(ty, Array) and ty.element == Number("char") and rng.random() < 0.5:
        return '"' + "".join(rng.choices(["a", r"\n", r"\377", r"\0"], k=rng.randint(0, ty.count))) + '"'
    entries = []
    if isinstance(ty, Array) and rng.random() < 0.5:
        entries = [initializer(ty.element, values) for _ in range(rng.randint(0, ty.count))]
    for _ in range(rng.randint(0, 4)):
        if rng.random() < 0.4:
            # A bare number fits wherever it lands.
            entries += [values.integer(1) for _ in range(rng.randint(1, 5))]
            continue
        designator, inner = rng.choice(parts(ty))
        while not isinstance(inner, Number) and rng.random() < 0.5:
            step, inner = rng.choice(parts(inner))
            designator += step
        entries.append(f"{designator} = {initializer(inner, values)}")
    return f"{{{', '.join(entries)}}}"
