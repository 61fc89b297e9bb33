"""Writes the files that darktable reads, a raw photograph and its history of edits, and reads what it exports."""

import ctypes
import struct
import sysconfig
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

PLUGINS = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH"), "darktable/plugins")


# Each module describes its parameters in these, as darktable 4.2's src/common/introspection.h lays them out.
class Field(ctypes.Structure):
    _fields_ = [("type", ctypes.c_int), ("type_name", ctypes.c_char_p), ("name", ctypes.c_char_p),
                ("labels", ctypes.c_char_p * 2), ("size", ctypes.c_size_t), ("offset", ctypes.c_size_t),
                ("module", ctypes.c_void_p), ("details", ctypes.c_ubyte * 24)]


class Parameters(ctypes.Structure):
    _fields_ = [("api_version", ctypes.c_int), ("version", ctypes.c_int), ("type_name", ctypes.c_char_p),
                ("size", ctypes.c_size_t)]


END, FLOAT, INT, UNSIGNED, BOOL, ARRAY, ENUM = 0, 2, 10, 11, 14, 15, 16
DEFAULT_OFFSETS = {FLOAT: 8, INT: 8, UNSIGNED: 8, BOOL: 0, ENUM: 16}


def module_parameters(module: str, changes: dict[str, Any]) -> tuple[int, bytes]:
    """The version and bytes of a module's defaults, with some changed to a number or a list of numbers."""
    plugin = ctypes.CDLL(str(PLUGINS / f"lib{module}.so"))
    plugin.get_introspection.restype = ctypes.POINTER(Parameters)
    plugin.get_introspection_linear.restype = ctypes.POINTER(Field)
    parameters = plugin.get_introspection().contents
    data = bytearray(parameters.size)
    offsets = {}
    for field in plugin.get_introspection_linear():
        if field.type == END:
            break
        offsets[field.name.decode()] = field.offset
        if field.type in DEFAULT_OFFSETS:
            data[field.offset : field.offset + 4] = bytes(field.details)[DEFAULT_OFFSETS[field.type] :][:4]
        elif field.type == ARRAY:  # It follows its first element.
            (count,) = struct.unpack_from("N", field.details)
            data[field.offset : field.offset + field.size] = data[field.offset :][: field.size // count] * count
    for name, change in changes.items():
        for index, value in enumerate(change if isinstance(change, list) else [change]):
            struct.pack_into("f" if isinstance(value, float) else "i", data, offsets[name] + 4 * index, value)
    return parameters.version, bytes(data)


def write_history(picture: Path, edits: dict[str, dict[str, Any]]) -> None:
    """A sidecar that switches on these modules, and no preset."""
    items = ""
    for number, (module, changes) in enumerate(edits.items()):
        version, data = module_parameters(module, changes)
        items += (f'<rdf:li darktable:num="{number}" darktable:operation="{module}" darktable:enabled="1" '
                  f'darktable:modversion="{version}" darktable:params="{data.hex()}" darktable:multi_priority="0"/>')
    Path(f"{picture}.xmp").write_text(f"""<?xml version="1.0" encoding="UTF-8"?>
        <x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
          <rdf:Description rdf:about="" xmlns:darktable="http://darktable.sf.net/" darktable:xmp_version="5"
              darktable:auto_presets_applied="1" darktable:history_end="{len(edits)}" darktable:iop_order_version="2">
            <darktable:history><rdf:Seq>{items}</rdf:Seq></darktable:history>
          </rdf:Description>
        </rdf:RDF></x:xmpmeta>""")


def write_dng(path: Path, picture: npt.NDArray[np.float64], filters: list[str]) -> None:
    """What a sensor with this pattern of R, G and B filters would record of a linear sRGB picture."""
    height, width, _ = picture.shape
    pattern = np.array([["RGB".index(colour) for colour in row] for row in filters])
    y, x = np.indices((height, width))
    samples = (picture[y, x, pattern[y % len(pattern), x % len(pattern)]].clip(0, 1) * 65535).astype("<u2")
    xyz_to_srgb = [3241, -1537, -499, -969, 1876, 42, 56, -204, 1057]
    byte, text, short, long, ratio, signed_ratio = 1, 2, 3, 4, 5, 10
    tags: dict[int, tuple[int, Any]] = {  # The numbers are those of TIFF 6, TIFF/EP and DNG 1.4.
        254: (long, [0]), 256: (long, [width]), 257: (long, [height]), 258: (short, [16]), 259: (short, [1]),
        262: (short, [32803]), 271: (text, b"Test\0"), 272: (text, b"Test\0"), 273: (long, [8]), 277: (short, [1]),
        278: (long, [height]), 279: (long, [samples.nbytes]), 33421: (short, pattern.shape),
        33422: (byte, pattern.ravel()), 50706: (byte, [1, 4, 0, 0]), 50708: (text, b"Test\0"), 50717: (long, [65535]),
        50721: (signed_ratio, [(value, 1000) for value in xyz_to_srgb]), 50728: (ratio, [(1, 1)] * 3),
        50778: (short, [21]),
    }
    body, directory = samples.tobytes(), struct.pack("<H", len(tags))
    for tag, (kind, values) in tags.items():
        data = np.array(list(values), {byte: "u1", text: "u1", short: "<u2"}.get(kind, "<i4")).tobytes()
        directory += struct.pack("<HHI4s", tag, kind, len(values),
                                 data if len(data) <= 4 else struct.pack("<I", 8 + len(body)))
        body += data + bytes(len(data) % 2)
    path.write_bytes(b"II*\0" + struct.pack("<I", 8 + len(body)) + body + directory + bytes(4))


def read_pfm(path: Path) -> npt.NDArray[np.float32]:
    _, size, _, pixels = path.read_bytes().split(b"\n", 3)
    width, height = map(int, size.split())
    return np.frombuffer(pixels, "<f4").reshape(height, width, 3)
