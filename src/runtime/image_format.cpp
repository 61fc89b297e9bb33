#include "src/runtime/image_format.h"

#include <CL/cl_half.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <vector>

#include "base/bits.h"

namespace cruller::runtime {
namespace {

using hw::NumberKind;

struct Order {
  cl_channel_order order;
  std::string_view sampled;
  std::string_view stored;  // Luminance and intensity are written from red.
};

constexpr Order kOrders[] = {
    {CL_RGBA, "RGBA", "RGBA"},  {CL_BGRA, "BGRA", "BGRA"},  {CL_R, "R", "R"},         {CL_RG, "RG", "RG"},
    {CL_A, "A", "A"},           {CL_LUMINANCE, "L", "R"},   {CL_INTENSITY, "I", "R"}, {CL_DEPTH, "R", "R"},
    {CL_sRGBA, "RGBA", "RGBA"}, {CL_sBGRA, "BGRA", "BGRA"}, {CL_NV12_INTEL, "R", ""},
};

struct ChannelType {
  cl_channel_type type;
  uint8_t bits;
  NumberKind kind;
};

constexpr ChannelType kChannelTypes[] = {
    {CL_UNORM_INT8, 8, NumberKind::Unorm},     {CL_UNORM_INT16, 16, NumberKind::Unorm},
    {CL_SNORM_INT8, 8, NumberKind::Snorm},     {CL_SNORM_INT16, 16, NumberKind::Snorm},
    {CL_SIGNED_INT8, 8, NumberKind::Sint},     {CL_SIGNED_INT16, 16, NumberKind::Sint},
    {CL_SIGNED_INT32, 32, NumberKind::Sint},   {CL_UNSIGNED_INT8, 8, NumberKind::Uint},
    {CL_UNSIGNED_INT16, 16, NumberKind::Uint}, {CL_UNSIGNED_INT32, 32, NumberKind::Uint},
    {CL_HALF_FLOAT, 16, NumberKind::Float},    {CL_FLOAT, 32, NumberKind::Float},
};

bool is_srgb(cl_channel_order order) {
  return order == CL_sRGB || order == CL_sRGBx || order == CL_sRGBA || order == CL_sBGRA;
}

const hw::FormatLayout* find_layout(std::string_view channels, unsigned bits, NumberKind kind) {
  const auto* found = std::ranges::find_if(hw::kFormatLayouts, [&](const hw::FormatLayout& layout) {
    return layout.channels == channels && layout.bits[0] == bits && layout.kind == kind;
  });
  return found == std::end(hw::kFormatLayouts) ? nullptr : found;
}

std::vector<ImageFormat> list_formats() {
  std::vector<ImageFormat> formats;
  for (const Order& order : kOrders) {
    for (const ChannelType& type : kChannelTypes) {
      const cl_image_format api{order.order, type.type};
      const NumberKind kind = is_srgb(order.order) ? NumberKind::Srgb : type.kind;
      const hw::FormatLayout* sampled = find_layout(order.sampled, type.bits, kind);
      if (!sampled || !is_valid_image_format(api)) continue;
      const hw::FormatLayout* stored = find_layout(order.stored, type.bits, kind);
      formats.push_back({api, sampled, stored && stored->has_typed_write ? stored : nullptr});
    }
  }
  return formats;
}

// The conversions of the OpenCL C specification's "Conversion Rules".
uint32_t pack_channel(uint32_t channel, NumberKind kind, unsigned bits, bool is_alpha) {
  const auto real = std::bit_cast<float>(channel);
  const auto signed_max = static_cast<int64_t>(low_bits(bits - 1));
  const auto normalize = [&](float lowest, float value, uint64_t scale) {
    if (std::isnan(value)) return 0U;
    return static_cast<uint32_t>(std::lrint(std::clamp(value, lowest, 1.0F) * static_cast<float>(scale)));
  };
  switch (kind) {
    case NumberKind::Uint: return static_cast<uint32_t>(std::min<uint64_t>(channel, low_bits(bits)));
    case NumberKind::Sint:
      return static_cast<uint32_t>(std::clamp(sign_extend(channel, 32), -signed_max - 1, signed_max));
    case NumberKind::Float: return bits == 32 ? channel : cl_half_from_float(real, CL_HALF_RTE);
    case NumberKind::Snorm: return normalize(-1, real, low_bits(bits - 1));
    case NumberKind::Srgb:
      if (!is_alpha)
        return normalize(0, real < 0.0031308F ? 12.92F * real : 1.055F * std::pow(real, 1 / 2.4F) - 0.055F, 255);
      break;
    case NumberKind::Unorm: break;
  }
  return normalize(0, real, low_bits(bits));
}

}  // namespace

bool ImageFormat::supports(cl_mem_object_type type, cl_mem_flags flags) const {
  if (api.image_channel_order == CL_DEPTH && type != CL_MEM_OBJECT_IMAGE2D && type != CL_MEM_OBJECT_IMAGE2D_ARRAY) {
    return false;
  }
  if (is_planar()) return type == CL_MEM_OBJECT_IMAGE2D && (flags & CL_MEM_NO_ACCESS_INTEL);
  return stored || (flags & (CL_MEM_READ_ONLY | CL_MEM_NO_ACCESS_INTEL));
}

std::array<std::byte, kMaxPixelBytes> ImageFormat::pack(const void* color) const {
  std::array<std::byte, kMaxPixelBytes> pixel{};
  const unsigned bits = sampled->bits[0];
  for (size_t field = 0; field < sampled->channels.size(); ++field) {
    // A depth colour is one float, so only the channels in use may be read. Luminance and intensity take red.
    const size_t found = std::string_view("RGBA").find(sampled->channels[field]);
    const size_t index = found == std::string_view::npos ? 0 : found;
    uint32_t channel = 0;
    std::memcpy(&channel, static_cast<const std::byte*>(color) + index * sizeof channel, sizeof channel);
    channel = pack_channel(channel, sampled->kind, bits, index == 3);
    std::memcpy(&pixel[field * bits / 8], &channel, bits / 8);
  }
  return pixel;
}

std::span<const ImageFormat> image_formats() {
  // Never destroyed: images may outlive static destructors.
  static const auto* const kFormats = new std::vector(list_formats());
  return *kFormats;
}

const ImageFormat* find_image_format(const cl_image_format& format) {
  for (const ImageFormat& known : image_formats()) {
    if (std::memcmp(&known.api, &format, sizeof format) == 0) return &known;
  }
  return nullptr;
}

// The API specification's "Image Format Descriptor".
bool is_valid_image_format(const cl_image_format& format) {
  const cl_channel_order order = format.image_channel_order;
  const cl_channel_type type = format.image_channel_data_type;
  if (type == CL_UNORM_SHORT_565 || type == CL_UNORM_SHORT_555 || type == CL_UNORM_INT_101010) {
    return order == CL_RGB || order == CL_RGBx;
  }
  if (type == CL_UNORM_INT_101010_2) return order == CL_RGBA;
  const auto* channel = std::ranges::find(kChannelTypes, type, &ChannelType::type);
  if (channel == std::end(kChannelTypes)) return false;
  if (is_srgb(order) || order == CL_NV12_INTEL) return type == CL_UNORM_INT8;
  switch (order) {
    case CL_R:
    case CL_Rx:
    case CL_A:
    case CL_RG:
    case CL_RGx:
    case CL_RA:
    case CL_RGBA: return true;
    case CL_BGRA:
    case CL_ARGB:
    case CL_ABGR: return channel->bits == 8;
    case CL_INTENSITY:
    case CL_LUMINANCE: return channel->kind != NumberKind::Sint && channel->kind != NumberKind::Uint;
    case CL_DEPTH: return type == CL_UNORM_INT16 || type == CL_FLOAT;
    default: return false;
  }
}

}  // namespace cruller::runtime
