"""Reads of tables in constant memory."""

from __future__ import annotations

from .expressions import BYTES, binary, cast
from .indices import Indices
from .memory import as_hash

LENGTHS = [2, 4, 5, 16, 64, 300]


def read(kernel: Indices, longest: int) -> None:
    """Several tables in one expression put several addresses close together in the code."""
    r = kernel.random
    terms = []
    for _ in range(r.randint(1, 3)):
        name, scalar, length = kernel.name("c"), r.choice(list(BYTES)), min(r.choice(LENGTHS), longest)
        values = ", ".join(str(r.randrange(100)) for _ in range(length))
        kernel.definitions.append(f"constant {scalar} {name}[{length}] = {{{values}}};")
        index = binary(cast(kernel.any_index(2), "uint"), "%", kernel.number(length)).text
        index = r.choice([index, index, f"h % {length}u", kernel.number(length - 1).text])
        terms.append(as_hash(f"{name}[{index}]", scalar))
    kernel.lines.append(f"h = h * 31u + {' + '.join(terms)};")
