#!/usr/bin/env python3
"""Times the kernels in kernels/ on Lanewise and on other OpenCL drivers for the CPU, in one harness.

Each driver has its own worker process and they take turns. A kernel counts only if it matches its numpy reference,
before and after it is timed. A ratio is the fastest peer's time over ours, so above 1 Lanewise wins.
  run    enqueue to clFinish by the host's clock, median of the rounds
  cold   clBuildProgram and the first launch, with no kernel cache (start-up, paid once a process, is listed apart)
  limit  the memory bandwidth at the kernel's size or the FMA peak, whichever bounds it, and our share of that
One wrong or missing result makes both means 0. Run `cargo build --release` and bench/setup.sh first.
"""

from __future__ import annotations

import argparse
import os
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
import zlib
from dataclasses import dataclass, field
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its idle threads spin, on the cores that are being timed

import cases
import limits
import numpy as np
from workload import POISON, Launch, Local, Output, Scratch

BENCH = Path(__file__).resolve().parent

INSTALLED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "lanewise")
PEERS = {  # newest PoCL first
    "pocl-7": INSTALLED / "pocl/etc/OpenCL/vendors/pocl.icd",
    "pocl-debian": Path("/etc/OpenCL/vendors/pocl.icd"),
    "intel": INSTALLED / "intel/etc/OpenCL/vendors/intel-ocl-cpu.icd",
}
GUARD_BYTES = 256  # after each output, to catch stores by lanes that should be off
SAMPLE_SECONDS = 0.02  # a sample repeats the launches for at least this long
HOPELESS = 3  # a peer this many times slower than the fastest is not sampled again


class Session:
    """The worker's side: one OpenCL device with one case loaded. Each public method answers one request."""

    def start(self) -> tuple[str, float]:
        import pyopencl

        self.cl = pyopencl
        began = time.perf_counter()
        device = self.cl.get_platforms()[0].get_devices()[0]
        self.context = self.cl.Context([device])
        self.queue = self.cl.CommandQueue(self.context)
        self._build(
            "__kernel void first(__global int *p) { *p = abs(*p); }", [Launch("first", (1,), None, [Scratch(4)])]
        )
        return f"{device.name}, driver {device.driver_version}", time.perf_counter() - began

    def load(self, source: str, launches: Path) -> float:
        """Build a case, run it once and check it. Returns the cold time."""
        cold = self._build(source, pickle.loads(launches.read_bytes()))
        self._check()
        return cold

    def sample(self) -> float:
        first = self._run()  # warms caches and wakes threads; it counts only when it is too slow to repeat
        if first > 5 * SAMPLE_SECONDS:
            return first
        times = [self._run()]
        while sum(times) < SAMPLE_SECONDS:
            times.append(self._run())
        return statistics.median(times)

    def recheck(self) -> None:
        for output, buffer in self.outputs:
            self.cl.enqueue_copy(self.queue, buffer, self._poison(output.expected.nbytes))
        self._run()
        self._check()

    @staticmethod
    def _poison(size: int) -> np.ndarray:
        return np.full(size + GUARD_BYTES, POISON, np.uint8)

    def _bind(self, arg: Any) -> Any:
        flags = self.cl.mem_flags
        match arg:
            case Local():
                return self.cl.LocalMemory(arg.size)
            case Output() | Scratch():
                size = arg.size if isinstance(arg, Scratch) else arg.expected.nbytes
                return self.cl.Buffer(self.context, flags.READ_WRITE | flags.COPY_HOST_PTR, hostbuf=self._poison(size))
            case np.ndarray():
                return self.cl.Buffer(self.context, flags.READ_ONLY | flags.COPY_HOST_PTR, hostbuf=arg)
        return arg

    def _build(self, source: str, launches: list[Launch]) -> float:
        args = {id(arg): arg for launch in launches for arg in launch.args}
        self.bound = {key: self._bind(arg) for key, arg in args.items()}
        self.outputs = [(arg, self.bound[key]) for key, arg in args.items() if isinstance(arg, Output)]
        began = time.perf_counter()
        program = self.cl.Program(self.context, f"{source}\n// {uuid.uuid4()}\n").build("-cl-std=CL1.2")
        self.kernels = [(self.cl.Kernel(program, launch.kernel), launch) for launch in launches]
        for kernel, launch in self.kernels:
            for index, arg in enumerate(launch.args):
                kernel.set_arg(index, self.bound[id(arg)])
        self._run()
        return time.perf_counter() - began

    def _run(self) -> float:
        began = time.perf_counter()
        for kernel, launch in self.kernels:
            self.cl.enqueue_nd_range_kernel(self.queue, kernel, launch.global_size, launch.local_size)
        self.queue.finish()
        return time.perf_counter() - began

    def _check(self) -> None:
        for output, buffer in self.outputs:
            raw = np.empty(output.expected.nbytes + GUARD_BYTES, np.uint8)
            self.cl.enqueue_copy(self.queue, raw, buffer)
            if fault := output.fault(raw):
                raise Failure(fault)


class Failure(Exception):
    """A driver gave a wrong result or an error, crashed or hung."""


def serve(connection: Connection) -> None:
    session = Session()
    while True:
        try:
            method, args = connection.recv()
        except EOFError:
            return
        try:
            connection.send((True, getattr(session, method)(*args)))
        except Exception as error:
            connection.send((False, " ".join(str(error).split())[:300] or repr(error)))


@dataclass(eq=False)
class Driver:
    """The scoreboard's side of a worker. A worker that dies or hangs is replaced for the next case."""

    name: str
    env: dict[str, str]
    args: argparse.Namespace
    process: subprocess.Popen[bytes] | None = None

    def start(self) -> tuple[str, float]:
        cache = tempfile.mkdtemp(dir=self.args.scratch)
        uncached = {"XDG_CACHE_HOME": cache, "TMPDIR": cache, "POCL_CACHE_DIR": cache, "PYOPENCL_NO_CACHE": "1"}
        self.connection, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-W", "ignore", __file__, "--worker", str(theirs.fileno())],
                env=self.env | uncached,
                pass_fds=[theirs.fileno()],
                stderr=None if self.args.verbose else subprocess.DEVNULL,
            )
        try:
            return self.ask("start")
        except Failure:
            self.stop()
            raise

    def stop(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
            self.connection.close()
            self.process = None

    def ask(self, method: str, *args: object) -> Any:
        if not self.process:
            self.start()
        try:
            self.connection.send((method, args))
            if not self.connection.poll(self.args.timeout):
                self.stop()
                raise Failure(f"no answer in {self.args.timeout:g} s")
            ok, answer = self.connection.recv()
        except (EOFError, OSError):
            self.stop()
            raise Failure("the driver crashed") from None
        if not ok:
            raise Failure(answer)
        return answer


@dataclass
class Timing:
    cold: float
    samples: list[float] = field(default_factory=list)

    @property
    def run(self) -> float:
        return statistics.median(self.samples)


def peer_env(icd: Path) -> dict[str, str]:
    env = os.environ | {"OCL_ICD_VENDORS": str(icd.resolve())}
    prefix = next((folder for folder in icd.resolve().parents if (folder / "conda-meta").is_dir()), None)
    if prefix:  # it needs its own libstdc++, and numpy would load the system's older one first
        env["LD_LIBRARY_PATH"] = str(prefix / "lib")
    return env


Timings = tuple[dict[Driver, Timing], dict[Driver, str]]


def measure(source: str, work: list[Launch], subject: Driver, peers: list[Driver], args: argparse.Namespace) -> Timings:
    """The timings of the drivers that get a case right, and the faults of the others."""
    launches = args.scratch / "launches.pickle"
    launches.write_bytes(pickle.dumps(work, protocol=5))
    timings: dict[Driver, Timing] = {}
    faults: dict[Driver, str] = {}

    def ask(driver: Driver, method: str, *request: object) -> Any:
        time.sleep(0.002)  # the last driver's threads stop spinning
        try:
            return driver.ask(method, *request)
        except Failure as failure:
            faults[driver] = str(failure)
            timings.pop(driver, None)

    for driver in subject, *peers:
        if (cold := ask(driver, "load", source, launches)) is not None:
            timings[driver] = Timing(cold)
    for turn in range(args.rounds):
        fastest = min((min(timings[peer].samples) for peer in peers if peer in timings and turn), default=0)
        for driver, timing in list(timings.items()):
            if driver is subject or turn < 2 or min(timing.samples) < HOPELESS * fastest:
                timing.samples.append(ask(driver, "sample"))
    if subject in timings:
        ask(subject, "recheck")
    return timings, faults


def plot(ratios: dict[str, float], path: Path) -> None:
    from matplotlib import pyplot

    names = sorted(ratios, key=ratios.__getitem__)
    figure, axes = pyplot.subplots(figsize=(7, 0.27 * len(names) + 1), layout="constrained")
    bars = axes.barh(
        names,
        [ratios[name] - 1 for name in names],
        left=1,
        color=["C0" if ratios[name] >= 1 else "C3" for name in names],
    )
    axes.bar_label(bars, [f" {ratios[name]:.2f} " for name in names])
    axes.set(xscale="log", xlabel="the fastest peer's time over Lanewise's")
    ticks = [2.0**power for power in range(-6, 7)]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_xlim(min(1, *ratios.values()) / 1.6, max(1, *ratios.values()) * 1.6)
    figure.savefig(path, dpi=90)


def compare(names: list[str], subject: Driver, peers: list[Driver], args: argparse.Namespace) -> bool:
    def best_time(source: str, work: list[Launch]) -> float:
        return min(min(timing.samples) for timing in measure(source, work, subject, peers[-1:], args)[0].values())

    drivers = [subject, *peers]
    for driver in drivers:
        description, seconds = driver.start()
        print(f"{driver.name}: {description}; start-up {seconds * 1e3:.0f} ms")
    machine, empty = limits.Machine(best_time), measure(*limits.EMPTY, subject, peers, args)[0]
    print("empty launch, µs:", ", ".join(f"{driver.name} {timing.run * 1e6:.1f}" for driver, timing in empty.items()))
    print(
        f"\n| kernel | {' | '.join(f'{driver.name}, ms' for driver in drivers)} | ratio | cold, ms | ratio | limit | share |"
    )
    print("|---" + "|--:" * (len(drivers) + 5) + "|")
    ratios: dict[str, dict[str, float]] = {"run": {}, "cold": {}}
    for name in names:
        work = getattr(cases, name)(np.random.default_rng([args.seed, zlib.crc32(name.encode())]), False)
        timings, faults = measure((BENCH / "kernels" / f"{name}.cl").read_text(), work, subject, peers, args)
        if subject not in timings or len(timings) == 1:
            print(f"{name}:", *(f"{driver.name}: {fault}" for driver, fault in faults.items()))
            return False
        for kind, of_kernel in ratios.items():
            of_kernel[name] = min(getattr(timings[peer], kind) for peer in peers if peer in timings) / getattr(
                timings[subject], kind
            )
        times, (limit, least) = (
            (f"{timings[x].run * 1e3:.2f}" if x in timings else "wrong" for x in drivers),
            machine.bound(name, work),
        )
        cold = f"{timings[subject].cold * 1e3:.0f} | {ratios['cold'][name]:.1f}"
        print(
            f"| {name} | {' | '.join(times)} | {ratios['run'][name]:.2f} | {cold} | {limit} | {least / timings[subject].run:.0%} |"
        )
    means, worst = (
        [statistics.geometric_mean(x.values()) for x in ratios.values()],
        min(names, key=ratios["run"].__getitem__),
    )
    print(f"\ngeometric mean {means[0]:.2f}, worst {ratios['run'][worst]:.2f} ({worst}), cold {means[1]:.2f}")
    if args.plot:
        plot(ratios["run"], args.plot)
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "kernels", nargs="*", default=sorted(path.stem for path in BENCH.glob("kernels/*.cl")), help="default: all"
    )
    parser.add_argument(
        "--peer-icd", type=Path, action="append", metavar="PATH", help="an .icd file or driver library; repeatable"
    )
    parser.add_argument("--plot", type=Path, metavar="FILE", help="draw the ratios")
    parser.add_argument("--rounds", type=int, default=5, help="samples of each driver")
    parser.add_argument("--seed", type=int, default=1, help="of the input data")
    parser.add_argument("--timeout", type=float, default=60, metavar="SECONDS", help="for one request to a driver")
    parser.add_argument("-v", "--verbose", action="store_true", help="show what the drivers print")
    args = parser.parse_args()
    icds = {path.stem: path for path in args.peer_icd} if args.peer_icd else PEERS
    own = BENCH.parent / "target/release/liblanewise_opencl.so"
    # A missing peer would lower the bar unnoticed.
    if missing := [str(path) for path in [own, *icds.values()] if not path.exists()]:
        sys.exit(f"missing: {', '.join(missing)}. Run `cargo build --release` and bench/setup.sh")
    subject = Driver("lanewise", os.environ | {"OCL_ICD_VENDORS": str(own), "LANEWISE_DEVICE": "cpu"}, args)
    peers = [Driver(name, peer_env(path), args) for name, path in icds.items()]
    with tempfile.TemporaryDirectory() as scratch:
        args.scratch = Path(scratch)
        try:
            sys.exit(not compare(args.kernels, subject, peers, args))
        finally:
            for driver in subject, *peers:
                driver.stop()


if __name__ == "__main__":
    if sys.argv[1:2] == ["--worker"]:
        serve(Connection(int(sys.argv[2])))
    else:
        main()
