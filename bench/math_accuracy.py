#!/usr/bin/env python3
"""The worst error of each one-argument `float` function over all 2^32 inputs, through the OpenCL driver.

The reference is the same function in `double`, on the device, which the tests compare with libm. A wrong NaN, infinity
or sign of zero counts as an infinite error. Exits 1 if a function is beyond its bound in OpenCL 1.2.
"""

from __future__ import annotations

import argparse
import importlib
import os
import sys
from pathlib import Path

import numpy as np

BOUNDS = {
    2: "cbrt log1p rsqrt",
    3: "exp exp10 exp2 expm1 log log10 log2 sqrt",
    4: "acos acosh asin asinh cos cosh cospi sin sinh sinpi",
    5: "acospi asinpi atan atanh atanpi tan tanh",
    6: "tanpi",
    16: "erf erfc lgamma tgamma",
}
ITEMS = 1 << 16
SOURCE = """
kernel void sweep(global float *worst, global float *where, uint stride) {
    float most = 0, at = 0;
    for (uint high = 0; high < 1 << 16; high += stride) {
        float x = as_float(high << 16 | (uint)get_global_id(0)), got = F(x);
        double right = F((double)x), least = IS_LGAMMA && x < 0 ? 16 : FLT_MIN;
        double binade = as_double(as_long(fmax(fabs(right), least)) & 0x7ff0000000000000);
        float error = (float)(fabs(got - right) / binade) * 0x1p23f;
        int is_special = !isfinite(got) | !isfinite(right) | (got == 0 & right == 0);
        int is_same = as_int(got) == as_int((float)right) | (isnan(got) & isnan(right));
        error = is_special ? (is_same ? 0 : INFINITY) : error;
        at = error > most ? x : at;
        most = fmax(error, most);
    }
    worst[get_global_id(0)] = most;
    where[get_global_id(0)] = at;
}
"""


def main() -> None:
    bounds = {name: bound for bound, names in BOUNDS.items() for name in names.split()}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=sorted(bounds), metavar="FUNCTION")
    parser.add_argument("--driver", type=Path, default=Path("target/release/liblanewise_opencl.so"))
    parser.add_argument("--stride", type=int, default=1, help="try only every Nth block of 65,536 inputs")
    args = parser.parse_args()
    os.environ |= {"OCL_ICD_VENDORS": str(args.driver.resolve()), "PYOPENCL_NO_CACHE": "1"}
    cl = importlib.import_module("pyopencl")
    context = cl.Context(cl.get_platforms()[0].get_devices())
    queue, failed = cl.CommandQueue(context), False
    for name in args.names:
        program = cl.Program(context, SOURCE).build(f"-w -DF={name} -DIS_LGAMMA={int(name == 'lgamma')}")
        worst, where = results = np.zeros((2, ITEMS), np.float32)
        buffers = [cl.Buffer(context, cl.mem_flags.WRITE_ONLY, worst.nbytes) for _ in results]
        program.sweep(queue, (ITEMS,), None, *buffers, np.uint32(args.stride))
        for result, buffer in zip(results, buffers):
            cl.enqueue_copy(queue, result, buffer)
        print(
            f"{name:8}{worst.max():7.2f} of {bounds[name]:2} ULP, at {float(where[worst.argmax()]).hex()}", flush=True
        )
        failed |= bool(worst.max() > bounds[name])
    sys.exit(int(failed))


if __name__ == "__main__":
    main()
