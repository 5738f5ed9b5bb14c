"""How a case of clients.py is described: one library call, through OpenCL or natively."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

# Given whether to run natively, a case gives a function that does the job to its end, and one that fetches the result.
Case = Callable[[bool], tuple[Callable[[], object], Callable[[], Any]]]


def picture(channels: int, dtype: type = np.uint8, size: tuple[int, int] = (1080, 1920), seed: int = 0) -> np.ndarray:
    """Waves with a little noise, so that edges and histograms are neither empty nor full."""
    y, x, c = np.ogrid[: size[0], : size[1], :channels]
    waves = 128 + 60 * np.sin(x / (37 + 9 * c) + seed) + 50 * np.cos(y / (23 + 5 * c) + x / 211)
    return (waves + np.random.default_rng(seed).integers(-12, 13, waves.shape)).astype(dtype).squeeze()


def opencv(call: Callable[..., Any], *inputs: Callable[[], np.ndarray]) -> Case:
    """`call` takes cv2, the inputs and the last result, which OpenCV reuses as its output."""

    def case(native: bool) -> tuple[Callable[[], object], Callable[[], Any]]:
        import cv2

        assert native or cv2.ocl.useOpenCL(), "OpenCV found no OpenCL device"
        images, last = [make() if native else cv2.UMat(make()) for make in inputs], [None]

        def run() -> None:
            last[0] = call(cv2, *images, last[0])
            cv2.ocl.finish()

        return run, lambda: last[0].get() if isinstance(last[0], cv2.UMat) else last[0]

    return case


def tinygrad(model: Callable[..., Any], reference: Callable[..., np.ndarray], *shapes: tuple[int, ...]) -> Case:
    def case(native: bool) -> tuple[Callable[[], object], Callable[[], Any]]:
        rng, last = np.random.default_rng(1), list[Any]([None])
        arrays = [rng.random(shape, np.float32) - np.float32(0.5) for shape in shapes]
        if native:
            return lambda: last.__setitem__(0, reference(*arrays)), lambda: last[0]
        from tinygrad import Device, Tensor, TinyJit

        tensors, step = [Tensor(array).realize() for array in arrays], TinyJit(lambda *inputs: model(*inputs).realize())

        def run() -> None:
            last[0] = step(*tensors)
            Device["CL"].synchronize()

        return run, lambda: last[0].numpy()

    return case


def pyopencl(
    prepare: Callable[[Any, Any], Callable[[Any], Any]],
    reference: Callable[[np.ndarray], Any],
    make: Callable[[], np.ndarray],
) -> Case:
    """`prepare` takes pyopencl and the context, and gives the call on a device array."""

    def case(native: bool) -> tuple[Callable[[], object], Callable[[], Any]]:
        data, last = make(), list[Any]([None])
        if native:
            return lambda: last.__setitem__(0, reference(data)), lambda: last[0]
        import pyopencl as cl
        import pyopencl.algorithm
        import pyopencl.array
        import pyopencl.clmath
        import pyopencl.tools

        context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
        queue = cl.CommandQueue(context)
        array = cl.array.to_device(queue, data, cl.tools.MemoryPool(cl.tools.ImmediateAllocator(queue)))
        calls: list[Callable[[Any], Any]] = []

        def run() -> None:
            if not calls:
                calls.append(prepare(cl, context))
            last[0] = calls[0](array)
            queue.finish()

        return run, lambda: last[0].get()

    return case
