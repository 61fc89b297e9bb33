#include "backend/middle/kernel_interface.h"

#include <CL/cl.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/InstIterator.h>

#include "abi/compile_error.h"
#include "backend/middle/address_spaces.h"
#include "backend/middle/printf.h"
#include "backend/middle/rewriting.h"

namespace cruller::middle {
namespace {

using namespace llvm;

// Indices from 240 up are reserved or have special meanings (Mesa, brw_eu_defines.h: BRW_MAX_BINDING_TABLE_SIZE).
constexpr size_t kMaxSurfaces = 240;

StringRef argument_info(const Argument& argument, StringRef key) {
  const MDNode* list = argument.getParent()->getMetadata(key);
  if (!list || argument.getArgNo() >= list->getNumOperands()) return "";
  return cast<MDString>(list->getOperand(argument.getArgNo()))->getString();
}

uint32_t image_type(StringRef type_name) {
  return StringSwitch<uint32_t>(type_name)
      .Case("image1d_t", CL_MEM_OBJECT_IMAGE1D)
      .Case("image1d_array_t", CL_MEM_OBJECT_IMAGE1D_ARRAY)
      .Case("image1d_buffer_t", CL_MEM_OBJECT_IMAGE1D_BUFFER)
      .Cases({"image2d_t", "image2d_depth_t"}, CL_MEM_OBJECT_IMAGE2D)
      .Cases({"image2d_array_t", "image2d_array_depth_t"}, CL_MEM_OBJECT_IMAGE2D_ARRAY)
      .Case("image3d_t", CL_MEM_OBJECT_IMAGE3D)
      .Default(0);
}

abi::Argument describe(const Argument& parameter) {
  abi::Argument argument;
  argument.name = argument_info(parameter, "kernel_arg_name");
  argument.type_name = argument_info(parameter, "kernel_arg_type");
  const StringRef qualifiers = argument_info(parameter, "kernel_arg_type_qual");
  argument.is_const = qualifiers.contains("const");
  argument.is_restrict = qualifiers.contains("restrict");
  argument.is_volatile = qualifiers.contains("volatile");

  const StringRef base_type = argument_info(parameter, "kernel_arg_base_type");
  Type* type = parameter.hasByValAttr() ? parameter.getParamByValType() : parameter.getType();
  argument.image_type = image_type(base_type);
  if (argument.image_type) {
    argument.kind = abi::ArgumentKind::Image;
    argument.access = StringSwitch<abi::Access>(argument_info(parameter, "kernel_arg_access_qual"))
                          .Case("write_only", abi::Access::WriteOnly)
                          .Case("read_write", abi::Access::ReadWrite)
                          .Default(abi::Access::ReadOnly);
    argument.may_write = argument.access != abi::Access::ReadOnly;
  } else if (base_type == "sampler_t") {
    argument.kind = abi::ArgumentKind::Sampler;
  } else if (type->isTargetExtTy()) {
    throw abi::CompileError("kernel arguments of type '" + argument.type_name + "' are not supported");
  } else if (!type->isPointerTy()) {
    argument.size = parameter.getParent()->getDataLayout().getTypeAllocSize(type);
  } else if (type->getPointerAddressSpace() == kLocalSpace) {
    argument.kind = abi::ArgumentKind::LocalPointer;
    argument.alignment = std::max<uint32_t>(parameter.getParamAlign().valueOrOne().value(), 4);
  } else {
    const bool is_constant = type->getPointerAddressSpace() == kConstantSpace;
    argument.kind = is_constant ? abi::ArgumentKind::ConstantPointer : abi::ArgumentKind::GlobalPointer;
  }
  return argument;
}

uint32_t number(const MDNode& node, unsigned index) {
  return mdconst::extract<ConstantInt>(node.getOperand(index))->getZExtValue();
}

std::string hinted_type_name(const MDNode& hint) {
  Type* type = cast<ValueAsMetadata>(hint.getOperand(0))->getType();
  const unsigned size_class = Log2_32(type->getScalarSizeInBits() / 8);
  std::string name = type->isFPOrFPVectorTy() ? std::array{"", "half", "float", "double"}[size_class]
                                              : std::array{"char", "short", "int", "long"}[size_class];
  if (type->isIntOrIntVectorTy() && !number(hint, 1)) name.insert(0, "u");
  if (const auto* vector = dyn_cast<FixedVectorType>(type)) name += std::to_string(vector->getNumElements());
  return name;
}

std::string attribute_text(const Function& function) {
  std::vector<std::string> attributes;
  for (const std::string name : {"reqd_work_group_size", "work_group_size_hint", "intel_reqd_sub_group_size"}) {
    const MDNode* node = function.getMetadata(name);
    if (!node) continue;
    std::vector<std::string> numbers;
    for (unsigned i = 0; i < node->getNumOperands(); ++i) numbers.push_back(std::to_string(number(*node, i)));
    attributes.push_back(name + "(" + join(numbers, ",") + ")");
  }
  if (const MDNode* hint = function.getMetadata("vec_type_hint")) {
    attributes.push_back("vec_type_hint(" + hinted_type_name(*hint) + ")");
  }
  return join(attributes, " ");
}

// With no stated work-group size, the narrowest width allows the most sub-groups.
uint32_t width_for_sub_groups(const abi::Kernel& kernel) {
  const auto& [x, y, z] = kernel.required_local_size;
  for (const uint32_t width : {8, 16, 32}) {
    if (kernel.required_simd_width != 0 && kernel.required_simd_width != width) continue;
    if (x == 0 || divideCeil(uint64_t{x} * y * z, width) == kernel.required_sub_groups) return width;
  }
  throw abi::CompileError("no sub-group size divides the work-group of kernel '" + kernel.name + "' into " +
                          std::to_string(kernel.required_sub_groups) + " sub-groups");
}

template <typename T>
uint32_t index_in(std::vector<T>& table, const T& entry) {
  const auto index = static_cast<uint32_t>(find(table, entry) - table.begin());
  if (index == table.size()) table.push_back(entry);
  return index;
}

bool continues(const abi::Constant& first, const abi::Constant& second) {
  return first.kind == second.kind && first.index == second.index &&
         first.source_offset + first.size == second.source_offset;
}

}  // namespace

KernelInterface::KernelInterface(const Function& function) {
  kernel_.name = function.getName();
  kernel_.attributes = attribute_text(function);
  for (const Argument& parameter : function.args()) kernel_.arguments.push_back(describe(parameter));
  if (const MDNode* size = function.getMetadata("reqd_work_group_size")) {
    kernel_.required_local_size = {number(*size, 0), number(*size, 1), number(*size, 2)};
  }
  if (const MDNode* width = function.getMetadata("intel_reqd_sub_group_size")) {
    kernel_.required_simd_width = number(*width, 0);
  }
  kernel_.required_sub_groups = function.getFnAttributeAsParsedInteger("required-sub-groups");
  if (kernel_.required_sub_groups != 0) kernel_.required_simd_width = width_for_sub_groups(kernel_);
  kernel_.needs_uniform_groups = function.getFnAttribute("uniform-work-group-size").getValueAsString() != "false";
}

Value* KernelInterface::constant(IRBuilderBase& builder, Type* type, abi::ConstantKind kind, uint32_t index,
                                 uint32_t source_offset) {
  const uint32_t size = type->getScalarSizeInBits() / 8;
  const auto [entry, is_new] = request_indices_.try_emplace({kind, index, source_offset, size}, requested_.size());
  if (is_new) requested_.push_back({kind, index, source_offset, size});
  return call(builder, Intrinsic::Constant, type, {builder.getInt32(entry->second)});
}

bool KernelInterface::has_room_for(const abi::Surface& surface) const {
  return kernel_.surfaces.size() < kMaxSurfaces || is_contained(kernel_.surfaces, surface);
}

uint32_t KernelInterface::surface(abi::SurfaceKind kind, uint32_t argument) {
  if (!has_room_for({kind, argument})) {
    throw abi::CompileError("kernel '" + kernel_.name + "' uses more than " + std::to_string(kMaxSurfaces) + " images");
  }
  return index_in(kernel_.surfaces, {kind, argument});
}

uint32_t KernelInterface::sampler(const abi::Sampler& sampler) { return index_in(kernel_.samplers, sampler); }

abi::Kernel KernelInterface::finish(Function& function) {
  std::vector<CallInst*> reads;
  std::vector<bool> is_read(requested_.size());
  for (Instruction& instruction : instructions(function)) {
    if (called_intrinsic(instruction) != Intrinsic::Constant) continue;
    reads.push_back(cast<CallInst>(&instruction));
    is_read[constant_operand(*reads.back(), 0)] = true;
  }

  // Largest first, so that each is aligned with no padding.
  for (const uint32_t size : {8, 4, 2, 1}) {
    for (const uint32_t request : make_second_range(request_indices_)) {
      abi::Constant& slice = requested_[request];
      if (slice.size != size || !is_read[request]) continue;
      slice.offset = kernel_.constant_bytes;
      kernel_.constant_bytes += size;
      if (!kernel_.constants.empty() && continues(kernel_.constants.back(), slice)) {
        kernel_.constants.back().size += size;
      } else {
        kernel_.constants.push_back(slice);
      }
    }
  }
  Type* offset_type = Type::getInt32Ty(function.getContext());
  for (CallInst* read : reads) {
    read->setArgOperand(0, ConstantInt::get(offset_type, requested_[constant_operand(*read, 0)].offset));
  }
  kernel_.observes_groups |= has_local_memory(kernel_);
  return std::move(kernel_);
}

bool has_local_memory(const abi::Kernel& kernel) {
  return kernel.local_bytes ||
         is_contained(map_range(kernel.arguments, std::mem_fn(&abi::Argument::kind)), abi::ArgumentKind::LocalPointer);
}

bool is_printf_buffer(const Value& value) {
  const auto* site = dyn_cast<CallInst>(&value);
  return site && site->getCalledOperand()->getName() == kPrintfBufferFunction;
}

}  // namespace cruller::middle
