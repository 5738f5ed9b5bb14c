"""The functions of sub-groups, under whatever branches and loops the kernel has there.

The kernel requires a width, so that all devices agree. Only work-items that are there are read.
"""

from __future__ import annotations

from .indices import Indices

TYPES = ["uchar", "short", "int", "uint", "long", "ulong"]
OPERATIONS = ["add", "mul", "min", "max", "and", "or", "xor"]


def use(kernel: Indices) -> None:
    r = kernel.random
    value = f"({r.choice(TYPES)})(h * 0x9e3779b97f4a7c15ul >> {r.choice([0, 29, 61])})"
    extent = r.choice(["reduce", "scan_inclusive", "scan_exclusive"])
    last_lane = "sub_group_ballot_find_msb(sub_group_ballot(1))"
    call = r.choice(
        [
            f"sub_group_non_uniform_{extent}_{r.choice(OPERATIONS)}({value})",
            f"sub_group_clustered_reduce_{r.choice(OPERATIONS)}({value}, {r.choice([1, 2])})",
            f"sub_group_ballot(h & {r.choice([1, 6])}).x",
            f"sub_group_broadcast_first({value})",
            f"sub_group_shuffle({value}, h & 2 ? get_sub_group_local_id() : last)",
            f"sub_group_non_uniform_{r.choice(['all', 'any'])}(h & 3) + get_sub_group_id() * get_sub_group_size()",
        ]
    )
    kernel.lines.append(f"{{ uint last = {last_lane}; h = h * 31u + fold({call}) + last; }}")
