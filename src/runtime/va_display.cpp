#include "src/runtime/va_display.h"

#include <CL/cl_va_api_media_sharing_intel.h>
#include <dlfcn.h>
#include <drm_fourcc.h>
#include <unistd.h>
#include <va/va_backend.h>
#include <va/va_drmcommon.h>

#include <algorithm>

#include "base/bits.h"
#include "src/i915/drm.h"
#include "src/runtime/error.h"
#include "src/runtime/memory_pool.h"

namespace cruller::runtime {
namespace {

constexpr cl_int kBadSurface = CL_INVALID_VA_API_MEDIA_SURFACE_INTEL;

template <typename Function>
Function* find_function(const char* name) {
  static void* const kLibrary = dlopen("libva.so.2", RTLD_LAZY);
  void* function = kLibrary ? dlsym(kLibrary, name) : nullptr;
  require(function, CL_INVALID_VA_API_MEDIA_ADAPTER_INTEL, "libva.so.2 is not installed, or lacks {}", name);
  return reinterpret_cast<Function*>(function);
}

#define CRULLER_LIBVA(name) find_function<decltype(name)>(#name)

// Planes after the first are half as wide and half as high.
struct SurfaceFormat {
  uint32_t fourcc;
  cl_channel_type type;
  std::array<cl_channel_order, 3> planes;
};

constexpr SurfaceFormat kFormats[] = {
    {VA_FOURCC_NV12, CL_UNORM_INT8, {CL_R, CL_RG}},      {VA_FOURCC_P010, CL_UNORM_INT16, {CL_R, CL_RG}},
    {VA_FOURCC_P016, CL_UNORM_INT16, {CL_R, CL_RG}},     {VA_FOURCC_I420, CL_UNORM_INT8, {CL_R, CL_R, CL_R}},
    {VA_FOURCC_YV12, CL_UNORM_INT8, {CL_R, CL_R, CL_R}}, {VA_FOURCC_RGBA, CL_UNORM_INT8, {CL_RGBA}},
    {VA_FOURCC_RGBX, CL_UNORM_INT8, {CL_RGBA}},          {VA_FOURCC_BGRA, CL_UNORM_INT8, {CL_BGRA}},
    {VA_FOURCC_BGRX, CL_UNORM_INT8, {CL_BGRA}},
};

// The caller of vaExportSurfaceHandle must close the descriptors (va.h).
struct ExportedSurface : VADRMPRIMESurfaceDescriptor {
  ExportedSurface(void* display, VASurfaceID surface) : VADRMPRIMESurfaceDescriptor{} {
    const VAStatus status =
        CRULLER_LIBVA(vaExportSurfaceHandle)(display, surface, VA_SURFACE_ATTRIB_MEM_TYPE_DRM_PRIME_2,
                                             VA_EXPORT_SURFACE_READ_WRITE | VA_EXPORT_SURFACE_SEPARATE_LAYERS, this);
    require(status == VA_STATUS_SUCCESS, kBadSurface, "libva cannot export surface {}: status {:#x}", surface, status);
  }
  ExportedSurface(const ExportedSurface&) = delete;
  ExportedSurface& operator=(const ExportedSurface&) = delete;
  ~ExportedSurface() {
    for (uint32_t i = 0; i < num_objects; ++i) close(objects[i].fd);
  }
};

const ImageFormat& plane_format(const ExportedSurface& surface, cl_uint plane) {
  const auto* format = std::ranges::find(kFormats, surface.fourcc, &SurfaceFormat::fourcc);
  require(format != std::end(kFormats), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "surfaces of fourcc {:#x} cannot be shared",
          surface.fourcc);
  require(plane < std::min<size_t>(surface.num_layers, format->planes.size()) && format->planes[plane] != 0,
          CL_INVALID_VALUE, "the surface has no plane {}", plane);
  return *find_image_format({format->planes[plane], format->type});
}

gen::Tiling tiling_of(uint64_t modifier) {
  switch (modifier) {
    case DRM_FORMAT_MOD_LINEAR: return gen::Tiling::Linear;
    case I915_FORMAT_MOD_X_TILED: return gen::Tiling::X;
    case I915_FORMAT_MOD_Y_TILED: return gen::Tiling::Y;
    default: fail(kBadSurface, "the surface has the layout {:#x}, and only linear, X and Y are known", modifier);
  }
}

}  // namespace

VaDisplay::VaDisplay(void* handle) : handle_(handle) {
  require(CRULLER_LIBVA(vaDisplayIsValid)(handle), CL_INVALID_VA_API_MEDIA_ADAPTER_INTEL, "{} is not a VADisplay",
          handle);
}

bool VaDisplay::is_on(const Device& device) const {
  // libva has no call for this; va_backend.h is its interface to drivers.
  const auto* drm = static_cast<const drm_state*>(static_cast<VADisplayContextP>(handle_)->pDriverContext->drm_state);
  return drm && device.drm().is_device_of(drm->fd);
}

void VaDisplay::synchronize(uint32_t surface) const {
  const VAStatus status = CRULLER_LIBVA(vaSyncSurface)(handle_, surface);
  // A frame with decoding errors is finished all the same.
  require(status == VA_STATUS_SUCCESS || status == VA_STATUS_ERROR_DECODING_ERROR, kBadSurface,
          "libva cannot wait for surface {}: status {:#x}", surface, status);
}

VaDisplay::Plane VaDisplay::import_plane(Device& device, uint32_t surface, cl_uint plane) const {
  const ExportedSurface exported(handle_, surface);
  const ImageFormat& format = plane_format(exported, plane);
  const auto& layer = exported.layers[plane];
  require(layer.object_index[0] < exported.num_objects, kBadSurface, "the plane lies in no exported object");
  const auto& object = exported.objects[layer.object_index[0]];

  const size_t step = plane == 0 ? 1 : 2;
  const gen::ImageExtent extent{divide_up<size_t>(exported.width, step), divide_up<size_t>(exported.height, step), 1};
  const gen::ImageLayout layout{.pixel_bytes = format.pixel_bytes(),
                                .extent = extent,
                                .tiling = tiling_of(object.drm_format_modifier),
                                .is_swizzled = device.drm().swizzles_tiles(),
                                .row_pitch = layer.pitch[0],
                                .slice_rows = extent[1]};
  require(gen::is_usable(layout, layer.offset[0]), kBadSurface,
          "the GPU cannot address a plane of {}x{} pixels with pitch {} at offset {}", extent[0], extent[1],
          layout.row_pitch, layer.offset[0]);
  const size_t row_bytes = extent[0] * layout.pixel_bytes;
  return {device.pool().import(object.fd, layer.offset[0], layout.size_bytes(), kBadSurface),
          {&format, layout, {row_bytes, row_bytes * extent[1]}}};
}

}  // namespace cruller::runtime
