// A VA-API driver with surfaces and no codecs, for libva to load in the tests.
//
// Surfaces are NV12 or P010 in Y tiles, as Intel's video drivers lay them out; TEST_VA_TILING=linear or x picks another
// layout. What vaPutImage gives a surface arrives only at vaSyncSurface, like the work of a decoder, so that whoever
// fails to wait reads stale pixels.
#include <drm_fourcc.h>
#include <fcntl.h>
#include <i915_drm.h>
#include <sys/mman.h>
#include <unistd.h>
#include <va/va_backend.h>
#include <va/va_drmcommon.h>
#include <xf86drm.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <map>
#include <vector>

#include "base/bits.h"

namespace {

using cruller::align_up;

constexpr VAImageFormat kFormats[] = {{VA_FOURCC_NV12, VA_LSB_FIRST, 12}, {VA_FOURCC_P010, VA_LSB_FIRST, 24}};
// By I915_TILING_ value.
constexpr uint64_t kModifiers[] = {DRM_FORMAT_MOD_LINEAR, I915_FORMAT_MOD_X_TILED, I915_FORMAT_MOD_Y_TILED};

uint32_t chosen_tiling() {
  const char* name = std::getenv("TEST_VA_TILING");
  return !name ? I915_TILING_Y : *name == 'x' ? I915_TILING_X : I915_TILING_NONE;
}

struct Surface {
  uint32_t fourcc;
  uint32_t width;
  uint32_t height;
  uint32_t tiling = I915_TILING_Y;
  uint32_t handle = 0;
  int descriptor = -1;
  uint8_t* tiles = nullptr;
  bool is_swizzled = false;
  std::vector<uint8_t> pending;

  uint32_t row_bytes() const { return width * (fourcc == VA_FOURCC_P010 ? 2 : 1); }
  uint32_t pitch() const { return align_up(row_bytes(), tiling == I915_TILING_X ? 512 : 128); }
  uint32_t chroma_row() const { return align_up(height, 32); }
  uint32_t size() const { return pitch() * (chroma_row() + align_up(height / 2, 32)); }
  uint32_t image_bytes() const { return row_bytes() * height / 2 * 3; }

  // Where a byte of a tightly packed image lies.
  uint8_t& at(uint32_t index) const {
    const uint32_t x = index % row_bytes();
    const uint32_t row = index / row_bytes();
    const uint32_t y = row < height ? row : row - height + chroma_row();
    if (tiling == I915_TILING_NONE) return tiles[y * pitch() + x];
    const bool is_x = tiling == I915_TILING_X;
    const uint32_t offset = is_x ? y / 8 * pitch() * 8 + x / 512 * 4096 + y % 8 * 512 + x % 512
                                 : y / 32 * pitch() * 32 + x / 16 * 512 + y % 32 * 16 + x % 16;
    const bool flips = is_swizzled && std::popcount(offset & (is_x ? 0x600 : 0x200)) == 1;
    return tiles[flips ? offset ^ 64 : offset];
  }
};

struct Driver {
  std::map<VASurfaceID, Surface> surfaces;
  std::map<VAImageID, std::vector<uint8_t>> images;  // An image's buffer has the same id.
  VAGenericID next_id = 1;
};

Driver& driver(VADriverContextP context) { return *static_cast<Driver*>(context->pDriverData); }

bool allocate(int drm, Surface& surface) {
  drm_i915_gem_create create{.size = surface.size()};
  if (drmIoctl(drm, DRM_IOCTL_I915_GEM_CREATE, &create) != 0) return false;
  drm_i915_gem_set_tiling tiling{.handle = create.handle, .tiling_mode = surface.tiling, .stride = surface.pitch()};
  const bool exported = drmIoctl(drm, DRM_IOCTL_I915_GEM_SET_TILING, &tiling) == 0 &&
                        drmPrimeHandleToFD(drm, create.handle, DRM_CLOEXEC | DRM_RDWR, &surface.descriptor) == 0;
  if (!exported) return false;
  surface.handle = create.handle;
  surface.is_swizzled = tiling.swizzle_mode != I915_BIT_6_SWIZZLE_NONE;
  void* tiles = mmap(nullptr, surface.size(), PROT_READ | PROT_WRITE, MAP_SHARED, surface.descriptor, 0);
  surface.tiles = static_cast<uint8_t*>(tiles);
  return tiles != MAP_FAILED;
}

VAStatus create_surfaces(VADriverContextP context, unsigned format, unsigned width, unsigned height, VASurfaceID* ids,
                         unsigned count, VASurfaceAttrib*, unsigned) {
  for (unsigned i = 0; i < count; ++i) {
    Surface surface{kFormats[format == VA_RT_FORMAT_YUV420_10].fourcc, width, height, chosen_tiling()};
    if (!allocate(static_cast<drm_state*>(context->drm_state)->fd, surface)) return VA_STATUS_ERROR_ALLOCATION_FAILED;
    ids[i] = driver(context).next_id++;
    driver(context).surfaces.emplace(ids[i], surface);
  }
  return VA_STATUS_SUCCESS;
}

VAStatus with_surface(VADriverContextP context, VASurfaceID id, const auto& action) {
  const auto found = driver(context).surfaces.find(id);
  if (found == driver(context).surfaces.end()) return VA_STATUS_ERROR_INVALID_SURFACE;
  action(found->second);
  return VA_STATUS_SUCCESS;
}

VAStatus destroy_surfaces(VADriverContextP context, VASurfaceID* ids, int count) {
  for (int i = 0; i < count; ++i) {
    with_surface(context, ids[i], [](const Surface& surface) {
      munmap(surface.tiles, surface.size());
      close(surface.descriptor);
    });
    driver(context).surfaces.erase(ids[i]);
  }
  return VA_STATUS_SUCCESS;
}

VAStatus sync_surface(VADriverContextP context, VASurfaceID id) {
  return with_surface(context, id, [](Surface& surface) {
    for (uint32_t i = 0; i < surface.pending.size(); ++i) surface.at(i) = surface.pending[i];
    surface.pending.clear();
  });
}

VAStatus export_surface(VADriverContextP context, VASurfaceID id, uint32_t, uint32_t, void* out) {
  return with_surface(context, id, [&](const Surface& surface) {
    const bool is_deep = surface.fourcc == VA_FOURCC_P010;
    auto& description = *static_cast<VADRMPRIMESurfaceDescriptor*>(out);
    description = {surface.fourcc, surface.width, surface.height, 1};
    // Intel's VA-API drivers leave out DRM_RDWR, whatever access they are asked for.
    int read_only = -1;
    drmPrimeHandleToFD(static_cast<drm_state*>(context->drm_state)->fd, surface.handle, DRM_CLOEXEC, &read_only);
    description.objects[0] = {read_only, surface.size(), kModifiers[surface.tiling]};
    description.num_layers = 2;
    description.layers[0] = {is_deep ? DRM_FORMAT_R16 : DRM_FORMAT_R8, 1, {0}, {0}, {surface.pitch()}};
    description.layers[1] = {is_deep ? DRM_FORMAT_GR1616 : DRM_FORMAT_GR88,
                             1,
                             {0},
                             {surface.chroma_row() * surface.pitch()},
                             {surface.pitch()}};
  });
}

VAStatus create_image(VADriverContextP context, VAImageFormat* format, int width, int height, VAImage* image) {
  const Surface shape{format->fourcc, static_cast<uint32_t>(width), static_cast<uint32_t>(height)};
  const VAImageID id = driver(context).next_id++;
  driver(context).images[id].resize(shape.image_bytes());
  *image = {id,
            *format,
            id,
            static_cast<uint16_t>(width),
            static_cast<uint16_t>(height),
            shape.image_bytes(),
            2,
            {shape.row_bytes(), shape.row_bytes()},
            {0, shape.row_bytes() * shape.height}};
  return VA_STATUS_SUCCESS;
}

template <typename... Arguments>
void leave_out(VAStatus (*&entry)(Arguments...)) {
  entry = [](Arguments...) -> VAStatus { return VA_STATUS_ERROR_UNIMPLEMENTED; };
}

void fill_table(VADriverVTable& table) {
  table.vaCreateSurfaces2 = create_surfaces;
  table.vaDestroySurfaces = destroy_surfaces;
  table.vaSyncSurface = sync_surface;
  table.vaExportSurfaceHandle = export_surface;
  table.vaCreateImage = create_image;
  table.vaTerminate = [](VADriverContextP context) -> VAStatus {
    delete &driver(context);
    return VA_STATUS_SUCCESS;
  };
  table.vaQueryImageFormats = [](VADriverContextP, VAImageFormat* formats, int* count) -> VAStatus {
    *count = static_cast<int>(std::copy(std::begin(kFormats), std::end(kFormats), formats) - formats);
    return VA_STATUS_SUCCESS;
  };
  table.vaDestroyImage = [](VADriverContextP context, VAImageID id) -> VAStatus {
    return driver(context).images.erase(id) ? VA_STATUS_SUCCESS : VA_STATUS_ERROR_INVALID_IMAGE;
  };
  table.vaMapBuffer = [](VADriverContextP context, VABufferID id, void** data) -> VAStatus {
    *data = driver(context).images.at(id).data();
    return VA_STATUS_SUCCESS;
  };
  table.vaUnmapBuffer = [](VADriverContextP, VABufferID) -> VAStatus { return VA_STATUS_SUCCESS; };
  table.vaPutImage = [](VADriverContextP context, VASurfaceID id, VAImageID image, auto...) -> VAStatus {
    return with_surface(context, id, [&](Surface& surface) { surface.pending = driver(context).images.at(image); });
  };
  table.vaGetImage = [](VADriverContextP context, VASurfaceID id, int, int, unsigned, unsigned, VAImageID image) {
    sync_surface(context, id);
    return with_surface(context, id, [&](const Surface& surface) {
      for (uint32_t i = 0; i < surface.image_bytes(); ++i) driver(context).images.at(image).at(i) = surface.at(i);
    });
  };

  // libva insists on all of these.
  [](auto&... entries) { (leave_out(entries), ...); }(
      table.vaQueryConfigProfiles, table.vaQueryConfigEntrypoints, table.vaQueryConfigAttributes, table.vaCreateConfig,
      table.vaDestroyConfig, table.vaGetConfigAttributes, table.vaCreateSurfaces, table.vaCreateContext,
      table.vaDestroyContext, table.vaCreateBuffer, table.vaBufferSetNumElements, table.vaDestroyBuffer,
      table.vaBeginPicture, table.vaRenderPicture, table.vaEndPicture, table.vaQuerySurfaceStatus, table.vaDeriveImage,
      table.vaSetImagePalette, table.vaQuerySubpictureFormats, table.vaCreateSubpicture, table.vaDestroySubpicture,
      table.vaSetSubpictureImage, table.vaSetSubpictureChromakey, table.vaSetSubpictureGlobalAlpha,
      table.vaAssociateSubpicture, table.vaDeassociateSubpicture, table.vaQueryDisplayAttributes,
      table.vaGetDisplayAttributes, table.vaSetDisplayAttributes);
}

}  // namespace

// libva tries each minor version of its interface, down to this one.
extern "C" [[gnu::visibility("default")]] VAStatus __vaDriverInit_1_0(VADriverContextP context) {
  context->pDriverData = new Driver;
  context->str_vendor = "Cruller's test driver";
  context->max_profiles = context->max_entrypoints = context->max_attributes = context->max_subpic_formats = 1;
  context->max_image_formats = std::size(kFormats);
  fill_table(*context->vtable);
  return VA_STATUS_SUCCESS;
}
