"""OpenCV's functions on a UMat, each against the same function on the CPU."""

import cv2
import numpy as np
import pytest
from support.pictures import scene

WIDTH, HEIGHT = 96, 64
COLOUR = (scene(WIDTH, HEIGHT) * 255).astype("u1")
GREY = COLOUR[..., 1].copy()
FLOAT = (GREY / 255).astype("f4")
ROTATION = cv2.getRotationMatrix2D((40, 30), 20, 1.1)
KERNEL = np.arange(25, dtype="f4").reshape(5, 5) / 300


@pytest.fixture(autouse=True)
def no_fallback(kernels_run, capfd):
    """When a kernel fails to build or run, OpenCV says so and takes the CPU, or another kernel."""
    assert cv2.ocl.useOpenCL()
    yield
    complaints = "".join(capfd.readouterr()).lower()
    assert not any(word in complaints for word in ("error", "fail")), complaints


def host(result):
    return np.asarray(result.get() if isinstance(result, cv2.UMat) else result, "f8")


# The input, the function, and the largest difference in any element.
FUNCTIONS = {
    "add_weighted": (COLOUR, lambda x: cv2.addWeighted(x, 0.3, cv2.flip(x, 1), 0.6, 5), 1),
    "bilateral": (GREY, lambda x: cv2.bilateralFilter(x, 5, 30, 3), 1),
    "box": (COLOUR, lambda x: cv2.blur(x, (7, 7)), 1),
    "clahe": (GREY, lambda x: cv2.createCLAHE(2, (4, 4)).apply(x), 1),
    "corners": (FLOAT, lambda x: cv2.cornerHarris(x, 3, 3, 0.04), 1e-6),
    "dft": (FLOAT, lambda x: cv2.dft(x, flags=cv2.DFT_COMPLEX_OUTPUT), 1e-3),
    "dilate": (COLOUR, lambda x: cv2.dilate(x, np.ones((5, 5), "u1")), 0),
    "equalize": (GREY, cv2.equalizeHist, 0),
    "erode": (GREY, lambda x: cv2.erode(x, None), 0),
    "filter": (COLOUR, lambda x: cv2.filter2D(x, -1, KERNEL), 1),
    "gaussian": (GREY, lambda x: cv2.GaussianBlur(x, (5, 5), 0), 1),
    "gaussian_wide": (FLOAT, lambda x: cv2.GaussianBlur(x, (9, 9), 2), 1e-6),
    "gemm": (FLOAT[:, :64], lambda x: cv2.gemm(x, x, 1, x, 0.5), 1e-4),
    "hsv": (COLOUR, lambda x: cv2.cvtColor(x, cv2.COLOR_RGB2HSV), 1),
    "integral": (GREY, cv2.integral, 0),
    "lab": (COLOUR, lambda x: cv2.cvtColor(x, cv2.COLOR_RGB2Lab), 1),
    "laplacian": (GREY, lambda x: cv2.Laplacian(x, cv2.CV_16S, ksize=5), 0),
    "match_template": (FLOAT, lambda x: cv2.matchTemplate(x, FLOAT[10:22, 20:32], cv2.TM_CCORR_NORMED), 1e-4),
    "median": (GREY, lambda x: cv2.medianBlur(x, 5), 0),
    "min_max": (FLOAT, lambda x: np.hstack(cv2.minMaxLoc(x)), 0),
    "nv12": (GREY[:48], lambda x: cv2.cvtColor(x, cv2.COLOR_YUV2RGB_NV12), 1),
    "pyramid": (COLOUR, lambda x: cv2.pyrUp(cv2.pyrDown(x)), 1),
    "resize_area": (COLOUR, lambda x: cv2.resize(x, (40, 30), interpolation=cv2.INTER_AREA), 1),
    "resize_linear": (COLOUR, lambda x: cv2.resize(x, (131, 77)), 1),
    "sobel": (GREY, lambda x: cv2.Sobel(x, cv2.CV_16S, 1, 0), 0),
    "sum": (COLOUR, cv2.sumElems, 0),
    "threshold": (GREY, lambda x: cv2.threshold(x, 100, 255, cv2.THRESH_TRUNC)[1], 0),
    "transpose": (COLOUR, cv2.transpose, 0),
    "warp": (FLOAT, lambda x: cv2.warpAffine(x, ROTATION, (WIDTH, HEIGHT)), 0.04),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_function(name):
    picture, function, tolerance = FUNCTIONS[name]
    np.testing.assert_allclose(host(function(cv2.UMat(picture))), host(function(picture)), rtol=0, atol=tolerance)


def test_canny():
    edges, expected = host(cv2.Canny(cv2.UMat(GREY), 40, 120)), cv2.Canny(GREY, 40, 120)
    assert np.count_nonzero(edges != expected) < np.count_nonzero(expected) / 50  # With Intel's too, a few differ.


SHIFT = (2, 1)
TEXTURE = cv2.normalize(cv2.GaussianBlur(np.random.default_rng(1).random((HEIGHT, WIDTH)), (0, 0), 2), None, 0, 255,
                        cv2.NORM_MINMAX, cv2.CV_8U)
FRAMES = TEXTURE, np.roll(TEXTURE, SHIFT, axis=(1, 0))
POINTS = np.mgrid[24:72:12, 20:44:8].reshape(2, -1).T.astype("f4", order="C")[None]

FLOWS = {
    "farneback": lambda a, b: host(cv2.calcOpticalFlowFarneback(a, b, None, 0.5, 1, 13, 3, 5, 1.1, 0))[16:-16, 16:-16],
    "inverse_search": lambda a, b: host(cv2.DISOpticalFlow_create(2).calc(a, b, None))[16:-16, 16:-16],
    "lucas_kanade": lambda a, b: host(cv2.calcOpticalFlowPyrLK(a, b, POINTS, None, maxLevel=1)[0]) - POINTS,
}


@pytest.mark.parametrize("name", FLOWS)
def test_optical_flow_finds_a_shift(name):
    assert np.abs(FLOWS[name](*map(cv2.UMat, FRAMES)) - SHIFT).max() < 0.2


def convolution(filters, size, activation, **more):
    return "convolutional", dict(filters=filters, size=size, stride=1, pad=1, activation=activation) | more


LAYERS = [
    ("net", dict(width=16, height=16, channels=3)),
    convolution(16, 3, "leaky", batch_normalize=1),
    ("maxpool", dict(size=2, stride=2)),
    convolution(16, 3, "relu", groups=16),
    convolution(16, 1, "linear"),
    ("shortcut", {"from": -3, "activation": "linear"}),
    convolution(32, 5, "logistic", stride=2),
    ("connected", dict(output=10, activation="linear")),
    ("softmax", {}),
]


@pytest.mark.parametrize("target, tolerance", [("OPENCL", 1e-5), ("OPENCL_FP16", 1e-2)])
@pytest.mark.parametrize("batch", [1, 4, 12])  # Each has its own kernel for the connected layer.
def test_neural_network(batch, target, tolerance):
    """In Darknet's format, whose weights are a header and then as many floats as the layers take."""
    layout = "".join(f"[{kind}]\n" + "".join(f"{k}={v}\n" for k, v in options.items()) for kind, options in LAYERS)
    weights = np.random.default_rng(1).normal(0, 0.2, 20000).astype("f4")
    weights[48:64] = 1  # The variances of the batch normalisation.
    header = np.array([0, 2, 0, 0, 0], "i4")
    outputs = []
    for name in ("CPU", target):
        network = cv2.dnn.readNetFromDarknet(layout.encode(), header.tobytes() + weights.tobytes())
        network.setPreferableTarget(getattr(cv2.dnn, f"DNN_TARGET_{name}"))
        network.setInput(cv2.dnn.blobFromImages([COLOUR[4 * i :] for i in range(batch)], 4 / 255, (16, 16)))
        outputs.append(network.forward())
    assert 0.15 < outputs[0].max() < 0.99
    np.testing.assert_allclose(*outputs, atol=tolerance)
