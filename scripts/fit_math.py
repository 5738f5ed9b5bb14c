#!/usr/bin/env python3
"""Writes crates/ir/library/src/tables.rs: the polynomials and constants of the math library. Needs mpmath.

Each polynomial is a weighted least-squares fit at Chebyshev nodes, which comes close to the minimax one. Its
coefficients are rounded from the lowest up, and the rest are fitted again after each.
"""

from __future__ import annotations

import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mpmath import mp

mp.dps = 90
NODES = 60
Function = Callable[[Any], Any]


@dataclass
class Fit:
    name: str
    meaning: str
    value: Function
    weight: Function  # turns an error of the polynomial into a relative error of the result
    interval: tuple[Any, Any]
    terms: tuple[int, int]  # for float and for double


def erfc_scaled(t: Any) -> Any:
    a = 3 * (1 + t) / (1 - t)
    return mp.erfc(a) * mp.exp(a * a) * (1 + 2 * a)


def stirling(z: Any) -> Any:
    a = 1 / mp.sqrt(z)
    return (mp.loggamma(a) - (a - 0.5) * mp.log(a) + a - mp.log(2 * mp.pi) / 2) * a


def of_square(function: Function) -> Function:
    return lambda z: function(mp.sqrt(z))


FITS = [
    Fit(
        "EXP",
        "(e^r - 1 - r) / r^2",
        lambda r: (mp.expm1(r) - r) / r**2,
        lambda r: r * r / mp.expm1(r),
        (-0.3467, 0.3467),
        (5, 11),
    ),
    Fit("EXP2", "(2^r - 1) / r", lambda r: (2**r - 1) / r, lambda r: r / 2**r, (-0.5, 0.5), (6, 11)),
    Fit(
        "LOG",
        "(ln(1 + f) - f) / f^2",
        lambda f: (mp.log1p(f) - f) / f**2,
        lambda f: f * f / mp.log1p(f),
        (-0.293, 0.4143),
        (8, 0),
    ),
    Fit(
        "ATANH",
        "(2 atanh(s) - 2 s - 2 s^3 / 3) / s^5, in s^2",
        of_square(lambda s: (2 * mp.atanh(s) - 2 * s - 2 * s**3 / 3) / s**5),
        lambda z: z * z / 2,
        (0, 0.02944),
        (3, 7),
    ),
    Fit(
        "SIN", "(sin(r) - r) / r^3, in r^2", of_square(lambda r: (mp.sin(r) - r) / r**3), lambda z: z, (0, 0.63), (3, 6)
    ),
    Fit(
        "COS", "(cos(r) - 1) / r^2, in r^2", of_square(lambda r: (mp.cos(r) - 1) / r**2), lambda z: z, (0, 0.63), (4, 7)
    ),
    Fit(
        "ASIN",
        "(asin(s) - s) / s^3, in s^2",
        of_square(lambda s: (mp.asin(s) - s) / s**3),
        lambda z: z,
        (0, 0.25),
        (5, 12),
    ),
    Fit(
        "ATAN",
        "(atan(t) - t) / t^3, in t^2",
        of_square(lambda t: (mp.atan(t) - t) / t**3),
        lambda z: z,
        (0, 1),
        (8, 20),
    ),
    Fit("ERF", "erf(x) / x - 1, in x^2", of_square(lambda x: mp.erf(x) / x - 1), lambda z: 1, (0, 1), (7, 12)),
    Fit("ERFC", "erfc(a) e^(a^2) (1 + 2 a), in (a - 3) / (a + 3)", erfc_scaled, lambda t: 1, (-0.72, 0.81), (10, 22)),
    Fit("GAMMA", "(1 / gamma(1 + f) - 1) / f", lambda f: (mp.rgamma(1 + f) - 1) / f, lambda f: 1, (-0.5, 0.5), (9, 16)),
    Fit("LGAMMA", "ln(gamma(2 + f)) / f", lambda f: mp.loggamma(2 + f) / f, lambda f: 4, (-0.5, 0.5), (9, 18)),
    Fit(
        "STIRLING",
        "a times what Stirling's formula lacks of ln(gamma(a)), in 1 / a^2",
        stirling,
        mp.sqrt,
        (0, 0.01),
        (2, 6),
    ),
]
CONSTANTS = {
    "LN_2": mp.log(2),
    "LN_10": mp.log(10),
    "LOG2_E": 1 / mp.log(2),
    "LOG10_E": 1 / mp.log(10),
    "LOG10_2": mp.log10(2),
    "PI": +mp.pi,
    "HALF_PI": mp.pi / 2,
    "TWO_THIRDS": mp.mpf(2) / 3,
    "LN_SQRT_2_PI": mp.log(2 * mp.pi) / 2,
}


def rounded(value: Any, bits: int) -> Any:
    with mp.workprec(bits):
        return +value


def polynomial(fit: Fit, terms: int, bits: int) -> tuple[list[Any], Any]:
    """The coefficients, lowest first, and the greatest weighted error at the nodes."""
    low, high = map(mp.mpf, fit.interval)
    nodes = [(low + high) / 2 + (high - low) / 2 * mp.cos(mp.pi * (k + 0.5) / NODES) for k in range(NODES)]
    rest = mp.matrix([fit.value(x) * fit.weight(x) for x in nodes])
    basis = mp.matrix([[x**power * fit.weight(x) for power in range(terms)] for x in nodes])
    gram, coefficients = basis.T * basis, []
    for power in range(terms):
        coefficients.append(rounded(mp.lu_solve(gram[power:, power:], basis[:, power:].T * rest)[0], bits))
        rest -= coefficients[-1] * basis[:, power]
    return coefficients, max(map(abs, rest))


def pieces(value: Any, bits: int) -> list[Any]:
    found: list[Any] = []
    for _ in range(3):
        found.append(rounded(value - sum(found), bits))
    return found


def table(name: str, single: list[Any], double: list[Any]) -> str:
    lists = [", ".join(repr(float(x)) for x in numbers) for numbers in (single, double)]
    return f"pub const {name}: Table = Table(&[{lists[0]}], &[{lists[1]}]);\n"


def main() -> None:
    text = "//! Written by `scripts/fit_math.py`. Polynomials start with their lowest coefficient.\n"
    text += "#![allow(clippy::approx_constant)]\n\nuse crate::table::Table;\n\n"
    for fit in FITS:
        results = [polynomial(fit, terms, bits) if terms else ([], 0) for terms, bits in zip(fit.terms, (24, 53))]
        print(fit.name, *(f"{float(error * 2**bits):.2f}" for (_, error), bits in zip(results, (24, 53))), "half ULPs")
        text += f"/// `{fit.meaning}`\n" + table(fit.name, results[0][0], results[1][0])
    text += "\n// Each constant is the sum of three pieces.\n"
    text += "".join(table(name, pieces(value, 24), pieces(value, 53)) for name, value in CONSTANTS.items())
    with mp.workprec(1400):
        digits = int(2 / mp.pi * 2 ** (64 * 19))
    words = ", ".join(f"{digits >> 64 * (19 - k) & (1 << 64) - 1:#018x}" for k in range(20))
    text += (
        f"\n/// `2 / pi`, with the binary point after the first word.\npub const TWO_OVER_PI: [u64; 20] = [{words}];\n"
    )
    target = Path(__file__).resolve().parent.parent / "crates/ir/library/src/tables.rs"
    target.write_text(text)
    subprocess.run(["rustfmt", "--edition", "2024", target], check=True)


if __name__ == "__main__":
    main()
