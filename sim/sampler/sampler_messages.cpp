// A sampler message is an optional header, then parameters of one dword for each lane. Parameters left off the end
// are zero. The response is the enabled channels, one after another.
#include <algorithm>
#include <bit>
#include <cstring>
#include <string>

#include "base/bits.h"
#include "hw/messages.h"
#include "sim/sampler/bindings.h"
#include "sim/sampler/messages.h"

namespace cruller::sim::sampler {
namespace {

namespace msg = hw::msg;
using std::to_string;

constexpr Rule kSampledBuffer{"sampled-buffer", "Sandy Bridge PRM vol. 4 part 1, sampler message types"};
constexpr unsigned kSamplerStateBytes = 16;
constexpr unsigned kAbsent = 16;  // A parameter that no message is long enough to hold.

enum class Operation : uint8_t { Sample, Load, Query };

// Which parameter holds what.
struct Form {
  Operation operation;
  std::array<unsigned, 3> coordinates;
  unsigned level;
};

Form form_of(msg::Sampler type, const hw::Platform& platform) {
  const bool has_lod_zero = platform.has_lod_zero_sampling;
  if (type == msg::Sampler::Sample || (type == msg::Sampler::SampleLodZero && has_lod_zero)) {
    return {Operation::Sample, {0, 1, 2}, kAbsent};
  }
  if (type == msg::Sampler::SampleLod || type == msg::Sampler::SampleBias) return {Operation::Sample, {1, 2, 3}, 0};
  if (type == msg::Sampler::LoadLodZero && has_lod_zero) return {Operation::Load, {0, 1, 2}, kAbsent};
  if (type == msg::Sampler::Load) {
    return platform.isa >= hw::Isa::Gen9 ? Form{Operation::Load, {0, 1, 3}, 2} : Form{Operation::Load, {0, 2, 3}, 1};
  }
  if (type == msg::Sampler::ResourceInfo) return {Operation::Query, {kAbsent, kAbsent, kAbsent}, 0};
  throw Violation(kUnsupported, "sampler message type " + to_string(static_cast<unsigned>(type)));
}

unsigned width_of(const eu::Message& message) {
  const auto simd = msg::kSamplerSimd.get<msg::SamplerSimd>(message.descriptor);
  if ((simd != msg::SamplerSimd::Simd8 && simd != msg::SamplerSimd::Simd16) ||
      msg::kSamplerHalfInput.get(message.descriptor)) {
    throw Violation(kUnsupported, "a sampler message is not SIMD8 or SIMD16 with 32-bit parameters");
  }
  return simd == msg::SamplerSimd::Simd8 ? 8 : 16;
}

// Where each channel goes.
class Response {
 public:
  Response(const eu::Message& message, unsigned width, unsigned enabled, hw::Isa isa)
      : is_half_(msg::kSamplerHalfReturn.get(message.descriptor)) {
    const unsigned stride = is_half_ ? kRegisterDwords : width;
    // Before Gen9, a SIMD8 response keeps the places of the channels that are off.
    const bool keeps_gaps = isa < hw::Isa::Gen9 && width == 8;
    size_t used = 0;
    for (unsigned channel = 0; channel < channels_.size(); ++channel) {
      const bool is_on = enabled >> channel & 1;
      if (is_on && used + stride <= message.response.size()) channels_[channel] = &message.response[used];
      if (is_on || keeps_gaps) used += stride;
    }
    // From Gen9, a response may end after any channel.
    const size_t given = message.response.size();
    if (given == 0 || given > used || given % stride || (given < used && isa < hw::Isa::Gen9)) {
      throw Violation(kImageMessageLayout, "the sampler returns " + to_string(used / kRegisterDwords) +
                                               " registers, not " + to_string(given / kRegisterDwords));
    }
  }

  void store(unsigned lane, const Texel& texel, bool is_integer) const {
    for (unsigned channel = 0; channel < channels_.size(); ++channel) {
      if (!channels_[channel]) continue;
      if (is_half_) {
        const uint16_t half = is_integer ? texel[channel] : float_to_half(std::bit_cast<float>(texel[channel]));
        std::memcpy(reinterpret_cast<std::byte*>(channels_[channel]) + lane * sizeof half, &half, sizeof half);
      } else {
        channels_[channel][lane] = texel[channel];
      }
    }
  }

 private:
  std::array<uint32_t*, 4> channels_{};
  bool is_half_;
};

// Outside the surface, every channel that the format has is zero. Source: Sandy Bridge PRM vol. 4 part 1, `ld`.
Texel load(Surface& surface, Coordinates at, uint32_t level, const std::array<int32_t, 3>& offsets) {
  for (unsigned axis = 0; axis < surface.dimensions(); ++axis) at[axis] += offsets[axis];
  const std::byte* pixel = level == 0 ? surface.pixel(at) : nullptr;
  return pixel ? surface.codec().decode(pixel) : surface.codec().restrict_to_format({});
}

Texel query(const Surface& surface, uint32_t level) {
  Texel sizes{};
  if (level != 0) return sizes;
  for (unsigned axis = 0; axis < surface.dimensions() + surface.is_array(); ++axis) sizes[axis] = surface.size(axis);
  return sizes;
}

}  // namespace

void run_sampler_message(const eu::Message& message, Bindings& bindings) {
  const auto type = msg::kSamplerType.get<msg::Sampler>(message.descriptor);
  if (type == msg::Sampler::CacheFlush) return;
  const Form form = form_of(type, *bindings.launch().platform);
  const unsigned width = width_of(message);

  const bool has_header = msg::kHasHeader.get(message.descriptor);
  const auto parameters = message.payload.subspan(has_header ? kRegisterDwords : 0);
  if (parameters.empty() || parameters.size() % width) {
    throw Violation(kImageMessageLayout, "a sampler message does not hold a whole number of parameters");
  }
  const uint32_t controls = has_header ? message.payload[2] : 0;
  const auto offset = [&](msg::Field field) { return static_cast<int32_t>(sign_extend(field.get(controls), 4)); };
  const std::array offsets{offset(msg::kSamplerOffsetU), offset(msg::kSamplerOffsetV), offset(msg::kSamplerOffsetR)};
  const Response response(message, width, ~msg::kSamplerDisabledChannels.get(controls), bindings.isa());

  Surface& surface = bindings.surface(msg::kSurface.get(message.descriptor), Access::Sampler);
  const bool is_integer = surface.layout().is_integer() || form.operation == Operation::Query;
  const Filter* filter = nullptr;
  if (form.operation == Operation::Sample) {
    if (surface.type() == hw::RenderSurfaceState::Buffer) {
      throw Violation(kSampledBuffer, "a buffer surface may be read only with `ld`");
    }
    // A header brings its own pointer to the sampler table, usually copied from r0.
    const uint32_t table = has_header ? align_down(message.payload[3], 32) : bindings.launch().sampler_state_offset;
    filter = &bindings.filter(table + msg::kSamplerIndex.get(message.descriptor) * kSamplerStateBytes, is_integer);
  }

  for_each_bit(message.lanes & low_bits(width), [&](unsigned lane) {
    const auto parameter = [&](size_t index) {
      return index * width < parameters.size() ? parameters[index * width + lane] : 0;
    };
    const Coordinates at{parameter(form.coordinates[0]), parameter(form.coordinates[1]),
                         parameter(form.coordinates[2])};
    Texel texel;
    if (filter) {
      texel = surface.select_channels(sample(surface, *filter, std::bit_cast<std::array<float, 3>>(at), offsets));
    } else if (form.operation == Operation::Load) {
      texel = surface.select_channels(load(surface, at, parameter(form.level), offsets));
    } else {
      texel = query(surface, parameter(form.level));
    }
    response.store(lane, texel, is_integer);
  });
}

}  // namespace cruller::sim::sampler
