// After the OpenCL SPIR-V Environment Specification, "Required Capabilities" and "OpenCL Extensions".
#include "backend/spirv/requirements.h"

#include <algorithm>

#include "abi/compile_error.h"
#include "abi/features.h"

namespace cruller::spirv {
namespace {

struct Capability {
  spv::Capability value;
  std::string_view needs;  // An extension or feature of the device.
};

constexpr Capability kCapabilities[] = {
    {spv::CapabilityAddresses},
    {spv::CapabilityKernel},
    {spv::CapabilityLinkage},
    {spv::CapabilityInt8},
    {spv::CapabilityInt16},
    {spv::CapabilityInt64},
    {spv::CapabilityVector16},
    {spv::CapabilityVectorAnyINTEL},
    {spv::CapabilityFloat16Buffer},
    // Compilers declare these for vload_half and printf too, so only arithmetic on such types is refused.
    {spv::CapabilityFloat16},
    {spv::CapabilityFloat64},
    // Hints.
    {spv::CapabilityExpectAssumeKHR},
    {spv::CapabilityFPFastMathModeINTEL},
    {spv::CapabilityOptNoneINTEL},
    {spv::CapabilityUniformDecoration},
    {spv::CapabilityUnstructuredLoopControlsINTEL},

    {spv::CapabilityGenericPointer, "__opencl_c_generic_address_space"},
    {spv::CapabilityImageBasic, "__opencl_c_images"},
    {spv::CapabilityImage1D, "__opencl_c_images"},
    {spv::CapabilityImageBuffer, "__opencl_c_images"},
    {spv::CapabilityLiteralSampler, "__opencl_c_images"},
    {spv::CapabilitySampled1D, "__opencl_c_images"},
    {spv::CapabilitySampledBuffer, "__opencl_c_images"},
    {spv::CapabilityImageReadWrite, "__opencl_c_read_write_images"},
    {spv::CapabilityInt64Atomics, "cl_khr_int64_base_atomics"},
    {spv::CapabilityBitInstructions, "cl_khr_extended_bit_ops"},
    {spv::CapabilityDotProduct, "cl_khr_integer_dot_product"},
    {spv::CapabilityDotProductInput4x8Bit, "cl_khr_integer_dot_product"},
    {spv::CapabilityDotProductInput4x8BitPacked, "cl_khr_integer_dot_product"},
    {spv::CapabilityGroups, "cl_khr_subgroups"},
    {spv::CapabilitySubgroupDispatch, "cl_khr_subgroups"},
    {spv::CapabilityGroupNonUniform, "cl_khr_subgroup_non_uniform_vote"},
    {spv::CapabilityGroupNonUniformVote, "cl_khr_subgroup_non_uniform_vote"},
    {spv::CapabilityGroupNonUniformArithmetic, "cl_khr_subgroup_non_uniform_arithmetic"},
    {spv::CapabilityGroupNonUniformBallot, "cl_khr_subgroup_ballot"},
    {spv::CapabilityGroupNonUniformClustered, "cl_khr_subgroup_clustered_reduce"},
    {spv::CapabilityGroupNonUniformRotateKHR, "cl_khr_subgroup_rotate"},
    {spv::CapabilityGroupNonUniformShuffle, "cl_khr_subgroup_shuffle"},
    {spv::CapabilityGroupNonUniformShuffleRelative, "cl_khr_subgroup_shuffle_relative"},
    {spv::CapabilitySubgroupShuffleINTEL, "cl_intel_subgroups"},
    {spv::CapabilitySubgroupBufferBlockIOINTEL, "cl_intel_subgroups"},
    {spv::CapabilitySubgroupImageBlockIOINTEL, "cl_intel_subgroups"},
    {spv::CapabilitySubgroupImageMediaBlockIOINTEL, "cl_intel_media_block_io"},
};

bool has_capability(const hw::Platform& platform, uint32_t value) {
  const Capability* row = std::ranges::find(kCapabilities, static_cast<spv::Capability>(value), &Capability::value);
  return row != std::end(kCapabilities) && (row->needs.empty() || abi::offers(platform, row->needs));
}

bool is_met(const Instruction& instruction, const hw::Platform& platform) {
  const Words& operands = instruction.operands;
  switch (instruction.opcode) {
    case spv::OpCapability: return has_capability(platform, operands[0]);
    case spv::OpMemoryModel: return operands == Words{spv::AddressingModelPhysical64, spv::MemoryModelOpenCL};
    case spv::OpEntryPoint: return operands[0] == spv::ExecutionModelKernel;
    case spv::OpExecutionMode:
      return operands[1] != spv::ExecutionModeInitializer && operands[1] != spv::ExecutionModeFinalizer;
    default: return true;
  }
}

}  // namespace

void check_requirements(const Module& module, const hw::Platform& platform) {
  for (const Instruction& instruction : module.instructions) {
    if (is_met(instruction, platform)) continue;
    throw abi::CompileError("the SPIR-V module has '" + to_string(instruction) + "', which this device cannot run" +
                            (instruction.opcode == spv::OpMemoryModel ? ": it needs Physical64 OpenCL" : ""));
  }
}

}  // namespace cruller::spirv
