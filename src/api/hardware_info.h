// What clGetDeviceInfo says of the chip: cl_khr_device_uuid, cl_khr_pci_bus_info and cl_intel_device_attribute_query.
#pragma once

#include <CL/cl.h>

#include "src/api/info.h"

namespace cruller::runtime {
class Device;
}

namespace cruller::api {

// False if the query is none of theirs.
bool hardware_device_info(const runtime::Device& device, cl_device_info name, const InfoReply& reply);

}  // namespace cruller::api
