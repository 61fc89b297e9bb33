"""cl_khr_device_uuid, cl_khr_pci_bus_info and cl_intel_device_attribute_query."""

import struct
from pathlib import Path

from support.device_info import device_info

DEVICE_UUID, DRIVER_UUID, LUID_VALID, LUID, NODE_MASK = range(0x106A, 0x106F)
PCI_BUS_INFO = 0x410F
IP_VERSION, DEVICE_ID, SLICES, SUBSLICES, EUS, THREADS, FEATURES = range(0x4250, 0x4257)
# By PCI id: the generation; then slices, subslices of a slice, EUs of a subslice and threads of an EU.
PARTS = {0x0412: ((7, 5), 1, 2, 10, 7), 0x1912: ((9, 0), 1, 3, 8, 7), 0x3184: ((9, 0), 1, 3, 6, 6)}


def number(gpu, name):
    return struct.unpack("I", device_info(gpu.device, name))[0]


def test_identity_agrees_with_sysfs(gpu):
    (node,) = Path("/dev/dri").glob("renderD*")
    folder = Path(f"/sys/dev/char/226:{node.name.removeprefix('renderD')}/device")
    ids = [int((folder / name).read_text(), 16) for name in ("vendor", "device", "revision")]
    place = struct.unpack("4I", device_info(gpu.device, PCI_BUS_INFO))
    assert "PCI_SLOT_NAME={:04x}:{:02x}:{:02x}.{}".format(*place) in (folder / "uevent").read_text()
    assert device_info(gpu.device, DEVICE_UUID) == struct.pack("4H3B5x", *ids, *place)
    assert number(gpu, DEVICE_ID) == ids[1]


def test_the_driver_uuid_follows_the_build(gpu):
    uuid = device_info(gpu.device, DRIVER_UUID)
    assert len(uuid) == 16 and uuid.hex().startswith(gpu.device.driver_version.split("+")[1])


def test_there_is_no_luid(gpu):
    assert (number(gpu, LUID_VALID), number(gpu, NODE_MASK), device_info(gpu.device, LUID)) == (0, 0, bytes(8))


def test_attributes(gpu):
    (major, minor), *units = PARTS[number(gpu, DEVICE_ID)]
    assert number(gpu, IP_VERSION) == major << 22 | minor << 12
    assert [number(gpu, name) for name in (SLICES, SUBSLICES, EUS, THREADS)] == units
    assert device_info(gpu.device, FEATURES) == bytes(8)
