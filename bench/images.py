#!/usr/bin/env python3
"""What images cost: the time of a 3x3 box filter on an image, over its time on a buffer of the same pixels."""

from __future__ import annotations

import argparse
import importlib
import os
import time
from pathlib import Path
from typing import Any

import numpy as np

SOURCE = """
kernel void on_image(write_only image2d_t out, read_only image2d_t in, sampler_t sampler) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    float4 sum = 0;
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++)
            sum += read_imagef(in, sampler, at + (int2)(x, y));
    write_imagef(out, at, sum * (1.0f / 9));
}

kernel void on_buffer(global PIXEL *out, global const PIXEL *in, int side) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    COLOR sum = 0;
    for (int y = -1; y <= 1; y++)
        for (int x = -1; x <= 1; x++)
            sum += TO_COLOR(in[clamp(at.y + y, 0, side - 1) * side + clamp(at.x + x, 0, side - 1)]);
    out[at.y * side + at.x] = TO_PIXEL(sum * (1.0f / 9));
}
"""

ORDERS = {"RGBA": 4, "R": 1}
CHANNELS = {"UNORM_INT8": ("uchar", np.uint8), "UNORM_INT16": ("ushort", np.uint16), "FLOAT": ("float", np.float32)}


def seconds(cl: Any, queue: Any, order: str, channel: str, side: int, rounds: int) -> list[float]:
    """The best times on the image and on the buffer, which take turns and must agree."""
    context, count, (scalar, dtype) = queue.context, ORDERS[order], CHANNELS[channel]
    lanes, rounding = "" if count == 1 else count, "" if scalar == "float" else "_sat_rte"
    options = f"-DPIXEL={scalar}{lanes} -DCOLOR=float{lanes} -DTO_COLOR=convert_float{lanes}"
    program = cl.Program(context, SOURCE).build(f"{options} -DTO_PIXEL=convert_{scalar}{lanes}{rounding}")
    pixels = np.random.default_rng(1).integers(0, 256, (side, side, count)).astype(dtype)
    form = cl.ImageFormat(getattr(cl.channel_order, order), getattr(cl.channel_type, channel))
    copied = cl.mem_flags.COPY_HOST_PTR
    images = [cl.create_image(context, copied, form, (side, side), hostbuf=pixels) for _ in range(2)]
    buffers = [cl.Buffer(context, copied, hostbuf=pixels) for _ in range(2)]
    sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP_TO_EDGE, cl.filter_mode.NEAREST)

    def once(kernel: Any, args: list[Any]) -> float:
        began = time.perf_counter()
        kernel(queue, (side, side), None, *args).wait()
        return time.perf_counter() - began

    launches = [(program.on_image, [*images, sampler]), (program.on_buffer, [*buffers, np.int32(side)])]
    best = [min(times) for times in zip(*([once(*launch) for launch in launches] for _ in range(rounds)))]
    from_image, from_buffer = np.empty_like(pixels), np.empty_like(pixels)
    cl.enqueue_copy(queue, from_image, images[0], origin=(0, 0), region=(side, side))
    cl.enqueue_copy(queue, from_buffer, buffers[0])
    np.testing.assert_allclose(from_image, from_buffer, rtol=1e-6)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--driver", type=Path, default=Path("target/release/liblanewise_opencl.so"))
    parser.add_argument("--side", type=int, default=2048)
    parser.add_argument("--rounds", type=int, default=9)
    args = parser.parse_args()
    os.environ |= {"OCL_ICD_VENDORS": str(args.driver.resolve()), "PYOPENCL_NO_CACHE": "1"}
    cl = importlib.import_module("pyopencl")
    queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()))
    print(f"{'':18}{'image, ms':>11}{'buffer, ms':>11}{'ratio':>7}")
    for order in ORDERS:
        for channel in CHANNELS:
            image, buffer = seconds(cl, queue, order, channel, args.side, args.rounds)
            print(f"{order:5}{channel:13}{image * 1e3:11.2f}{buffer * 1e3:11.2f}{image / buffer:7.2f}", flush=True)


if __name__ == "__main__":
    main()
