// Programs that use sub-groups often state no size, and count on what Intel's compiler picks: never 32, and 8 if
// their work-groups are 8 wide. CLBlast's GEMM and OpenCV's GEMM and softmax give wrong results otherwise.
//
// A block message is shaped by the size, so a kernel that has one gets the widest size that is allowed.
#include "backend/middle/sub_group_size.h"

#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/InstIterator.h>

#include <algorithm>
#include <string>

#include "abi/compile_error.h"
#include "backend/middle/messages.h"
#include "hw/messages.h"

namespace cruller::middle {
namespace {

using namespace llvm;

constexpr StringLiteral kNarrowestAttribute = "narrowest-simd";
constexpr StringLiteral kWidestAttribute = "widest-simd";

SimdRange possible_range(const abi::Kernel& kernel, const hw::Platform& platform) {
  // Without goto, nothing can mask more than sixteen lanes.
  SimdRange range{.widest = platform.has_goto ? 32U : 16U};
  if (const uint32_t required = kernel.required_simd_width) {
    if (required < range.narrowest || required > range.widest || !isPowerOf2_32(required)) {
      throw abi::CompileError("kernel '" + kernel.name + "' requires a sub-group size of " + std::to_string(required) +
                              ", and this GPU has " + (platform.has_goto ? "8, 16 and 32" : "8 and 16"));
    }
    return {required, required};
  }
  const auto& [x, y, z] = kernel.required_local_size;
  while (range.narrowest < range.widest &&
         uint64_t{x} * y * z > uint64_t{range.narrowest} * platform.max_group_threads) {
    range.narrowest *= 2;
  }
  return range;
}

uint32_t widest_expected(const abi::Kernel& kernel) {
  const auto* row = std::ranges::find_if(kernel.required_local_size, [](uint32_t size) { return size > 1; });
  return row != kernel.required_local_size.end() && *row == 8 ? 8 : 16;
}

// No message moves less than an oword, so each lane reaches its own element.
void replace_if_too_small(CallInst& block, uint32_t width) {
  const bool reads = called_intrinsic(block) == Intrinsic::BlockLoad;
  Value* data = reads ? &block : block.getArgOperand(block.arg_size() - 1);
  if (width * data->getType()->getPrimitiveSizeInBits() >= 8 * hw::msg::kOwordBytes) return;
  Builder builder(&block);
  Value* lane = call(builder, Intrinsic::Lane, builder.getInt32Ty());
  Value* own = builder.CreateGEP(data->getType(), block.getArgOperand(kAddressOperand), lane);
  if (reads) return replace(block, builder.CreateLoad(data->getType(), own));
  builder.CreateStore(data, own);
  block.eraseFromParent();
}

}  // namespace

SimdRange limit_sub_group_size(Function& function, const abi::Kernel& kernel, const hw::Platform& platform) {
  std::vector<Instruction*> marks;
  std::vector<Instruction*> queries;
  std::vector<CallInst*> lanes;
  std::vector<CallInst*> buffer_blocks;
  bool has_blocks = false;
  for (Instruction& instruction : instructions(function)) {
    auto* site = dyn_cast<CallInst>(&instruction);
    if (!site) continue;
    const std::optional<Intrinsic> intrinsic = called_intrinsic(*site);
    if (site->getCalledOperand()->getName() == StringRef(kSubGroupsMark)) marks.push_back(site);
    if (intrinsic == Intrinsic::SimdWidth) queries.push_back(site);
    if (intrinsic == Intrinsic::Lane) lanes.push_back(site);
    if (is_buffer_block(intrinsic)) buffer_blocks.push_back(site);
    has_blocks |= is_block(intrinsic);
  }

  SimdRange range = possible_range(kernel, platform);
  if (has_blocks || !marks.empty()) range.widest = std::clamp(widest_expected(kernel), range.narrowest, range.widest);
  if (has_blocks) range.narrowest = range.widest;
  erase_all(marks);
  for (CallInst* lane : lanes) lane->addRangeRetAttr(ConstantRange(APInt(32, 0), APInt(32, range.widest)));
  if (range.narrowest != range.widest) return range;
  for (Instruction* query : queries) replace(*query, ConstantInt::get(query->getType(), range.widest));
  for (CallInst* block : buffer_blocks) replace_if_too_small(*block, range.widest);
  return range;
}

void set_simd_range(Function& function, SimdRange range) {
  function.addFnAttr(kNarrowestAttribute, std::to_string(range.narrowest));
  function.addFnAttr(kWidestAttribute, std::to_string(range.widest));
}

SimdRange simd_range(const Function& function) {
  return {static_cast<uint32_t>(function.getFnAttributeAsParsedInteger(kNarrowestAttribute)),
          static_cast<uint32_t>(function.getFnAttributeAsParsedInteger(kWidestAttribute))};
}

// A kernel that cannot see its sub-groups need only take as large a work-group, and at 16 every GPU takes the largest.
void honour_known_width(Function& function, uint32_t width) {
  const bool sees_sub_groups = any_of(instructions(function), [](const Instruction& instruction) {
    using enum Intrinsic;
    const std::optional<Intrinsic> intrinsic = called_intrinsic(instruction);
    return intrinsic && is_contained({Lane, SimdWidth, Shuffle, Scan, Reduce, Ballot}, *intrinsic);
  });
  SimdRange range = simd_range(function);
  width = std::clamp(width, range.narrowest, range.widest);
  range.narrowest = std::max(range.narrowest, std::min(width, 16U));
  set_simd_range(function, sees_sub_groups ? SimdRange{width, width} : range);
}

}  // namespace cruller::middle
