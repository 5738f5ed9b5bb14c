"""The library calls that clients.py times."""

import numpy as np
from calls import opencv, picture, pyopencl, tinygrad

grey, rgb, rgba = (lambda: picture(1)), (lambda: picture(3)), (lambda: picture(4))
other_rgba, floats = (lambda: picture(4, seed=1)), (lambda: picture(1, np.float32))
other_rgb, other_floats = (lambda: picture(3, seed=1)), (lambda: picture(1, np.float32, seed=1))
TILT = np.array([[0.9, 0.1, 20], [-0.05, 1.0, 30], [1e-5, 4e-5, 1]])
TURN = np.array([[0.96, 0.26, -90], [-0.26, 0.96, 260]])


def softmax(x: np.ndarray) -> np.ndarray:
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def gelu(x: np.ndarray) -> np.ndarray:
    return 0.5 * x * (1 + np.tanh(0.7978846 * (x + 0.044715 * x * x * x)))


def convolve(x: np.ndarray, w: np.ndarray) -> np.ndarray:
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3), (2, 3))
    return np.maximum(np.einsum("nchwij,ocij->nohw", windows, w, optimize=True), 0)


# The compiler was profiled on these.
TUNED = {
    "opencv/grey": opencv(lambda cv, a, out: cv.cvtColor(a, cv.COLOR_BGR2GRAY, out), rgb),
    "opencv/nv21": opencv(
        lambda cv, a, out: cv.cvtColor(a, cv.COLOR_YUV2RGBA_NV21, out), lambda: picture(1, size=(1620, 1920))
    ),
    "opencv/absdiff": opencv(lambda cv, a, b, out: cv.absdiff(a, b, out), rgba, other_rgba),
    "opencv/add_weighted": opencv(lambda cv, a, b, out: cv.addWeighted(a, 0.3, b, 0.7, 2, out), rgba, other_rgba),
    "opencv/gaussian": opencv(lambda cv, a, out: cv.GaussianBlur(a, (7, 7), 1.5, out), rgba),
    "opencv/median": opencv(lambda cv, a, out: cv.medianBlur(a, 3, out), grey),
    "opencv/erode": opencv(lambda cv, a, out: cv.erode(a, np.ones((5, 5), np.uint8), out), grey),
    "opencv/sobel": opencv(lambda cv, a, out: cv.Sobel(a, cv.CV_32F, 1, 0, out), floats),
    "opencv/resize": opencv(lambda cv, a, out: cv.resize(a, (1280, 720), out), rgb),
    "opencv/warp_affine": opencv(lambda cv, a, out: cv.warpAffine(a, TURN, (1920, 1080), out), rgba),
    "opencv/pyr_down": opencv(lambda cv, a, out: cv.pyrDown(a, out), rgba),
    "opencv/equalize": opencv(lambda cv, a, out: cv.equalizeHist(a, out), grey),
    "opencv/integral": opencv(lambda cv, a, out: cv.integral(a, out), grey),
    "opencv/transpose": opencv(lambda cv, a, out: cv.transpose(a, out), floats),
    "opencv/sum": opencv(lambda cv, a, out: cv.sumElems(a), rgba),
    "opencv/bilateral": opencv(lambda cv, a, out: cv.bilateralFilter(a, 7, 30, 3, out), grey),
    "tinygrad/matmul": tinygrad(lambda a, b: a @ b, np.matmul, (768, 768), (768, 768)),
    "tinygrad/conv": tinygrad(lambda x, w: x.conv2d(w).relu(), convolve, (4, 32, 66, 66), (64, 32, 3, 3)),
    "tinygrad/softmax": tinygrad(lambda x: x.softmax(), softmax, (4096, 1024)),
    "pyopencl/dot": pyopencl(
        lambda cl, _: lambda a: cl.array.dot(a, a), lambda a: a @ a, lambda: np.linspace(0, 1, 1 << 22)
    ),
    "pyopencl/cumsum": pyopencl(lambda cl, _: cl.array.cumsum, np.cumsum, lambda: np.arange(1 << 22) % 7),
    "pyopencl/sin": pyopencl(
        lambda cl, _: cl.clmath.sin, np.sin, lambda: np.linspace(0, 99, 1 << 22, dtype=np.float32)
    ),
}

# It never was on these. Once one guides a change, it moves up and a new one takes its place.
UNTUNED = {
    "opencv/xor": opencv(lambda cv, a, b, out: cv.bitwise_xor(a, b, out), rgb, other_rgb),
    "opencv/scharr": opencv(lambda cv, a, out: cv.Scharr(a, cv.CV_16S, 0, 1, out), grey),
    "opencv/open": opencv(lambda cv, a, out: cv.morphologyEx(a, cv.MORPH_OPEN, np.ones((3, 3), np.uint8), out), rgb),
    "opencv/cubic": opencv(lambda cv, a, out: cv.resize(a, (2560, 1440), out, interpolation=cv.INTER_CUBIC), grey),
    "opencv/perspective": opencv(lambda cv, a, out: cv.warpPerspective(a, TILT, (1920, 1080), out), grey),
    "opencv/i420": opencv(lambda cv, a, out: cv.cvtColor(a, cv.COLOR_BGR2YUV_I420, out), rgb),
    "opencv/log": opencv(lambda cv, a, out: cv.log(a, out), floats),
    "opencv/phase": opencv(lambda cv, a, b, out: cv.phase(a, b, out), floats, other_floats),
    "opencv/harris": opencv(lambda cv, a, out: cv.cornerHarris(a, 2, 3, 0.04, out), grey),
    "tinygrad/gelu": tinygrad(lambda x: x.gelu(), gelu, (2048, 2048)),
    "tinygrad/attention": tinygrad(
        lambda q, k, v: (q @ k.T).softmax() @ v,
        lambda q, k, v: softmax(q @ k.T) @ v,
        (1024, 64),
        (1024, 64),
        (1024, 64),
    ),
    "pyopencl/polynomial": pyopencl(
        lambda _cl, _: lambda a: a * a + 3 * a,
        lambda a: a * a + 3 * a,
        lambda: np.linspace(0, 9, 1 << 22, dtype=np.float32),
    ),
}
