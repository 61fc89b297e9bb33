"""FFmpeg's OpenCL filters, each against the same filter on the CPU. FFmpeg has no fallback: it runs them or fails."""

import os
import subprocess

import numpy as np
import pytest
from support.pictures import EXACT, psnr

pytestmark = pytest.mark.usefixtures("kernels_run")

SOURCE = "testsrc2=s=96x64:d=0.08"
OPENCL = "-init_hw_device opencl=g:0.0 -filter_hw_device g".split()
VA_API = "-init_hw_device vaapi=va:/dev/dri/renderD128 -init_hw_device opencl=g@va -filter_hw_device va".split()
HDR = "setparams=color_primaries=bt2020:color_trc=smpte2084:colorspace=bt2020nc"
TONE_MAP = "tonemap_opencl=tonemap=hable:t=bt709:m=bt709:p=bt709:format=nv12"


def frames(graph, devices=(), environment=None):
    command = ["ffmpeg", "-v", "error", *devices, "-filter_complex", graph, "-f", "rawvideo", "-"]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True, env=environment).stdout
    assert output
    return np.frombuffer(output, "u1")


def on_gpu(format, filter):
    return frames(f"{SOURCE},format={format},hwupload,{filter},hwdownload,format={format}", OPENCL)


def on_cpu(format, filter):
    return frames(f"{SOURCE},format={format},{filter},format={format}")


BLUR = "0 1 0 1 4 1 0 1 0:" * 3 + "0 0 0 0 1 0 0 0 0:.125:.125:.125"

# Options, and the least PSNR. Where FFmpeg's OpenCL and CPU filters do not agree exactly, the bound is just under
# what Intel's driver reaches.
FILTERS = {
    "transpose": ("=clock", EXACT),
    "erosion": ("", EXACT),
    "dilation": ("", EXACT),
    "convolution": (f"='{BLUR}'", 48.5),
    "avgblur": ("=3", 36),
    "boxblur": ("=2:1", 41.5),
    "unsharp": ("", 42.5),
    "sobel": ("", 21.4),
    "prewitt": ("", 22.1),
    "roberts": ("", 33),
    "nlmeans": ("=s=4:p=3:r=5", 31.2),
}


@pytest.mark.parametrize("name", FILTERS)
def test_filter(name):
    options, decibels = FILTERS[name]
    assert psnr(on_gpu("yuv420p", f"{name}_opencl{options}"), on_cpu("yuv420p", name + options)) >= decibels


def test_pad():
    assert psnr(on_gpu("rgba", "pad_opencl=128:80:8:4:black"), on_cpu("rgba", "pad=128:80:8:4:black")) == EXACT


def test_colorkey():
    expected = on_cpu("rgba", "null").reshape(-1, 4).copy()
    expected[:, 3] = 255 * (np.linalg.norm(expected[:, :3] / 255 - [1, 0, 0], axis=1) > 0.3)
    assert 0 < expected[:, 3].mean() < 255
    assert psnr(on_gpu("rgba", "colorkey_opencl=red:0.3"), expected.ravel()) == EXACT


@pytest.mark.parametrize(
    "name, options, size", [("overlay", "=16:8", "32x32"), ("xfade", "=transition=wipeleft:duration=0.08", "96x64")]
)
def test_filter_of_two_inputs(name, options, size):
    def graph(upload, filter):
        return f"{SOURCE},format=yuv444p{upload}[a];smptebars=s={size}:d=0.08,format=yuv444p{upload}[b];[a][b]{filter}"

    gpu = frames(graph(",hwupload", f"{name}_opencl{options},hwdownload,format=yuv444p"), OPENCL)
    cpu = frames(graph("", f"{name}{options}{':format=yuv444' if name == 'overlay' else ''},format=yuv444p"))
    assert psnr(gpu, cpu) == EXACT


def test_remap():
    def graph(upload, filter):
        x, y = (f"nullsrc=s=96x64:d=0.08,format=gray16,geq={formula}{upload}" for formula in ("95-X", "Y"))
        return f"{SOURCE},format=rgba{upload}[a];{x}[x];{y}[y];[a][x][y]{filter},format=rgba"

    gpu = frames(graph(",hwupload", "remap_opencl=interp=near,hwdownload"), OPENCL)
    assert psnr(gpu, frames(graph("", "remap"))) == EXACT


def test_deshake():
    still = "smptebars=s=96x64:d=0.2,format=yuv420p"
    gpu = frames(f"{still},hwupload,deshake_opencl,hwdownload,format=yuv420p", OPENCL)
    # Even a still picture is resampled. Intel's driver reaches the same figure.
    assert psnr(gpu, frames(still)) == pytest.approx(16.85, abs=0.01)


def test_programs(tmp_path):
    source = tmp_path / "programs.cl"
    source.write_text("""
        #define AT (int2)(get_global_id(0), get_global_id(1))
        kernel void ramp(write_only image2d_t out, uint frame) { write_imagef(out, AT, (AT.x + frame) / 255.0f); }
        kernel void invert(write_only image2d_t out, uint frame, read_only image2d_t in) {
          write_imagef(out, AT, 1 - read_imagef(in, AT));
        }""")
    graph = f"openclsrc={source}:kernel=ramp:s=96x64:format=gray,program_opencl={source}:invert,trim=end_frame=2"
    pixels = frames(f"{graph},hwdownload,format=gray", OPENCL).reshape(2, 64, 96)
    assert np.all(pixels == 255 - np.arange(96) - np.arange(2).reshape(2, 1, 1))


def test_tone_mapping_between_va_api_surfaces_needs_no_copy(build_dir):
    environment = dict(os.environ, LIBVA_DRIVER_NAME="test", LIBVA_DRIVERS_PATH=str(build_dir / "utests"))
    # One frame: later ones depend on the order of work-groups, through the filter's running peak.
    start, end = f"{SOURCE},trim=end_frame=1,format=p010,{HDR},hwupload", "hwdownload,format=nv12"
    mapped = f"hwmap=derive_device=opencl,{TONE_MAP},hwmap=derive_device=vaapi:reverse=1,format=vaapi"
    copied = frames(f"{start},{TONE_MAP},{end}", OPENCL)
    assert copied.std() > 20
    assert psnr(frames(f"{start},{mapped},{end}", VA_API, environment), copied) == EXACT
