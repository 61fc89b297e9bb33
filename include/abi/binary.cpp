#include "abi/binary.h"

#include <algorithm>

#include "abi/serialize.h"

namespace cruller::abi {
namespace {

constexpr bool fits(uint64_t offset, uint64_t size, uint64_t limit) { return size <= limit && offset <= limit - size; }

// A checksum does not vouch for its author, so the indices that the runtime follows are checked too.
bool is_consistent(const Kernel& kernel) {
  const auto is_argument = [&](uint32_t index, std::initializer_list<ArgumentKind> kinds) {
    return index < kernel.arguments.size() && std::ranges::count(kinds, kernel.arguments[index].kind) != 0;
  };
  const auto constant_is_valid = [&](const Constant& constant) {
    if (!fits(constant.offset, constant.size, kernel.constant_bytes)) return false;
    if (constant.kind == ConstantKind::ArgumentValue) {
      return is_argument(constant.index, {ArgumentKind::Value}) &&
             fits(constant.source_offset, constant.size, kernel.arguments[constant.index].size);
    }
    const size_t indices = constant.kind < ConstantKind::GlobalOffset ? kernel.arguments.size() : 3;
    return constant.index < indices && fits(constant.source_offset, constant.size, sizeof(uint64_t));
  };
  const auto surface_is_valid = [&](const Surface& surface) {
    switch (surface.kind) {
      case SurfaceKind::Buffer:
        return is_argument(surface.argument, {ArgumentKind::GlobalPointer, ArgumentKind::ConstantPointer});
      case SurfaceKind::SampledImage:
      case SurfaceKind::BlockImage:
      case SurfaceKind::StorageImage: return is_argument(surface.argument, {ArgumentKind::Image});
      case SurfaceKind::ProgramData:
      case SurfaceKind::Scratch:
      case SurfaceKind::AddressSpace: return true;
      case SurfaceKind::Printf: return kernel.uses_printf;
    }
    return false;
  };
  const auto sampler_is_valid = [&](const Sampler& sampler) {
    return !sampler.is_argument || is_argument(sampler.value, {ArgumentKind::Sampler});
  };
  const uint32_t width = kernel.code.simd_width;
  return (width == 8 || width == 16 || width == 32) && kernel.code.local_id_dimensions <= 3 &&
         !kernel.code.bytes.empty() && std::ranges::all_of(kernel.constants, constant_is_valid) &&
         std::ranges::all_of(kernel.surfaces, surface_is_valid) &&
         std::ranges::all_of(kernel.samplers, sampler_is_valid);
}

bool is_consistent(const Executable& executable) {
  const ProgramData& data = executable.data;
  return data.initial_bytes.size() <= data.size &&
         std::ranges::all_of(data.self_pointers, [&](uint64_t at) { return fits(at, sizeof at, data.size); }) &&
         std::ranges::all_of(executable.kernels, [](const Kernel& kernel) { return is_consistent(kernel); });
}

}  // namespace

std::string write_binary(const Program& program) {
  StoredProgram stored{program.kind, program.units};
  if (program.executable) {
    stored.gpu = program.gpu;
    stored.compiler_id = compiler_id();
    stored.executable = serialize(*program.executable);
  }
  return seal(kBinaryMagic, serialize(stored));
}

std::optional<Program> read_binary(std::string_view bytes) {
  const std::optional<std::string_view> payload = unseal(kBinaryMagic, bytes);
  std::optional<StoredProgram> stored = payload ? deserialize<StoredProgram>(*payload) : std::nullopt;
  if (!stored || stored->kind > ProgramKind::Executable || stored->units.empty()) return std::nullopt;

  Program program{stored->kind, std::move(stored->units)};
  if (program.kind == ProgramKind::Executable && stored->compiler_id == compiler_id()) {
    program.gpu = std::move(stored->gpu);
    program.executable = deserialize<Executable>(stored->executable);
    if (!program.executable || !is_consistent(*program.executable)) return std::nullopt;
  }
  return program;
}

}  // namespace cruller::abi
