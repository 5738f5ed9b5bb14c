"""Lanewise's OpenCL driver, which pyopencl finds by itself. The same wheel installs the `lanewise` command."""

import os


def driver_path() -> str:
    """The driver's file, for a program whose OpenCL loader must be told of it."""
    folder = os.path.dirname(os.path.abspath(__file__))
    return next(os.path.join(folder, name) for name in os.listdir(folder) if "lanewise_opencl" in name)


def _announce() -> None:
    """Names the driver to Khronos' loader, which reads no folder that a wheel can write to."""
    named = [path for path in os.environ.get("OCL_ICD_FILENAMES", "").split(os.pathsep) if path]
    os.environ["OCL_ICD_FILENAMES"] = os.pathsep.join(dict.fromkeys([*named, driver_path()]))
