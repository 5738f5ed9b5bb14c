"""Numbers, vectors, arrays, structs and unions, with every attribute that moves a member."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

BITS = {"char": 8, "uchar": 8, "short": 16, "ushort": 16, "int": 32, "uint": 32, "long": 64, "ulong": 64}
INTEGERS = list(BITS)
FLOATS = {"half": 16, "float": 32, "double": 64}
LANES = [*INTEGERS, *FLOATS]
SCALARS = [*LANES, "bool", "signed char", "long long", "unsigned long long", "enum Small", "enum Signed", "enum Wide"]
ENUMS = """enum __attribute__((packed)) Small { SMALL = 200 };
enum Signed { BELOW = -3, NEXT, ABOVE = 70000 };
enum Wide { WIDE = 0x100000000, WIDER };
"""


@dataclass
class Number:
    name: str
    lanes: int = 1

    def declare(self, name: str) -> str:
        return f"{self.name}{self.lanes if self.lanes > 1 else ''} {name}"


@dataclass
class Array:
    element: Type
    count: int

    def declare(self, name: str) -> str:
        return self.element.declare(f"{name}[{self.count}]")


@dataclass
class Member:
    name: str
    type: Type
    is_bit_field: bool = False


@dataclass
class Record:
    name: str
    members: list[Member]

    def declare(self, name: str) -> str:
        return f"{self.name} {name}"


Type = Number | Array | Record


def leaves(ty: Type, path: str) -> Iterator[str]:
    """An expression for each number in an object."""
    if isinstance(ty, Record):
        for member in ty.members:
            yield from leaves(member.type, f"{path}.{member.name}")
    elif isinstance(ty, Array):
        for index in range(ty.count):
            yield from leaves(ty.element, f"{path}[{index}]")
    elif ty.lanes > 1:
        yield from (f"{path}.s{lane:x}" for lane in range(ty.lanes))
    else:
        yield path


class Types:
    def __init__(self, rng: Random) -> None:
        self.rng = rng
        self.records: list[Record] = []
        self.text = ENUMS
        self.names = 0

    def name(self) -> str:
        self.names += 1
        return f"m{self.names}"

    def any(self) -> Type:
        rng = self.rng
        small = [record for record in self.records if len(list(leaves(record, ""))) < 20]
        roll = rng.random()
        if roll < 0.2 and small:
            return rng.choice(small)
        if roll < 0.35:
            return Array(self.any(), rng.randint(1, 3))
        return Number(rng.choice(LANES), rng.choice([2, 3, 4])) if roll < 0.5 else Number(rng.choice(SCALARS))

    def attribute(self) -> str:
        roll = self.rng.random()
        if roll < 0.1:
            return " __attribute__((packed))"
        return f" __attribute__((aligned({1 << self.rng.randrange(6)})))" if roll < 0.2 else ""

    def struct_members(self, may_nest: bool) -> tuple[str, list[Member]]:
        rng, text = self.rng, ""
        members: list[Member] = []
        while len(members) < 1 or (len(members) < 6 and rng.random() < 0.75):
            roll, name = rng.random(), self.name()
            if roll < 0.25:
                base = rng.choice(INTEGERS)
                text += f"{base} {name} : {rng.randint(1, BITS[base])}{self.attribute()}; "
                members.append(Member(name, Number(base), is_bit_field=True))
            elif roll < 0.32:
                base = rng.choice(INTEGERS)
                text += f"{base} : {rng.choice([0, rng.randint(0, BITS[base])])}; "
            elif roll < 0.4 and may_nest:
                inner_text, inner = self.struct_members(may_nest=False)
                text += f"struct {{ {inner_text}}}; "
                members += inner
            else:
                members.append(Member(name, self.any()))
                text += f"{members[-1].type.declare(name)}{self.attribute()}; "
        return text, members

    def union_members(self) -> tuple[str, list[Member]]:
        """Integers only, so that every member can be read whichever was written."""
        numbers = [Number(self.rng.choice(INTEGERS)) for _ in range(self.rng.randint(1, 3))]
        members = [Member(self.name(), number if self.rng.random() < 0.5 else Array(number, 3)) for number in numbers]
        return "".join(f"{member.type.declare(member.name)}{self.attribute()}; " for member in members), members

    def add_record(self) -> Record:
        is_union = self.rng.random() < 0.2
        text, members = self.union_members() if is_union else self.struct_members(may_nest=True)
        record = Record(f"{'union' if is_union else 'struct'} R{len(self.records)}", members)
        text = f"{record.name} {{ {text}}}{self.attribute()};\n"
        if self.rng.random() < 0.15:
            text = f"#pragma pack(push, {1 << self.rng.randrange(4)})\n{text}#pragma pack(pop)\n"
        self.text += text
        self.records.append(record)
        return record
