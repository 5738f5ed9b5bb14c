"""A random kernel with all that its launch needs."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Far:
    """A buffer whose data may lie gigabytes into it. The kernel adds `elements` to each index, or 0 where it does not."""

    pool: int
    elements: int
    element_bytes: int


@dataclass
class Case:
    source: str
    size: list[int]
    group: list[int] | None
    offset: list[int]
    numbers: list[int]
    table: bytes
    pools: list[bytes]
    views: list[tuple[int, int]]  # each buffer argument's pool and origin
    at_page_end: bool
    ballast: int
    options: str
    far: Far | None
    padding: dict[int, int]  # the pools of three-component vectors, and their scalar's size

    def launches(self) -> list[tuple[list[bytes], list[tuple[int, int]]]]:
        """The pools and the views of each launch. If some arguments share memory, a second has them all apart."""
        if len(self.views) <= len(self.pools):
            return [(self.pools, self.views)]
        apart = [(number, origin) for number, (_, origin) in enumerate(self.views)]
        return [(self.pools, self.views), ([self.pools[pool] for pool, _ in self.views], apart)]
