"""The arrays of a random kernel, and who touches each of their bytes."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from .expressions import BYTES, Ints, Reject

STRUCTS = {
    "S3": [("uchar", 0), ("uchar", 1), ("uchar", 2)],
    "S8": [("short", 0), ("uchar", 2), ("char", 3), ("uint", 4)],
    "S12": [("uint", 0), ("int", 4), ("float", 8)],
    "S20": [("uint", 0), ("uint", 4), ("uint", 8), ("uint", 12), ("uint", 16)],
    "S24": [("ulong", 0), ("ushort", 8), ("short", 10), ("uint", 12), ("double", 16)],
}
NOBODY, MANY, FIRST_ATOMIC = -1, -2, -10


class Owners:
    """Who has read and written each byte."""

    def __init__(self) -> None:
        self.marks = np.full((2, 0), NOBODY, np.int32)

    def claim(self, places: Ints, who: Ints, writes: bool) -> Owners:
        """A copy with this access added."""
        new = Owners()
        new.marks = np.full((2, max(self.marks.shape[1], int(places.max()) + 1)), NOBODY, np.int32)
        new.marks[:, : self.marks.shape[1]] = self.marks
        readers, writers = new.marks
        for others in [writers, readers][: 1 + writes]:
            if ((others[places] != NOBODY) & (others[places] != who)).any():
                raise Reject
        mine = writers if writes else readers
        before = mine[places]
        mine[places] = who
        shared = (mine[places] != who) | ((before != NOBODY) & (before != who))
        if writes and shared.any():
            raise Reject
        mine[places[shared]] = MANY
        return new


@dataclass
class Pool:
    """Memory that one or more arrays name."""

    space: str
    size: int = 0
    items: Owners = field(default_factory=Owners)  # since the last barrier
    groups: Owners = field(default_factory=Owners)  # over the whole launch


@dataclass(frozen=True)
class Array:
    name: str
    scalar: str  # or a struct's name
    lanes: int
    pool: int
    origin: int = 0
    length: int = 0  # of a local or private array
    writable: bool = True
    far_index: str = ""  # the type of its indices, if they all have the argument `far` added

    @property
    def type(self) -> str:
        return self.scalar + (str(self.lanes) if self.lanes > 1 else "")

    @property
    def size(self) -> int:
        return int(self.scalar[1:]) if self.scalar in STRUCTS else BYTES[self.scalar] * (self.lanes + (self.lanes == 3))


def as_hash(text: str, scalar: str) -> str:
    if scalar in ("float", "double"):
        return as_hash(
            f"as_{'uint' if scalar == 'float' else 'ulong'}({text})", "uint" if scalar == "float" else "ulong"
        )
    return f"fold({text})" if BYTES[scalar] == 8 else f"(uint)({text})"


def from_hash(scalar: str, salt: int) -> str:
    if scalar in ("float", "double"):
        return f"({scalar})((h >> {salt % 24}) & 255)"
    return f"({scalar})((ulong)h * 0x100000001b3ul + {salt})" if BYTES[scalar] == 8 else f"({scalar})(h + {salt}u)"
