// A compiled kernel: its machine code, and all that the runtime must know to launch it.
//
// A hardware thread starts with these registers:
//
//   r0                the hardware's header (group ids, barrier id, scratch offset)
//   then, per thread  16-bit local ids, one for each lane, for each of the first `local_id_dimensions`
//                     dimensions; each dimension starts a register
//   then, shared      `constant_bytes` bytes, filled as `constants` says
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

namespace cruller::abi {

enum class ArgumentKind : uint8_t { Value, GlobalPointer, ConstantPointer, LocalPointer, Image, Sampler };
enum class Access : uint8_t { None, ReadOnly, WriteOnly, ReadWrite };

struct Argument {
  ArgumentKind kind = ArgumentKind::Value;
  uint32_t size = 0;        // What clSetKernelArg must be given for a Value.
  uint32_t alignment = 0;   // Of what a LocalPointer points to.
  uint32_t image_type = 0;  // The cl_mem_object_type of an Image.
  Access access = Access::None;
  bool is_const = false;
  bool is_restrict = false;
  bool is_volatile = false;
  bool may_write = false;  // False when the kernel provably never writes through the argument.
  std::string name;
  std::string type_name;

  bool operator==(const Argument&) const = default;
};

// The source of a constant. Each is a little-endian number or string of bytes, of which the kernel takes a slice.
enum class ConstantKind : uint8_t {
  // Indexed by argument.
  ArgumentValue,
  BufferAddress,  // 64 bits; 0 for a null buffer.
  LocalOffset,    // 32 bits: where a LocalPointer's block starts in local memory.
  ImageWidth,     // 32 bits, as are the other image properties.
  ImageHeight,
  ImageDepth,
  ImageArraySize,
  ImageChannelOrder,
  ImageChannelType,
  SamplerBits,  // 32 bits: the sampler as OpenCL C's CLK_ flags.

  // Indexed by dimension.
  GlobalOffset,       // 64 bits
  GlobalSize,         // 64 bits
  GroupCount,         // 32 bits
  LocalSize,          // 32 bits: of this group, which may be a smaller one at the edge.
  EnqueuedLocalSize,  // 32 bits

  WorkDimensions,      // 32 bits
  ProgramDataAddress,  // 64 bits
  PrintfAddress,       // 64 bits
};

// Asks for bytes [source_offset, source_offset + size) of a source at `offset` in the shared constants.
struct Constant {
  ConstantKind kind = ConstantKind::ArgumentValue;
  uint32_t index = 0;
  uint32_t source_offset = 0;
  uint32_t size = 0;
  uint32_t offset = 0;

  bool operator==(const Constant&) const = default;
};

enum class SurfaceKind : uint8_t {
  Buffer,
  SampledImage,
  StorageImage,
  ProgramData,
  Printf,
  // These stand in for stateless messages on GPUs that lack some.
  Scratch,       // From the general state base to the end of the scratch space; null if the kernel has none.
  AddressSpace,  // The whole of a 31-bit address space.
  BlockImage,    // An image as block reads and writes see it.
};

// One entry of the binding table. A Buffer surface starts at the address that the argument holds.
struct Surface {
  SurfaceKind kind = SurfaceKind::Buffer;
  uint32_t argument = 0;

  bool operator==(const Surface&) const = default;
};

// One entry of the sampler table.
struct Sampler {
  bool is_argument = false;
  uint32_t value = 0;  // The argument's index, or the CLK_ flags of a sampler written in the source.

  bool operator==(const Sampler&) const = default;
};

// What the code generator produces.
struct Code {
  std::vector<uint8_t> bytes;  // With no padding: the runtime adds what the instruction prefetcher needs.
  uint32_t simd_width = 0;
  uint32_t local_id_dimensions = 0;
  uint32_t scratch_bytes = 0;  // For each hardware thread: spills and private memory, before rounding up.
  bool uses_barrier = false;
  uint32_t instructions = 0;
  uint32_t registers = 0;
  uint32_t spills = 0;  // Instructions that move a register to or from scratch.

  bool operator==(const Code&) const = default;
};

struct Kernel {
  std::string name;
  std::string attributes;  // For CL_KERNEL_ATTRIBUTES.
  std::vector<Argument> arguments;
  std::vector<Constant> constants;
  std::vector<Surface> surfaces;
  std::vector<Sampler> samplers;
  uint32_t constant_bytes = 0;
  uint32_t local_bytes = 0;                       // Declared in the kernel; LocalPointer blocks follow it.
  uint32_t private_bytes = 0;                     // For each work-item, in memory.
  std::array<uint32_t, 3> required_local_size{};  // All zero when the kernel requires none.
  uint32_t required_simd_width = 0;               // Zero when the kernel requires none.
  uint32_t required_sub_groups = 0;               // In a work-group. Only SPIR-V can ask.
  bool needs_uniform_groups = false;
  bool observes_groups = true;  // False if it cannot tell how work-items are grouped.
  bool uses_printf = false;
  bool uses_stateless = false;  // It may reach any allocation whose address it can learn.
  Code code;

  bool operator==(const Kernel&) const = default;
};

// A program's variables and constants, as one buffer that all its kernels share.
struct ProgramData {
  std::vector<uint8_t> initial_bytes;  // The rest, up to `size`, is zero.
  uint64_t size = 0;
  uint64_t variable_bytes = 0;          // The part in the global address space.
  std::vector<uint64_t> self_pointers;  // Offsets of 64-bit values to which the buffer's address is added.

  bool operator==(const ProgramData&) const = default;
};

}  // namespace cruller::abi
