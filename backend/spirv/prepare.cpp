#include "backend/spirv/prepare.h"

#include <algorithm>
#include <span>
#include <unordered_map>
#include <unordered_set>

#include "abi/compile_error.h"
#include "backend/spirv/survey.h"

namespace cruller::spirv {
namespace {

using Instructions = std::vector<Instruction>;

constexpr uint32_t kTranslatorVersion = 0x10400;  // 1.4, the last that it reads.

bool is_any_of(uint32_t value, std::initializer_list<uint32_t> list) { return std::ranges::count(list, value) != 0; }

std::string text_of(std::span<const uint32_t> words) { return reinterpret_cast<const char*>(words.data()); }

// The others are hints that nothing here would use.
bool matters(uint32_t decoration) {
  return is_any_of(decoration,
                   {spv::DecorationAlignment, spv::DecorationBuiltIn, spv::DecorationConstant, spv::DecorationCPacked,
                    spv::DecorationFPFastMathMode, spv::DecorationFPRoundingMode, spv::DecorationFuncParamAttr,
                    spv::DecorationLinkageAttributes, spv::DecorationNoSignedWrap, spv::DecorationNoUnsignedWrap,
                    spv::DecorationSaturatedConversion, spv::DecorationVolatile});
}

Instruction without_nontemporal(Instruction access, size_t mask_index) {
  if (mask_index < access.operands.size()) access.operands[mask_index] &= ~spv::ImageOperandsNontemporalMask;
  return access;
}

class Preparer : Survey {
 public:
  explicit Preparer(Module& module) : Survey(module), module_(module) {}

  Notes run() {
    for (const Instruction& instruction : module_.instructions) {
      advance_section(instruction.opcode);
      if (!is_dropped(instruction)) rewrite(instruction);
    }
    module_.version = std::min(module_.version, kTranslatorVersion);
    module_.instructions.clear();
    for (Instructions* section : {&preamble_, &globals_, &declarations_, &functions_}) {
      std::ranges::move(*section, std::back_inserter(module_.instructions));
    }
    return std::move(notes_);
  }

 private:
  void advance_section(spv::Op opcode) {
    const bool is_type = opcode >= spv::OpTypeVoid && opcode <= spv::OpTypeForwardPointer;
    if (is_type && out_ == &preamble_) out_ = &globals_;
    if (opcode == spv::OpFunction) out_ = &functions_;
  }

  bool is_debug_set(const Instruction& import) const {
    if (import.opcode != spv::OpExtInstImport) return false;
    const std::string name = text_of(import.operands);
    return name.starts_with("NonSemantic.") || name.find("Debug") != std::string::npos;
  }

  bool is_dropped(const Instruction& instruction) const {
    const Words& operands = instruction.operands;
    switch (instruction.opcode) {
      case spv::OpAssumeTrueKHR:
      case spv::OpExtension:  // What an extension adds comes with a capability, and those have been checked.
      case spv::OpNop:
      case spv::OpLine:
      case spv::OpNoLine:
      case spv::OpSource:
      case spv::OpSourceContinued:
      case spv::OpSourceExtension:
      case spv::OpModuleProcessed:
      case spv::OpMemberName:
      case spv::OpDecorateString:
      case spv::OpMemberDecorateString: return true;
      case spv::OpExtInstImport: return is_debug_set(instruction);
      case spv::OpExtInst: return is_debug_set(definition(operands[0]));
      case spv::OpDecorate: return !matters(operands[1]);
      case spv::OpDecorateId: return operands[1] != spv::DecorationAlignmentId;
      // Kernel argument queries use these names. The translator would take any other for a symbol, and merge equals.
      case spv::OpName:
        return !is_any_of(definition(operands[0]).opcode,
                          {spv::OpFunctionParameter, spv::OpTypeStruct, spv::OpTypeOpaque});
      default: return false;
    }
  }

  void rewrite(const Instruction& instruction) {
    const auto& [opcode, type, result, operands] = instruction;
    if (opcode != spv::OpVariable) flush_initializers();
    switch (opcode) {
      case spv::OpEntryPoint: kernel_names_[operands[1]] = text_of(std::span(operands).subspan(2)); break;
      case spv::OpExecutionMode: return add_mode(operands);
      case spv::OpExecutionModeId: return add_mode(with_literals(operands));
      case spv::OpDecorateId: return align(operands[0], number(operands[2]));
      case spv::OpDecorate:
        if (operands[1] != spv::DecorationAlignment) break;
        return align(operands[0], operands[2]);
      // The translator lets a built-in variable only be loaded whole.
      case spv::OpAccessChain:
      case spv::OpInBoundsAccessChain:
      case spv::OpPtrAccessChain:
      case spv::OpInBoundsPtrAccessChain:
        if (is_built_in_lane(instruction)) return;
        break;
      case spv::OpLoad:
        if (const Instruction& chain = definition(operands[0]); is_built_in_lane(chain)) {
          const Id whole = add(*out_, spv::OpLoad, pointee_of(chain.operands[0]), {chain.operands[0]});
          return out_->push_back({spv::OpVectorExtractDynamic, type, result, {whole, chain.operands.back()}});
        }
        break;
      case spv::OpLabel: block_ = result; break;
      case spv::OpPhi: return out_->push_back({opcode, type, result, entry_for_each_edge(operands)});
      case spv::OpFunctionParameter: align_local_pointer(instruction); break;
      case spv::OpConstantComposite: return out_->push_back(composite_as(instruction, type, result));
      case spv::OpSpecConstantOp:
        if (is_any_of(operands[0], {spv::OpPtrAccessChain, spv::OpInBoundsPtrAccessChain})) check_chain(instruction);
        break;
      case spv::OpVariable:
        if (operands.size() < 2) break;
        if (out_ != &functions_) {
          return out_->push_back({opcode, type, result, {operands[0], constant_as(operands[1], pointee_of(result))}});
        }
        // The translator would make one variable for all the work-items.
        initializers_.push_back({spv::OpStore, 0, 0, {result, operands[1]}});
        return out_->push_back({opcode, type, result, {operands[0]}});
      case spv::OpImageRead:
      case spv::OpImageSampleExplicitLod: return out_->push_back(without_nontemporal(instruction, 2));
      case spv::OpImageWrite: return out_->push_back(without_nontemporal(instruction, 3));
      default: return copy_or_defer(instruction);
    }
    out_->push_back(instruction);
  }

  void copy_or_defer(const Instruction& instruction) {
    const auto& [opcode, type, result, operands] = instruction;
    switch (opcode) {
      case spv::OpImage: return defer({spv::OpCopyObject, type, result, {image_of(operands[0])}}, 1);
      case spv::OpExpectKHR: return defer({spv::OpCopyObject, type, result, {operands[0]}}, 1);
      case spv::OpBitcast:
        if (is_pointer(definition(type)) == is_pointer(type_of(operands[0]))) break;
        return defer(instruction, 1);
      case spv::OpSizeOf: return defer(instruction, 1, pointee_of(operands[0]));
      case spv::OpPtrDiff:
      case spv::OpCopyMemory: return defer(instruction, 2, pointee_of(operands[0]));
      case spv::OpCopyMemorySized:
      case spv::OpSDotAccSat:
      case spv::OpUDotAccSat:
      case spv::OpSUDotAccSat: return defer(instruction, 3);
      case spv::OpSDot:
      case spv::OpUDot:
      case spv::OpSUDot: return defer(instruction, 2);
      // The translator cannot reach into a vector that is a member.
      case spv::OpCompositeExtract:
        if (operands.size() <= 2) break;
        return defer(instruction, 1);
      case spv::OpCompositeInsert:
        if (operands.size() <= 3) break;
        return defer(instruction, 2);
      case spv::OpVectorShuffle:
        if (&type_of(operands[0]) == &type_of(operands[1])) break;
        return defer(instruction, 2);
      case spv::OpShiftLeftLogical:
      case spv::OpShiftRightLogical:
      case spv::OpShiftRightArithmetic:
        if (&type_of(operands[0]) == &type_of(operands[1])) break;
        [[fallthrough]];
      case spv::OpBitCount:
      case spv::OpCompositeConstruct:
      case spv::OpCopyLogical:
      case spv::OpCopyObject:
      case spv::OpIAddCarry:
      case spv::OpISubBorrow:
      case spv::OpPtrEqual:
      case spv::OpPtrNotEqual:
      case spv::OpSMulExtended:
      case spv::OpUMulExtended: return defer(instruction, operands.size());
      default: break;
    }
    out_->push_back(instruction);
  }

  // Clang 22 writes a byte offset into an initializer as if it were an index, and only the type betrays it.
  void check_chain(const Instruction& chain) const {
    Id type = pointee_of(chain.operands[1]);
    for (const Id index : std::span(chain.operands).subspan(3)) type = member_type(type, number(index));
    if (type == pointee_of(chain.result)) return;
    throw abi::CompileError("the address %" + std::to_string(chain.result) + " does not have the type that it states");
  }

  // LLVM's SPIR-V back end guesses what each pointer in an initializer points to, and its guesses disagree.
  Id constant_as(Id constant, Id type) {
    const Instruction& original = definition(constant);
    if (original.type == type) return constant;
    if (is_pointer(definition(type))) return add(*out_, spv::OpSpecConstantOp, type, {spv::OpBitcast, constant});
    if (original.opcode == spv::OpConstantNull) return add(*out_, spv::OpConstantNull, type);
    if (original.opcode != spv::OpConstantComposite) return constant;
    out_->push_back(composite_as(original, type, module_.bound++));
    return out_->back().result;
  }

  Instruction composite_as(const Instruction& original, Id type, Id result) {
    Words members = original.operands;
    for (size_t i = 0; i < members.size(); ++i) members[i] = constant_as(members[i], member_type(type, i));
    return {spv::OpConstantComposite, type, result, members};
  }

  // SPIR-V names each parent once, and LLVM once for each of its edges. The translator copies whichever it is given.
  Words entry_for_each_edge(const Words& entries) const {
    Words result;
    std::unordered_set<Id> parents;
    for (size_t i = 0; i + 1 < entries.size(); i += 2) {
      if (!parents.insert(entries[i + 1]).second) continue;
      for (size_t count = edge_count(entries[i + 1], block_); count > 0; --count) {
        result.insert(result.end(), {entries[i], entries[i + 1]});
      }
    }
    return result;
  }

  bool is_built_in_lane(const Instruction& chain) const {
    const bool is_indexed = is_any_of(chain.opcode, {spv::OpAccessChain, spv::OpInBoundsAccessChain});
    const bool is_offset = is_any_of(chain.opcode, {spv::OpPtrAccessChain, spv::OpInBoundsPtrAccessChain});
    if (!(is_indexed && chain.operands.size() == 2) && !(is_offset && chain.operands.size() == 3)) return false;
    const Instruction& base = definition(chain.operands[0]);
    return base.opcode == spv::OpVariable && base.operands[0] == spv::StorageClassInput;
  }

  Id image_of(Id sampled_image) const {
    const Instruction& pair = definition(sampled_image);
    if (pair.opcode != spv::OpSampledImage) throw abi::CompileError("OpImage must be given an OpSampledImage");
    return pair.operands[0];
  }

  Words with_literals(Words mode) const {
    if (mode[1] == spv::ExecutionModeLocalSizeId) mode[1] = spv::ExecutionModeLocalSize;
    if (mode[1] == spv::ExecutionModeLocalSizeHintId) mode[1] = spv::ExecutionModeLocalSizeHint;
    for (uint32_t& operand : std::span(mode).subspan(2)) operand = number(operand);
    return mode;
  }

  void add_mode(const Words& mode) {
    if (is_any_of(mode[1], {spv::ExecutionModeSubgroupsPerWorkgroup, spv::ExecutionModeSubgroupsPerWorkgroupId})) {
      notes_.sub_groups[kernel_names_[mode[0]]] = mode[2];
    } else {
      out_->push_back({spv::OpExecutionMode, 0, 0, mode});
    }
  }

  // LLVM's pointers have no type, so only this tells the driver how to place a kernel's local argument.
  void align_local_pointer(const Instruction& parameter) {
    const Instruction& type = definition(parameter.type);
    if (!is_pointer(type) || type.operands[0] != spv::StorageClassWorkgroup) return;
    if (!has_stated_alignment(parameter.result)) align(parameter.result, natural_alignment(type.operands[1]));
  }

  // The lowest bit is taken because Clang 22 writes 128 as -128.
  void align(Id target, uint32_t alignment) {
    if (alignment != 0) decorate(target, spv::DecorationAlignment, {alignment & -alignment});
  }

  void flush_initializers() {
    std::ranges::move(initializers_, std::back_inserter(*out_));
    initializers_.clear();
  }

  void decorate(Id target, spv::Decoration decoration, Words operands) {
    operands.insert(operands.begin(), {target, static_cast<uint32_t>(decoration)});
    preamble_.push_back({spv::OpDecorate, 0, 0, std::move(operands)});
  }

  Id add(Instructions& section, spv::Op opcode, Id type, Words operands = {}) {
    section.push_back({opcode, type, module_.bound, std::move(operands)});
    return module_.bound++;
  }

  Id void_type() {
    if (!void_type_) void_type_ = add(globals_, spv::OpTypeVoid, 0);
    return void_type_;
  }

  // The first `id_count` operands become arguments.
  void defer(const Instruction& instruction, size_t id_count, Id pointee = 0) {
    const auto literals = instruction.operands.begin() + static_cast<ptrdiff_t>(id_count);
    Words arguments(instruction.operands.begin(), literals);
    Words types = {instruction.type ? instruction.type : void_type()};
    for (const Id argument : arguments) types.push_back(type_of(argument).result);
    if (pointee) {
      types.push_back(pointee);
      arguments.push_back(add(globals_, spv::OpUndef, pointee));
    }
    const Deferred deferred{instruction.opcode, Words(literals, instruction.operands.end())};
    Id& function = functions_by_use_[{deferred, types}];
    if (!function) function = declare(deferred, types);
    arguments.insert(arguments.begin(), function);
    out_->push_back(
        {spv::OpFunctionCall, types[0], instruction.result ? instruction.result : module_.bound++, arguments});
  }

  // `types` are those of the result and the parameters.
  Id declare(const Deferred& deferred, const Words& types) {
    const Id signature = add(globals_, spv::OpTypeFunction, 0, types);
    const Id function = add(declarations_, spv::OpFunction, types[0], {spv::FunctionControlMaskNone, signature});
    for (const Id type : std::span(types).subspan(1)) add(declarations_, spv::OpFunctionParameter, type);
    declarations_.push_back({spv::OpFunctionEnd});

    const std::string name = "cruller.deferred." + std::to_string(function);
    Words linkage = to_words(name);
    linkage.push_back(spv::LinkageTypeImport);
    decorate(function, spv::DecorationLinkageAttributes, linkage);
    notes_.deferred.emplace(name, deferred);
    return function;
  }

  Module& module_;
  Notes notes_;

  std::unordered_map<Id, std::string> kernel_names_;
  Id block_ = 0;

  // The new module, in this order. The preamble ends with the decorations.
  Instructions preamble_, globals_, declarations_, functions_;
  Instructions* out_ = &preamble_;
  Instructions initializers_;  // Stores that wait for the last of a function's variables.
  std::map<std::pair<Deferred, Words>, Id> functions_by_use_;
  Id void_type_ = 0;
};

}  // namespace

Notes prepare(Module& module) { return Preparer(module).run(); }

}  // namespace cruller::spirv
