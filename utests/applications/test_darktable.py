"""darktable develops one raw photograph for each module, with Cruller, with Intel's driver and on the CPU.

After any failure of OpenCL it would use the CPU and succeed, so its log must say where each module ran.
"""

import pytest
from support.darktable import read_pfm, write_dng, write_history
from support.pictures import psnr, scene

BAYER = ["RG", "GB"]
X_TRANS = ["GGRGGB", "GGBGGR", "BRGRBG", "GGBGGR", "GGRGGB", "RBGBRG"]
PPG, VNG4, MONOCHROME, RCD, X_TRANS_VNG, MARKESTEIJN, DUAL = 0, 2, 3, 5, 1024, 1025, 2048
BANDS = [0.0, 0.2, 0.4, 0.6, 0.8, 1.0]
CURVE = [0.0, 0.0, 0.4, 0.6, 1.0, 1.0]

# The module is the name's first word. These are the parameters that differ from its defaults.
EDITS = {
    "ashift": dict(rotation=5.0, lensshift_v=0.2, f_length=28.0),
    "atrous": dict(x=BANDS * 5, y=[0.7] * 12 + [0.1] * 18),
    "basecurve": dict(basecurve=CURVE, basecurve_nodes=3),
    "basecurve fusion": dict(basecurve=CURVE, basecurve_nodes=3, exposure_fusion=1),
    "basicadj": dict(exposure=0.3, contrast=0.2, saturation=0.2),
    "bilat laplacian": dict(detail=1.0),
    "bilat grid": dict(mode=0, sigma_r=20.0, sigma_s=8.0, detail=1.0),
    "bloom": dict(threshold=70.0),
    "blurs": dict(radius=4),
    "borders": {},
    "channelmixerrgb": dict(red=[0.9, 0.2], green=[0.0, 1.0], blue=[0.0, 0.1, 0.8], temperature=4000.0),
    "colisa": dict(contrast=0.3, saturation=0.3),
    "colorbalance": dict(saturation=1.3, contrast=1.2),
    "colorbalancergb": dict(chroma_global=0.2, saturation_global=0.2, hue_angle=20.0),
    "colorcontrast": dict(a_steepness=1.4),
    "colorcorrection": dict(hia=10.0, lob=-10.0),
    "colorize": {},
    "colorreconstruct": dict(threshold=80.0, spatial=10.0),
    "crop": dict(cx=0.1, cy=0.2, cw=0.9, ch=0.8),
    "demosaic ppg": dict(demosaicing_method=PPG, green_eq=3, median_thrs=0.1, color_smoothing=1),
    "demosaic vng4": dict(demosaicing_method=VNG4),
    "demosaic rcd": dict(demosaicing_method=RCD),
    "demosaic dual": dict(demosaicing_method=RCD | DUAL),
    "demosaic monochrome": dict(demosaicing_method=MONOCHROME),
    "demosaic x-trans vng": dict(demosaicing_method=X_TRANS_VNG),
    "demosaic x-trans markesteijn": dict(demosaicing_method=MARKESTEIJN),
    "denoiseprofile wavelets": dict(a=[0.001] * 3, x=[i / 6 for i in range(7)] * 6),
    "denoiseprofile means": dict(a=[0.001] * 3, x=[i / 6 for i in range(7)] * 6, mode=0, nbhood=2.0),
    "diffuse": dict(radius=4, first=0.5, third=0.5, anisotropy_first=2.0),
    "exposure": dict(exposure=-0.5),
    "filmicrgb": dict(reconstruct_threshold=3.0),
    "filmicrgb reconstruction": dict(white_point_source=2.0, reconstruct_threshold=-1.0, noise_level=0.0),
    "flip": dict(orientation=5),
    "graduatednd": {},
    "hazeremoval": {},
    "highlights lch": dict(mode=1, clip=0.7),
    "highlights laplacian": dict(mode=3, clip=0.7, scales=2),
    "highpass": {},
    "levels": dict(levels=[0.1, 0.4, 0.9]),
    "lowlight": dict(transition_x=BANDS),
    "lowpass gaussian": dict(radius=3.0),
    "lowpass bilateral": dict(radius=6.0, lowpass_algo=1),
    "monochrome": {},
    "negadoctor": dict(Dmin=[1.0, 0.45, 0.25]),
    "nlmeans": {},
    "profile_gamma": {},
    "relight": dict(center=0.5),
    "rgbcurve": dict(curve_nodes=CURVE, curve_num_nodes=3),
    "rgblevels": dict(levels=[0.05, 0.4, 0.9] * 3),
    "shadhi": dict(radius=5.0),
    "sharpen": dict(amount=1.5),
    "soften": {},
    "splittoning": {},
    "tonecurve": dict(tonecurve=CURVE + [0.0] * 34 + (CURVE + [0.0] * 34) * 2, tonecurve_nodes=[3] * 3),
    "velvia": {},
    "vibrance": dict(amount=80.0),
    "vignette": {},
}

# These magnify rounding: with high powers, or by choosing between directions that are nearly as good.
SENSITIVE = {"colorbalancergb", "demosaic x-trans markesteijn", "filmicrgb reconstruction"}

PLAIN = {"highlights": {}, "demosaic": dict(demosaicing_method=PPG)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("darktable")
    (folder / "raw").mkdir()
    for name, changes in (EDITS | {"demosaic plain": PLAIN["demosaic"]}).items():
        raw = folder / "raw" / f"{name}.dng"
        write_dng(raw, scene(96, 72), X_TRANS if "x-trans" in name else BAYER)
        write_history(raw, PLAIN | {name.split()[0]: changes})
    return folder


@pytest.fixture(scope="module")
def develop(folder, run):
    def export(name, *options, **variables):
        # Without the checksum's setting, darktable switches OpenCL off if its benchmark finds the CPU much faster.
        return run("darktable-cli", "raw", f"{name}/$(FILE_NAME)", "--out-ext", "pfm", "--apply-custom-presets", "0",
                   "--core", "--configdir", name, "--cachedir", name, "--library", ":memory:", "-d", "perf",
                   "--conf", "opencl=TRUE", "--conf", "opencl_checksum=OFF", *options, cwd=folder, **variables)

    return export


@pytest.fixture(scope="module")
def pictures(develop, folder, intel, count_launches):
    develop("cpu", "--disable-opencl")
    before = count_launches()
    for log in (develop("intel", **intel), develop("cruller")):
        assert "' on CPU" not in log and log.count("' on GPU") > 6 * len(EDITS)
    assert count_launches() - before > 6 * len(EDITS)
    return lambda device, name: read_pfm(folder / device / f"{name}.pfm")


def test_every_program_builds(pictures, folder):
    assert len(list(folder.glob("cruller/cached_kernels_*/*.cl.bin"))) == 36


@pytest.mark.parametrize("name", EDITS)
def test_module(name, pictures):
    picture, plain = pictures("cruller", name), pictures("cruller", "demosaic plain")
    assert picture.shape != plain.shape or psnr(picture, plain, 1) < 60, "the module did nothing"
    assert psnr(picture, pictures("cpu", name), 1) > 35  # darktable's CPU code and its kernels differ.
    assert psnr(picture, pictures("intel", name), 1) > (65 if name in SENSITIVE else 120)
