"""Adds two arrays on Lanewise's device, through pyopencl."""

import numpy as np
import pyopencl as cl
import pyopencl.array

platform = next(platform for platform in cl.get_platforms() if platform.name == "Lanewise")
queue = cl.CommandQueue(cl.Context(platform.get_devices()))
x = cl.array.to_device(queue, np.arange(4, dtype=np.float32))
total = (x + 10 * x).get()
assert list(total) == [0, 11, 22, 33]
print(queue.device.name, total)
