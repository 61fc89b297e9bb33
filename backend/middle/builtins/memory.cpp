// Vector loads and stores, asynchronous copies, atomics and work-group collectives.
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include "backend/middle/address_spaces.h"
#include "backend/middle/builtins/recipe.h"
#include "backend/middle/builtins/suffixes.h"

namespace cruller::middle::builtins {
namespace {

using llvm::AtomicOrdering;
using llvm::AtomicRMWInst;

Element pointee(const Call& call, size_t index) {
  const ParameterType& type = call.signature.parameters[index];
  if (type.bits < 8) reject(call);
  return {type.kind, type.bits};
}

// ---- vload and vstore

struct VectorAccess {
  llvm::Type* type;
  llvm::Value* address;
  llvm::Align alignment;
  Rounding rounding;
  bool converts_half;
};

// The offset and the pointer are the last two operands.
VectorAccess vector_access(const Call& call, std::string_view stem) {
  Suffixes suffixes(call.signature.name, stem);
  const bool is_aligned = suffixes.accept("a");
  const bool converts_half = suffixes.accept("_half");
  const unsigned lanes = suffixes.lanes();
  const Rounding rounding = suffixes.rounding().value_or(Rounding::NearestEven);
  if (!suffixes.empty()) reject(call);

  const size_t last = call.operands.size() - 1;
  const Element element = pointee(call, last);
  const unsigned stride = is_aligned && lanes == 3 ? 4 : lanes;
  llvm::Type* step = llvm::ArrayType::get(call[0].type(element, 1), stride);
  return {call[0].type(element, lanes),
          call.builder.CreateInBoundsGEP(step, call[last].value(), call[last - 1].value()),
          llvm::Align(element.bits / 8 * (is_aligned ? stride : 1)), rounding, converts_half};
}

Expr vload(const Call& call) {
  const VectorAccess access = vector_access(call, "vload");
  const Expr loaded(call.builder, call.builder.CreateAlignedLoad(access.type, access.address, access.alignment));
  return access.converts_half ? loaded.to(kFloat) : loaded;
}

Expr vstore(const Call& call) {
  const VectorAccess access = vector_access(call, "vstore");
  const Expr data = access.converts_half ? convert(call[0], kHalf, access.rounding) : call[0];
  call.builder.CreateAlignedStore(data.value(), access.address, access.alignment);
  return data;
}

// ---- Atomics

// OpenCL C's memory_order, as Clang's headers number it.
enum MemoryOrder : uint8_t { kRelaxed = 0, kAcquire = 2, kRelease = 3, kAcquireRelease = 4, kSequential = 5 };

// The order is the operand at `index`. Where it is absent or not yet known, the strongest will do.
uint64_t memory_order(const Call& call, size_t index) {
  const auto* order = index < call.operands.size() ? llvm::dyn_cast<llvm::ConstantInt>(call[index].value()) : nullptr;
  return order ? order->getZExtValue() : uint64_t{kSequential};
}

// The hardware's atomics are relaxed, so fences around them give the order.
template <class Operation>
Expr ordered(const Call& call, uint64_t order, Operation operation) {
  if (order != kRelaxed && order != kAcquire) call.builder.CreateFence(AtomicOrdering::Release);
  const Expr result = operation();
  if (order != kRelaxed && order != kRelease) call.builder.CreateFence(AtomicOrdering::Acquire);
  return result;
}

Expr modify(const Call& call, AtomicRMWInst::BinOp operation, Expr operand) {
  const Element type = pointee(call, 0);
  llvm::Value* bits = operand.to(type).bits().value();
  auto* old = call.builder.CreateAtomicRMW(operation, call[0].value(), bits, {}, AtomicOrdering::Monotonic);
  return Expr(call.builder, old).as(type);
}

Expr compare_exchange(const Call& call, Expr expected, Expr desired) {
  llvm::Value* expected_bits = expected.bits().value();
  auto* pair = call.builder.CreateAtomicCmpXchg(call[0].value(), expected_bits, desired.bits().value(), {},
                                                AtomicOrdering::Monotonic, AtomicOrdering::Monotonic);
  return Expr(call.builder, call.builder.CreateExtractValue(pair, 0)).as(desired.element());
}

AtomicRMWInst::BinOp arithmetic(const Call& call, Suffixes& suffixes) {
  const Element type = pointee(call, 0);
  const auto operation = suffixes.one_of<AtomicRMWInst::BinOp>({
      {"add", AtomicRMWInst::Add},
      {"sub", AtomicRMWInst::Sub},
      {"and", AtomicRMWInst::And},
      {"or", AtomicRMWInst::Or},
      {"xor", AtomicRMWInst::Xor},
      {"xchg", AtomicRMWInst::Xchg},
      {"min", type.is_signed() ? AtomicRMWInst::Min : AtomicRMWInst::UMin},
      {"max", type.is_signed() ? AtomicRMWInst::Max : AtomicRMWInst::UMax},
  });
  suffixes.accept("_explicit");
  if (!operation || !suffixes.empty() || (type.is_float() && operation != AtomicRMWInst::Xchg)) reject(call);
  return *operation;
}

Expr increment(const Call& call) { return modify(call, AtomicRMWInst::Add, constant(call.builder, 1)); }
Expr decrement(const Call& call) { return modify(call, AtomicRMWInst::Sub, constant(call.builder, 1)); }
Expr old_compare_exchange(const Call& call) { return compare_exchange(call, call[1], call[2]); }

Expr old_arithmetic(const Call& call) {
  const std::string_view name = call.signature.name;
  Suffixes suffixes(name, name.substr(0, name.find('_') + 1));
  return modify(call, arithmetic(call, suffixes), call[1]);
}

Expr fetch(const Call& call) {
  Suffixes suffixes(call.signature.name, "atomic_fetch_");
  return ordered(call, memory_order(call, 2), [&] { return modify(call, arithmetic(call, suffixes), call[1]); });
}

Expr exchange(const Call& call, Expr value, size_t order_index) {
  return ordered(call, memory_order(call, order_index), [&] { return modify(call, AtomicRMWInst::Xchg, value); });
}

Expr atomic_load(const Call& call) {
  return ordered(call, memory_order(call, 1),
                 [&] { return modify(call, AtomicRMWInst::Or, constant(call.builder, 0)); });
}

Expr atomic_compare_exchange(const Call& call) {
  // The order on failure is no stronger than that on success, though it may acquire where that releases.
  const uint64_t on_success = memory_order(call, 3);
  const uint64_t order =
      memory_order(call, 4) == kRelaxed || on_success == kAcquire ? on_success : uint64_t{kSequential};
  const Expr expected(call.builder, call.builder.CreateLoad(call[2].value()->getType(), call[1].value()));
  const Expr old = ordered(call, order, [&] { return compare_exchange(call, expected, call[2]); });
  const Expr succeeded = old.bits() == expected.bits();
  branch(succeeded, [&] { return old; }, [&] { return store(call[1], old); });
  return succeeded;
}

// ---- Work-groups

// Calls a function of kernels/builtins/work_group.cl.
Expr call_helper(const Call& call, const std::string& name, llvm::Type* result, llvm::ArrayRef<Expr> operands) {
  const Expr site = call_function(call.builder, std::string(kLibraryPrefix) + name, result, operands);
  llvm::cast<llvm::CallInst>(site.value())->setConvergent();
  return site;
}

// Each work-item copies its share at once, and waiting is a barrier.
Expr async_copy(const Call& call) {
  const ParameterType& type = call.signature.parameters[0];
  const unsigned bytes = pointee(call, 0).bits / 8 * llvm::PowerOf2Ceil(type.lanes);
  const bool to_local = call[0].value()->getType()->getPointerAddressSpace() == kLocalSpace;
  // In SPIR-V from Clang, a stride may have 32 bits.
  const Expr stride = call.operands.size() == 5 ? call[3].to(call[2].element()) : call[2].adopt(1);
  call_helper(call, (to_local ? "gather_" : "scatter_") + std::to_string(bytes), call.builder.getVoidTy(),
              {call[0], call[1], call[2], stride});
  return call.operands.back();
}

// The local memory through which a kernel's collectives exchange values.
Expr scratch(const Call& call) {
  constexpr unsigned kSlots = 32;  // One for each sub-group: 256 work-items at width 8.
  llvm::Module& module = *call.builder.GetInsertBlock()->getModule();
  const std::string name = "collective.scratch";
  llvm::GlobalVariable* variable = module.getNamedGlobal(name);
  if (!variable) {
    llvm::Type* type = llvm::ArrayType::get(call.builder.getInt64Ty(), kSlots);
    variable =
        new llvm::GlobalVariable(module, type, false, llvm::GlobalValue::InternalLinkage, llvm::UndefValue::get(type),
                                 name, nullptr, llvm::GlobalValue::NotThreadLocal, kLocalSpace);
    variable->setAlignment(llvm::Align(8));
  }
  return {call.builder, variable};
}

// Narrow types go through the library as 32-bit ones.
Expr promoted(Expr x) { return x.to({x.element().kind, std::max(x.element().bits, 32U)}); }

Expr scan(const Call& call, Expr x, std::string_view operation, ScanKind kind) {
  const Expr wide = promoted(x);
  const std::string name =
      "scan_" + std::string(operation) + "_" + std::string(mangle(x.element().kind, wide.element().bits));
  return call_helper(call, name, wide.value()->getType(),
                     {wide, constant(call.builder, static_cast<unsigned>(kind)), scratch(call)})
      .to(x.element());
}

Expr named_scan(const Call& call) {
  Suffixes suffixes(call.signature.name, "work_group_");
  const std::optional<Scan> wanted = suffixes.scan();
  if (!wanted) reject(call);
  return scan(call, call[0], wanted->operation, wanted->kind);
}

Expr broadcast(const Call& call) {
  const Element type = call[0].element();
  const Expr bits = call[0].as(type.as_unsigned()).to({TypeKind::Unsigned, 64});
  const auto id = [&](size_t index) {
    return index < call.operands.size() ? call[index].to(kUint) : constant(call.builder, 0);
  };
  const Expr result =
      call_helper(call, "broadcast", bits.value()->getType(), {bits, id(1), id(2), id(3), scratch(call)});
  return result.to(type.as_unsigned()).as(type);
}

constexpr Builtin kMemory[] = {
    {"vload*", "xp", vload},
    {"vstore*", "nxp", vstore},

    {"atom_cmpxchg", "pii", old_compare_exchange},
    {"atom_dec", "p", decrement},
    {"atom_inc", "p", increment},
    {"atom_*", "pn", old_arithmetic},
    {"atomic_cmpxchg", "pii", old_compare_exchange},
    {"atomic_dec", "p", decrement},
    {"atomic_inc", "p", increment},
    {"atomic_init", "pn", store},
    {"atomic_compare_exchange_*", "ppn*", atomic_compare_exchange},
    {"atomic_exchange*", "pn*", [](const Call& call) { return exchange(call, call[1], 2); }},
    {"atomic_fetch_*", "pi*", fetch},
    {"atomic_flag_clear*", "p*", [](const Call& call) { return exchange(call, constant(call.builder, 0), 1); }},
    {"atomic_flag_test_and_set*", "p*",
     [](const Call& call) { return exchange(call, constant(call.builder, 1), 1) != 0; }},
    {"atomic_load*", "p*", atomic_load},
    {"atomic_store*", "pn*", [](const Call& call) { return exchange(call, call[1], 2); }},
    {"atomic_*", "pn", old_arithmetic},

    {"async_work_group_copy", "ppx-", async_copy},
    {"async_work_group_strided_copy", "ppxx-", async_copy},
    {"prefetch", "px", [](const Call& call) { return call[0]; }},
    {"wait_group_events", "xp", [](const Call& c) { return call_helper(c, "wait", c.builder.getVoidTy(), {}); }},

    {"work_group_all", "x",
     [](const Call& call) { return scan(call, (call[0] != 0).to(kInt), "min", ScanKind::Reduce); }},
    {"work_group_any", "x",
     [](const Call& call) { return scan(call, (call[0] != 0).to(kInt), "max", ScanKind::Reduce); }},
    {"work_group_broadcast", "nx*", broadcast},
    {"work_group_reduce_*", "n", named_scan},
    {"work_group_scan_*", "n", named_scan},
};

}  // namespace

std::span<const Builtin> memory_builtins() { return kMemory; }

}  // namespace cruller::middle::builtins
