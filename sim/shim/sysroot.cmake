# What libdrm's drmGetDevices2(), Mesa and Intel's driver read of /dev and /sys.
set(root ${CRULLER_PRIVATE_BUILD_DIR}/sysroot)
set(slot 0000:00:02.0)
set(pci devices/pci0000:00/${slot})

function(sysroot_file path text)
  file(WRITE ${root}/${path} "${text}\n")
endfunction()

file(REMOVE_RECURSE ${root})
file(WRITE ${root}/dev/dri/renderD128 "")

sysroot_file(sys/${pci}/vendor 0x8086)
sysroot_file(sys/${pci}/device "")
sysroot_file(sys/${pci}/subsystem_vendor 0x8086)
sysroot_file(sys/${pci}/subsystem_device 0x0000)
sysroot_file(sys/${pci}/revision 0x09)
sysroot_file(sys/${pci}/class 0x030000)
sysroot_file(sys/${pci}/uevent "DRIVER=i915\nPCI_CLASS=30000\nPCI_SLOT_NAME=${slot}")
sysroot_file(sys/bus/pci/drivers/i915/uevent "")

sysroot_file(sys/${pci}/drm/card0/gt_min_freq_mhz 350)
sysroot_file(sys/${pci}/drm/card0/gt_max_freq_mhz 1150)
sysroot_file(sys/${pci}/drm/card0/gt_RP0_freq_mhz 1150)
sysroot_file(sys/${pci}/drm/renderD128/dev 226:128)
sysroot_file(sys/${pci}/drm/renderD128/uevent "MAJOR=226\nMINOR=128\nDEVNAME=dri/renderD128\nDEVTYPE=drm_minor")

# These only put a name in a listing. paths.cpp says where each leads.
foreach(link dev/dri/by-path/pci-${slot}-render sys/bus/pci/devices/${slot} sys/class/drm/card0 sys/class/drm/renderD128)
  sysroot_file(${link} "")
endforeach()
