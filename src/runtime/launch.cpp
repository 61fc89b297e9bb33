#include "src/runtime/launch.h"

#include <algorithm>
#include <cstring>

#include "abi/printf.h"
#include "base/bits.h"
#include "src/gen/image_state.h"
#include "src/runtime/error.h"
#include "src/runtime/image.h"
#include "src/runtime/submission.h"

namespace cruller::runtime {
namespace {

using abi::ConstantKind;

// Each launch that prints has a large buffer of its own, so only a few share a batch.
constexpr float kLoadOfPrintf = 0.125F;

// The kernel that uses surfaces also keeps global ids in 32 bits.
constexpr uint64_t kMostNarrowIds = uint64_t{1} << 31;

// Twice the manual's largest raw surface. Beignet's intel_gpgpu_map_address_space() used this size on Ivy Bridge.
constexpr uint64_t kSmallAddressSpaceBytes = uint64_t{1} << 31;

bool starts_address(const abi::Constant& constant) {
  return constant.source_offset == 0 &&
         (constant.kind == ConstantKind::BufferAddress || constant.kind == ConstantKind::ProgramDataAddress ||
          constant.kind == ConstantKind::PrintfAddress);
}

// What an argument points to.
struct Resource {
  Ref<Object> owner;  // Null for a null pointer or an argument of another kind.
  const Allocation* allocation = nullptr;
  uint64_t address = 0;
  uint64_t size = 0;  // Or a sampler's bits.
};

class Launch final : public GpuCommand {
 public:
  Launch(Context& context, const KernelCall& call, const NdRange& range);

  bool encode(Submission& submission) override;
  void conclude() override;
  std::string_view name() const override { return kernel_->abi->name; }

 private:
  // Each returns whether the pointer can be the start of a surface.
  bool resolve_arguments(Context& context, const KernelCall& call);
  static bool resolve_svm(Context& context, const void* pointer, Resource& resource);

  uint64_t number_for(const abi::Constant& constant, const KernelCall& call, const NdRange& range) const;
  void put(const abi::Constant& constant, uint64_t number);
  void put_late_constants();
  bool prefers_blocks() const;
  gen::Bindings bind(Submission& submission) const;
  const Image& image(uint32_t argument) const { return static_cast<const Image&>(*resources_[argument].owner); }

  Device& device_;
  std::shared_ptr<BuiltProgram> program_;
  const LoadedKernel* kernel_ = nullptr;
  std::vector<Resource> resources_;  // One for each argument, then the SVM that the kernel reaches indirectly.
  std::vector<std::byte> constants_;
  std::vector<uint32_t> address_offsets_;
  uint32_t local_bytes_ = 0;
  GroupCursor cursor_;
  GroupSize size_in_constants_;
  Allocation printf_buffer_;
};

Launch::Launch(Context& context, const KernelCall& call, const NdRange& range)
    : device_(context.device()), program_(call.program()), cursor_(range), size_in_constants_(cursor_.group_size()) {
  bool is_ordinary = resolve_arguments(context, call);
  for (unsigned d = 0; d < range.dimensions; ++d) is_ordinary &= range.offset[d] + range.global[d] <= kMostNarrowIds;
  const uint64_t local_bytes = call.local_bytes();
  require(local_bytes <= kLocalMemoryBytes, CL_OUT_OF_RESOURCES,
          "kernel {} needs {} bytes of local memory, and the device has {}", call.abi().name, local_bytes,
          kLocalMemoryBytes);
  local_bytes_ = local_bytes;

  kernel_ = &program_->load(is_ordinary ? call.abi() : program_->stateless_variant(call.index()));
  const abi::Kernel& kernel = *kernel_->abi;
  constants_.resize(align_up(kernel.constant_bytes, hw::kRegisterBytes));
  for (const abi::Constant& constant : kernel.constants) {
    if (constant.kind == ConstantKind::ArgumentValue) {
      const std::byte* value = call.values().data() + call.arguments()[constant.index].value_offset;
      std::copy_n(value + constant.source_offset, constant.size, constants_.data() + constant.offset);
    } else {
      put(constant, number_for(constant, call, range));
    }
    if (device_.gpu().relocates && starts_address(constant)) address_offsets_.push_back(constant.offset);
  }
}

bool Launch::resolve_arguments(Context& context, const KernelCall& call) {
  const std::vector<KernelCall::Argument>& arguments = call.arguments();
  resources_.resize(arguments.size() + call.indirect_svm_pointers().size());
  bool all_start_surfaces = true;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const KernelCall::Argument& argument = arguments[i];
    Resource& resource = resources_[i];
    if (argument.memory) {
      Memory* memory = argument.memory.get();
      require(memory, CL_INVALID_KERNEL_ARGS, "argument {} of kernel {} has been released", i, call.abi().name);
      resource = {Ref<Object>(memory), &memory->allocation(), memory->address(), memory->size()};
      all_start_surfaces &= resource.address % 4 == 0;
    } else if (argument.svm_pointer) {
      all_start_surfaces &= resolve_svm(context, argument.svm_pointer, resource);
      require(resource.allocation, CL_INVALID_KERNEL_ARGS, "argument {} of kernel {} has been freed", i,
              call.abi().name);
    } else {
      resource.size = argument.number;
    }
  }
  // Any that have been freed since are no longer the kernel's to use.
  Resource* indirect = resources_.data() + arguments.size();
  for (const void* pointer : call.indirect_svm_pointers()) resolve_svm(context, pointer, *indirect++);
  return all_start_surfaces;
}

bool Launch::resolve_svm(Context& context, const void* pointer, Resource& resource) {
  const Ref<SvmAllocation> svm = context.svm().find(pointer);
  if (!svm) return false;
  resource = {svm, &svm->allocation(), reinterpret_cast<uintptr_t>(pointer), svm->size() - svm->offset_of(pointer)};
  return svm->offset_of(pointer) == 0;
}

uint64_t Launch::number_for(const abi::Constant& constant, const KernelCall& call, const NdRange& range) const {
  const uint32_t index = constant.index;
  switch (constant.kind) {
    case ConstantKind::BufferAddress: return resources_[index].address;
    case ConstantKind::LocalOffset: return call.local_offset(index);
    case ConstantKind::SamplerBits: return resources_[index].size;
    case ConstantKind::GlobalOffset: return range.offset[index];
    case ConstantKind::GlobalSize: return range.global[index];
    case ConstantKind::GroupCount: return range.group_count(index);
    case ConstantKind::LocalSize: return size_in_constants_[index];
    case ConstantKind::EnqueuedLocalSize: return range.local[index];
    case ConstantKind::WorkDimensions: return range.dimensions;
    case ConstantKind::ProgramDataAddress: return kernel_->program_data ? kernel_->program_data->address() : 0;
    case ConstantKind::PrintfAddress: return 0;
    default: return image(index).property(constant.kind);
  }
}

void Launch::put(const abi::Constant& constant, uint64_t number) {
  const uint64_t slice = number >> constant.source_offset * 8;
  std::byte* target = constants_.data() + constant.offset;
  if (constant.size == 4) {
    std::memcpy(target, &slice, 4);  // By far the commonest, and then no call.
  } else {
    std::memcpy(target, &slice, std::min<size_t>(constant.size, sizeof slice));
  }
}

// The constants that are not known, or not final, until the launch joins a batch.
void Launch::put_late_constants() {
  const bool needs_printf_buffer = kernel_->abi->uses_printf && !printf_buffer_;
  if (!needs_printf_buffer && size_in_constants_ == cursor_.group_size()) return;
  if (needs_printf_buffer) {
    printf_buffer_ = device_.allocate(abi::kPrintfBufferBytes);
    std::memset(printf_buffer_.data_to_overwrite(abi::kPrintfBufferBytes), 0, sizeof(abi::PrintfHeader));
  }
  size_in_constants_ = cursor_.group_size();
  for (const abi::Constant& constant : kernel_->abi->constants) {
    if (constant.kind == ConstantKind::LocalSize) put(constant, size_in_constants_[constant.index]);
    if (constant.kind == ConstantKind::PrintfAddress) put(constant, printf_buffer_.address());
  }
}

// Whether most of its memory is in Y tiles. Sub-groups and collectives count on lanes that follow the rows.
bool Launch::prefers_blocks() const {
  const abi::Kernel& kernel = *kernel_->abi;
  if (kernel.observes_groups) return false;
  const auto tiled = std::ranges::count_if(kernel.surfaces, [&](const abi::Surface& surface) {
    return (surface.kind == abi::SurfaceKind::SampledImage || surface.kind == abi::SurfaceKind::StorageImage) &&
           image(surface.argument).layout().tiling == gen::Tiling::Y;
  });
  return tiled != 0 && 2 * tiled >= std::ssize(kernel.surfaces);
}

gen::Bindings Launch::bind(Submission& submission) const {
  for (const Resource& resource : resources_) {
    if (resource.allocation) submission.use(*resource.allocation);
  }
  if (printf_buffer_) submission.use(printf_buffer_);

  const abi::Kernel& kernel = *kernel_->abi;
  gen::Batch& batch = submission.batch();
  const gen::Bindings bindings = batch.add_bindings(kernel.surfaces.size(), kernel.samplers.size());
  for (uint32_t i = 0; i < kernel.surfaces.size(); ++i) {
    const auto [kind, argument] = kernel.surfaces[i];
    std::byte* state = batch.surface_state(bindings, i);
    if (kind == abi::SurfaceKind::Buffer) {
      batch.write_buffer_surface(state, resources_[argument].address, resources_[argument].size);
    } else if (kind == abi::SurfaceKind::ProgramData || kind == abi::SurfaceKind::Printf) {
      const Allocation* whole = kind == abi::SurfaceKind::Printf ? &printf_buffer_ : kernel_->program_data;
      batch.write_buffer_surface(state, whole ? whole->address() : 0, whole ? whole->size() : 0);
    } else if (kind == abi::SurfaceKind::Scratch) {
      batch.write_scratch_surface(state);
    } else if (kind == abi::SurfaceKind::AddressSpace) {
      batch.write_buffer_surface(state, 0, kSmallAddressSpaceBytes);
    } else {
      image(argument).write_surface_state(kind, state);
    }
  }
  for (uint32_t i = 0; i < kernel.samplers.size(); ++i) {
    const auto [is_argument, value] = kernel.samplers[i];
    gen::write_sampler_state(device_.family().isa, is_argument ? resources_[value].size : value, bindings.border_color,
                             batch.sampler_state(bindings, i));
  }
  return bindings;
}

bool Launch::encode(Submission& submission) {
  const abi::Kernel& kernel = *kernel_->abi;
  gen::Batch& batch = submission.batch();
  while (!cursor_.is_done()) {
    gen::Dispatch dispatch{
        .shape = {cursor_.group_size(), kernel.code.simd_width, kernel.code.local_id_dimensions, prefers_blocks()},
        .constants = constants_,
        .address_offsets = address_offsets_,
        .local_bytes = local_bytes_,
        .uses_barrier = kernel.code.uses_barrier};
    const uint32_t group_threads = dispatch.shape.threads();
    const uint64_t groups_left = cursor_.groups_left();
    const uint64_t allowed = submission.groups_that_fit(*kernel_, group_threads, groups_left);
    if (allowed == 0) return false;
    if (!batch.has_room(dispatch, kernel.surfaces.size(), kernel.samplers.size())) {
      require(!batch.is_empty(), CL_OUT_OF_RESOURCES, "the state of kernel {} does not fit in a batch", kernel.name);
      return false;
    }

    put_late_constants();
    dispatch.kernel_offset = submission.start_kernel(*kernel_, dispatch);
    batch.load_dispatch(dispatch, bind(submission));
    uint64_t launched = 0;
    do {
      const gen::GroupRange groups = cursor_.take(allowed - launched);
      batch.walk(groups);
      launched += group_count(groups);
    } while (launched < allowed && batch.has_room_for_walker());
    submission.charge(*kernel_, launched * group_threads);
    if (launched < groups_left) return false;
  }
  if (printf_buffer_) submission.charge_fraction(kLoadOfPrintf);
  return true;
}

void Launch::conclude() {
  if (printf_buffer_) program_->print({printf_buffer_.data(), printf_buffer_.size()});
}

}  // namespace

std::unique_ptr<Command> make_launch(Context& context, const KernelCall& call, const NdRange& range) {
  return std::make_unique<Launch>(context, call, range);
}

}  // namespace cruller::runtime
