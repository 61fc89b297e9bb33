// The little of libva that sharing needs. The library is opened on first use, so the driver runs without it.
#pragma once

#include <CL/cl.h>

#include <cstdint>

#include "src/runtime/image.h"

namespace cruller::runtime {

class VaDisplay {
 public:
  // Throws CL_INVALID_VA_API_MEDIA_ADAPTER_INTEL.
  explicit VaDisplay(void* handle);

  bool is_on(const Device& device) const;

  // Waits for the video engine to finish with a surface.
  void synchronize(uint32_t surface) const;

  struct Plane {
    Allocation memory;
    Image::Shape shape;
  };
  Plane import_plane(Device& device, uint32_t surface, cl_uint plane) const;

 private:
  void* handle_;
};

}  // namespace cruller::runtime
