#include "backend/middle/work_items.h"

#include <llvm/IR/ConstantRange.h>
#include <llvm/IR/InstIterator.h>

#include "backend/middle/address_spaces.h"
#include "backend/middle/kernel_interface.h"
#include "backend/middle/rewriting.h"

namespace cruller::middle {
namespace {

using namespace llvm;
using abi::ConstantKind;

constexpr uint32_t kMaxGroupSize = 1024;
constexpr uint64_t kMaxUsualSize = uint64_t{1} << 31;

// "_Z13get_global_idj" gives "get_global_id".
StringRef source_name(StringRef symbol) {
  size_t length = 0;
  if (symbol.consume_front("_Z") && !symbol.consumeInteger(10, length)) return symbol.take_front(length);
  return symbol;
}

bool observes_groups(StringRef name, const CallInst& site) {
  const std::optional<Intrinsic> intrinsic = called_intrinsic(site);
  if (!intrinsic) return name.contains("local") || name.contains("group") || name == "barrier";
  return site.isConvergent() ||
         is_contained({Intrinsic::LocalId, Intrinsic::GroupId, Intrinsic::Lane, Intrinsic::SimdWidth}, *intrinsic);
}

class WorkItemLowering {
 public:
  WorkItemLowering(Function& kernel, KernelInterface& interface, bool is_huge)
      : builder_(kernel.getContext()),
        interface_(interface),
        id_type_(is_huge ? builder_.getInt64Ty() : builder_.getInt32Ty()) {}

  void lower(CallInst& site) {
    builder_.SetInsertPoint(&site);
    const StringRef name = source_name(site.getCalledOperand()->getName());
    interface_.kernel().observes_groups |= observes_groups(name, site);
    if (Value* result = query(name, site)) {
      replace(site, result);
    } else if (synchronize(name, site)) {
      site.eraseFromParent();
    }
  }

 private:
  using Query = Value* (WorkItemLowering::*)(unsigned dimension);

  Value* query(StringRef name, CallInst& site) {
    if (name == "get_global_id") return by_dimension(site, &WorkItemLowering::global_id, 0);
    if (name == "get_global_size") return by_dimension(site, &WorkItemLowering::global_size, 1);
    if (name == "get_global_offset") return by_dimension(site, &WorkItemLowering::global_offset, 0);
    if (name == "get_local_id") return by_dimension(site, &WorkItemLowering::local_id, 0);
    if (name == "get_local_size") return by_dimension(site, &WorkItemLowering::local_size, 1);
    if (name == "get_enqueued_local_size") return by_dimension(site, &WorkItemLowering::enqueued_local_size, 1);
    if (name == "get_group_id") return by_dimension(site, &WorkItemLowering::group_id, 0);
    if (name == "get_num_groups") return by_dimension(site, &WorkItemLowering::group_count, 1);
    if (name == "get_work_dim") return bounded(constant(ConstantKind::WorkDimensions, 0), 1, 3);
    if (name == "get_global_linear_id") {
      return linear(&WorkItemLowering::id_without_offset, &WorkItemLowering::global_size, site.getType());
    }
    if (name == "get_local_linear_id") {
      Value* id = linear(&WorkItemLowering::local_id, &WorkItemLowering::local_size, builder_.getInt32Ty());
      return builder_.CreateZExt(id, site.getType());
    }
    if (name == StringRef(kSubGroupStartQuery)) return builder_.CreateZExt(sub_group_start(), site.getType());
    if (name == "__to_global" || name == "__to_local" || name == "__to_private") {
      auto* type = cast<PointerType>(site.getType());
      Value* pointer = site.getArgOperand(0);
      return builder_.CreateSelect(points_into(pointer, type->getAddressSpace()),
                                   builder_.CreateAddrSpaceCast(pointer, type), ConstantPointerNull::get(type));
    }
    if (name == "get_fence") {
      return builder_.CreateSelect(points_into(site.getArgOperand(0), kLocalSpace), builder_.getInt32(kLocalFence),
                                   builder_.getInt32(kGlobalFence));
    }
    return nullptr;
  }

  bool synchronize(StringRef name, CallInst& site) {
    const bool is_barrier = name == "barrier" || name == "work_group_barrier";
    if (!is_barrier &&
        !is_contained({"mem_fence", "read_mem_fence", "write_mem_fence", "atomic_work_item_fence"}, name)) {
      return false;
    }
    const auto* given = dyn_cast<ConstantInt>(site.getArgOperand(0));
    const uint32_t flags = (given ? given->getZExtValue() : ~0U) & (kLocalFence | kGlobalFence | kImageFence);
    if (flags) call(builder_, Intrinsic::Fence, builder_.getVoidTy(), {builder_.getInt32(flags)});
    if (is_barrier) call(builder_, Intrinsic::Barrier, builder_.getVoidTy());
    return true;
  }

  // At the kernel's entry, where lane 0 is sure to run. Taking it from that lane shows that it is uniform.
  Value* sub_group_start() {
    if (sub_group_start_) return sub_group_start_;
    const IRBuilderBase::InsertPointGuard guard(builder_);
    builder_.SetInsertPoint(&builder_.GetInsertBlock()->getParent()->getEntryBlock().front());
    Value* id = linear(&WorkItemLowering::local_id, &WorkItemLowering::local_size, builder_.getInt32Ty());
    sub_group_start_ = call(builder_, Intrinsic::Shuffle, id->getType(), {id, builder_.getInt32(0)});
    return bounded(sub_group_start_, 0, kMaxGroupSize - 1);
  }

  Value* points_into(Value* pointer, unsigned space) {
    Value* tag = builder_.CreateLShr(builder_.CreatePtrToInt(pointer, builder_.getInt64Ty()), 32);
    Value* is_local = builder_.CreateICmpEQ(tag, builder_.getInt64(kLocalBase >> 32));
    Value* is_private = builder_.CreateICmpEQ(tag, builder_.getInt64(kPrivateBase >> 32));
    if (space == kGlobalSpace) return builder_.CreateNot(builder_.CreateOr(is_local, is_private));
    return space == kLocalSpace ? is_local : is_private;
  }

  Value* by_dimension(CallInst& site, Query property, uint64_t otherwise) {
    Value* dimension = site.getArgOperand(0);
    Value* result = ConstantInt::get(site.getType(), otherwise);
    for (unsigned i = 0; i < 3; ++i) {
      Value* is_chosen = builder_.CreateICmpEQ(dimension, builder_.getInt32(i));
      if (is_chosen == builder_.getFalse()) continue;
      Value* value = builder_.CreateZExt((this->*property)(i), site.getType());
      result = is_chosen == builder_.getTrue() ? value : builder_.CreateSelect(is_chosen, value, result);
    }
    return result;
  }

  Value* linear(Query id, Query size, Type* type) {
    Value* result = builder_.CreateZExt((this->*id)(2), type);
    for (const unsigned dimension : {1, 0}) {
      result = builder_.CreateNUWMul(result, builder_.CreateZExt((this->*size)(dimension), type));
      result = builder_.CreateNUWAdd(result, builder_.CreateZExt((this->*id)(dimension), type));
    }
    return result;
  }

  Value* constant(ConstantKind kind, unsigned dimension, Type* type = nullptr) {
    return interface_.constant(builder_, type ? type : builder_.getInt32Ty(), kind, dimension);
  }

  static Value* bounded(Value* value, uint64_t lowest, uint64_t highest) {
    const unsigned bits = bit_size(value);
    cast<CallInst>(value)->addRangeRetAttr(ConstantRange(APInt(bits, lowest), APInt(bits, highest + 1)));
    return value;
  }

  bool is_huge() const { return id_type_->isIntegerTy(64); }
  Value* bounded_unless_huge(Value* value, uint64_t lowest, uint64_t highest) {
    return is_huge() ? value : bounded(value, lowest, highest);
  }

  uint32_t required_size(unsigned dimension) { return interface_.kernel().required_local_size[dimension]; }

  Value* local_id(unsigned dimension) {
    const uint32_t size = required_size(dimension);
    if (size == 1) return builder_.getInt32(0);
    Value* id = call(builder_, Intrinsic::LocalId, builder_.getInt32Ty(), {builder_.getInt32(dimension)});
    return bounded(id, 0, (size ? size : kMaxGroupSize) - 1);
  }

  Value* enqueued_local_size(unsigned dimension) {
    if (required_size(dimension)) return builder_.getInt32(required_size(dimension));
    return bounded(constant(ConstantKind::EnqueuedLocalSize, dimension), 1, kMaxGroupSize);
  }

  Value* local_size(unsigned dimension) {
    if (interface_.kernel().needs_uniform_groups) return enqueued_local_size(dimension);
    return bounded(constant(ConstantKind::LocalSize, dimension), 1, kMaxGroupSize);
  }

  Value* group_id(unsigned dimension) {
    Value* id = call(builder_, Intrinsic::GroupId, builder_.getInt32Ty(), {builder_.getInt32(dimension)});
    return bounded_unless_huge(id, 0, kMaxUsualSize - 1);
  }

  Value* group_count(unsigned dimension) { return constant(ConstantKind::GroupCount, dimension); }
  Value* global_size(unsigned dimension) { return constant(ConstantKind::GlobalSize, dimension, id_type_); }
  Value* global_offset(unsigned dimension) {
    return bounded_unless_huge(constant(ConstantKind::GlobalOffset, dimension, id_type_), 0, kMaxUsualSize - 1);
  }

  Value* add_ids(Value* a, Value* b) {
    return builder_.CreateAdd(a, builder_.CreateZExt(b, id_type_), "", /*HasNUW=*/true, /*HasNSW=*/!is_huge());
  }

  Value* group_start(unsigned dimension) {
    return builder_.CreateMul(builder_.CreateZExt(group_id(dimension), id_type_),
                              builder_.CreateZExt(enqueued_local_size(dimension), id_type_), "", /*HasNUW=*/true,
                              /*HasNSW=*/!is_huge());
  }

  Value* id_without_offset(unsigned dimension) {
    Value* start = group_start(dimension);
    return add_ids(start, local_id(dimension));
  }

  // The uniform terms come first, so that lanes pay for one addition.
  Value* global_id(unsigned dimension) {
    Value* start = group_start(dimension);
    start = add_ids(start, global_offset(dimension));
    return add_ids(start, local_id(dimension));
  }

  Builder builder_;
  KernelInterface& interface_;
  Type* id_type_;
  Value* sub_group_start_ = nullptr;
};

}  // namespace

void lower_work_item_functions(Function& kernel, KernelInterface& interface, bool is_huge) {
  interface.kernel().observes_groups = false;
  WorkItemLowering lowering(kernel, interface, is_huge);
  for (Instruction& instruction : make_early_inc_range(instructions(kernel))) {
    auto* site = dyn_cast<CallInst>(&instruction);
    if (site && !site->getIntrinsicID()) lowering.lower(*site);
  }
}

}  // namespace cruller::middle
