#!/usr/bin/env python3
"""Do random kernels on images give the interpreter's results?

The `cpu` device compiles a kernel for its images' formats and its sampler, and the interpreter runs the code that
serves them all. A seed gives one kernel on images of a random kind, which is launched with several formats, samplers
and sizes. Positions are straight, shifted, scaled, reversed, transposed or scattered, and many lie outside.

Needs NumPy and the OpenCL loader. The product is taken from the folder $LANEWISE_BUILD.
"""

from __future__ import annotations

import argparse
import ctypes
import math
import random
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context

import numpy as np
from random_tester.driver import COPY_HOST, Driver

# OpenCL's number for each kind, and its axes with the layers.
KINDS = {"1d": (0x10F4, 1), "1d_array": (0x10F5, 2), "2d": (0x10F1, 2), "2d_array": (0x10F3, 3), "3d": (0x10F2, 3)}
COORDINATES = {1: "({0})({1})", 2: "({0}2)({1}, {2})", 3: "({0}4)({1}, {2}, {3}, 0)"}
# By the suffix of the functions: the colour's scalar, and OpenCL's channel types with their NumPy types.
TEXELS = {
    "f": ("float", {0x10D0: "i1", 0x10D1: "i2", 0x10D2: "u1", 0x10D3: "u2", 0x10DD: "f2", 0x10DE: "f4"}),
    "i": ("int", {0x10D7: "i1", 0x10D8: "i2", 0x10D9: "i4"}),
    "ui": ("uint", {0x10DA: "u1", 0x10DB: "u2", 0x10DC: "u4"}),
}
CHANNELS_OF_ORDER = {0x10B0: 1, 0x10B1: 1, 0x10B2: 2, 0x10B3: 2, 0x10B5: 4, 0x10B6: 4, 0x10B7: 4, 0x10B8: 1, 0x10B9: 1}
CLAMP_TO_EDGE, CLAMP, REPEAT, MIRRORED_REPEAT = range(0x1131, 0x1135)
NEAREST, LINEAR = 0x1140, 0x1141
INDICES = ["{a}"] * 4 + ["{a} + 1", "{a} - 2", "2 * {a} - 3", "{a} / 2", "9 - {a}", "{b}", "3", "{a} * {a} % 23 - 2"]
# Quarters of a pixel and sixteenths of an image are exact, so no device rounds to another pixel.
FRACTIONS = ["({}) + 0.5f", "({}) * 0.75f", "({}) * 0.0625f - 0.5f"]
TAPS = 3
LAUNCHES = 3

# What was read, and the image that was written.
Result = tuple[np.ndarray, bytes]


@dataclass
class Kernel:
    kind: str
    texel: str
    source: str


def random_kernel(r: random.Random) -> Kernel:
    kind, texel = r.choice(list(KINDS)), r.choice(["f", "f", "i", "ui"])
    axes, color = KINDS[kind][1], TEXELS[texel][0] + "4"

    def tap() -> str:
        indices = [r.choice(INDICES).format(a=a, b=b) for a, b in ("xy", "yx", "zx")]
        if r.random() < 0.5:
            sampler = r.choice(["given", "repeating", "bordered"])
            at = COORDINATES[axes].format("float", *(r.choice(FRACTIONS).format(index) for index in indices))
        else:
            sampler = r.choice(["edged", "bordered"])
            at = COORDINATES[axes].format("int", *indices)
        return f"read_image{texel}(in, {sampler}, {at})"

    reads = "".join(f"    taps[{TAPS} * item + {number}] = {tap()};\n" for number in range(TAPS))
    place = COORDINATES[axes].format("int", r.choice(["x", "x", "x - 1", "2 * x", "20 - x"]), "y", "z")
    source = f"""#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
constant sampler_t edged = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
constant sampler_t bordered = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
constant sampler_t repeating = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;
kernel void k(write_only image{kind}_t out, read_only image{kind}_t in, sampler_t given, global {color} *taps,
              global const {color} *colors) {{
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    int item = (z * get_global_size(1) + y) * get_global_size(0) + x;
{reads}    if ({r.choice(["true", "true", "x % 5 != 2", "y != 1"])}) write_image{texel}(out, {place}, colors[item]);
}}
"""
    return Kernel(kind, texel, source)


def random_image(
    driver: Driver, kernel: Kernel, size: list[int], r: random.Random
) -> tuple[ctypes.c_void_p, np.ndarray]:
    (kind, axes), types = KINDS[kernel.kind], TEXELS[kernel.texel][1]
    formats = np.zeros((256, 2), np.uint32)
    driver.call("clGetSupportedImageFormats", driver.context, 1, kind, len(formats), formats.ctypes.data, 0)
    form = r.choice([form for form in formats if form[1] in types])
    count, dtype = math.prod(size) * CHANNELS_OF_ORDER[form[0]], np.dtype(types[form[1]])
    noise = np.random.default_rng(r.randrange(2**32))
    pixels = (noise.uniform(-2, 2, count) if dtype.kind == "f" else noise.integers(0, 2**32, count)).astype(dtype)
    description = (ctypes.c_size_t * 9)(kind, *size, size[axes - 1])
    arguments = COPY_HOST, form.ctypes.data, description, pixels.ctypes.data
    return driver.create("clCreateImage", driver.context, *arguments), pixels


def random_sampler(driver: Driver, kernel: Kernel, r: random.Random) -> ctypes.c_void_p:
    addressing = r.choice([CLAMP_TO_EDGE, CLAMP, REPEAT, MIRRORED_REPEAT])
    is_normalized = addressing in (REPEAT, MIRRORED_REPEAT) or r.random() < 0.3
    filtering = r.choice([NEAREST, LINEAR]) if kernel.texel == "f" else NEAREST
    return driver.create("clCreateSampler", driver.context, is_normalized, addressing, filtering)


def launch(driver: Driver, kernel: Kernel, built: ctypes.c_void_p, r: random.Random) -> Result:
    axes = KINDS[kernel.kind][1]
    size = [r.choice([1, 7, 33, 64, 150]), r.randint(1, 9), r.randint(1, 3)][:axes] + [1] * (3 - axes)
    (out, written), (source, _) = (random_image(driver, kernel, size, r) for _ in range(2))
    noise, count = np.random.default_rng(r.randrange(2**32)), 4 * math.prod(size)
    whole = noise.integers(-(2**31), 2**31, count, np.int32) >> noise.integers(0, 32, count, np.int32)
    colors = noise.uniform(-1.2, 1.2, count).astype(np.float32) if kernel.texel == "f" else whole
    taps = np.zeros(TAPS * count, colors.dtype)
    buffers = [
        driver.create("clCreateBuffer", driver.context, COPY_HOST, x.nbytes, x.ctypes.data) for x in (taps, colors)
    ]
    for index, arg in enumerate([out, source, random_sampler(driver, kernel, r), *buffers]):
        driver.call("clSetKernelArg", built, index, ctypes.sizeof(arg), ctypes.byref(arg))
    origin, region = (ctypes.c_size_t * 3)(), (ctypes.c_size_t * 3)(*size)
    driver.call("clEnqueueNDRangeKernel", driver.queue, built, axes, 0, region, 0, 0, 0, 0)
    driver.call("clEnqueueReadBuffer", driver.queue, buffers[0], 1, 0, taps.nbytes, taps.ctypes.data, 0, 0, 0)
    driver.call("clEnqueueReadImage", driver.queue, out, 1, origin, region, 0, 0, written.ctypes.data, 0, 0, 0)
    for memory in [out, source, *buffers]:
        driver.call("clReleaseMemObject", memory)
    return taps, written.tobytes()


def results(device: str, seeds: range) -> list[list[Result]]:
    """In a process of its own, since a process has one device."""
    driver = Driver(device)

    def of_seed(r: random.Random) -> list[Result]:
        kernel = random_kernel(r)
        built = driver.build(kernel.source, r.choice(["", "", "-cl-std=CL3.0", "-lanewise-bounds=report"]))
        found = [launch(driver, kernel, built, r) for _ in range(LAUNCHES)]
        driver.call("clReleaseKernel", built)
        return found

    return [of_seed(random.Random(seed)) for seed in seeds]


def agree(want: Result, got: Result) -> bool:
    # A filter's products may be fused or not.
    tolerance = 1e-6 if want[0].dtype == np.float32 else 0
    return want[1] == got[1] and np.allclose(want[0], got[0], rtol=0, atol=tolerance)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", default="0:200", metavar="A:B")
    parser.add_argument("--device", default="cpu", help="one, or several between commas")
    args = parser.parse_args()
    seeds, devices = range(*map(int, args.seeds.split(":"))), ["interp", *args.device.split(",")]
    with ProcessPoolExecutor(mp_context=get_context("spawn"), max_tasks_per_child=1) as pool:
        reference, *others = pool.map(results, devices, [seeds] * len(devices))
    failed = set()
    for device, found in zip(devices[1:], others):
        for seed, want, got in zip(seeds, reference, found):
            if not all(map(agree, want, got)):
                print(f"seed {seed} differs on {device}:\n{random_kernel(random.Random(seed)).source}")
                failed.add(seed)
    print(f"{len(seeds) - len(failed)} of {len(seeds)}")
    return int(bool(failed) or not seeds)


if __name__ == "__main__":
    sys.exit(main())
