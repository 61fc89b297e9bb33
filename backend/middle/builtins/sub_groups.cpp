// Sub-groups, which are the hardware's threads: cl_khr_subgroups, cl_intel_subgroups and their extensions.
#include <llvm/IR/IRBuilder.h>

#include "backend/middle/address_spaces.h"
#include "backend/middle/builtins/floating_point.h"
#include "backend/middle/builtins/recipe.h"
#include "backend/middle/builtins/suffixes.h"
#include "backend/middle/intrinsics.h"
#include "backend/middle/work_items.h"

namespace cruller::middle::builtins {
namespace {

constexpr unsigned kMaxWidth = 32;

Expr lane(llvm::IRBuilderBase& builder) { return thread_query(builder, Intrinsic::Lane); }
Expr width(llvm::IRBuilderBase& builder) { return thread_query(builder, Intrinsic::SimdWidth); }
Expr ballot(Expr condition) { return thread_query(condition.builder(), Intrinsic::Ballot, {condition}); }
Expr running_lanes(llvm::IRBuilderBase& builder) { return ballot(constant(builder, 1) != 0); }

Expr work_items(llvm::IRBuilderBase& builder, std::string_view size_query) {
  Expr count = work_item_query(builder, size_query, 0);
  for (const unsigned dimension : {1, 2}) count = count * work_item_query(builder, size_query, dimension);
  return count;
}

Expr divide_by_width(Expr x) { return x >> ctz(width(x.builder())); }
Expr sub_group_count(Expr work_items) { return divide_by_width(work_items - 1) + 1; }

Expr sub_group_size(llvm::IRBuilderBase& builder) {
  const Expr first = work_item_query(builder, kSubGroupStartQuery);
  return min(work_items(builder, "get_local_size") - first, width(builder));
}

// Moves dwords where it can, and otherwise a word for each element. The source is taken modulo the width.
Expr shuffle(Expr x, Expr source) {
  const Element type = x.element();
  const Expr index = source.to(kUint);
  const auto move = [&](Expr words) {
    return build_vector(words.lanes(), [&](unsigned i) { return hardware(Intrinsic::Shuffle, {words[i], index}); });
  };
  if (type.bits * x.lanes() % 32 == 0) return move(x.as(kUint)).as(type);
  return move(x.as(type.as_unsigned()).to({TypeKind::Unsigned, 16})).to(type.as_unsigned()).as(type);
}

// Reads the lane `delta` away: of `near`, or of `far` if that is past the end of the sub-group.
Expr shuffle_either(Expr near, Expr far, Expr delta, bool is_down) {
  const Expr own = lane(near.builder());
  const Expr source = is_down ? own + delta : own - delta;
  const Expr count = width(near.builder());
  // If all lanes go equally far, the lane that is read knows which value is wanted.
  if (delta.is_constant()) return shuffle(select((is_down ? own - delta : own + delta) < count, near, far), source);
  const Expr if_near = shuffle(near, source);
  const Expr if_far = shuffle(far, source);
  return select(source < count, if_near, if_far);
}

Expr intel_shuffle(const Call& call) {
  const Expr operand = call.operands.back().to(kUint);
  const std::string_view name = call.signature.name;
  if (name.ends_with("_down")) return shuffle_either(call[0], call[1], operand, true);
  if (name.ends_with("_up")) return shuffle_either(call[1], call[0], operand, false);
  return shuffle(call[0], name.ends_with("_xor") ? lane(call.builder) ^ operand : operand);
}

Expr transfer_block(const Call& call) {
  if (call[0].value()->getType()->getPointerAddressSpace() != kGlobalSpace) reject(call);
  llvm::SmallVector<llvm::Value*, 3> operands{call.builder.getInt32(kStatelessSurface)};
  for (const Expr& operand : call.operands) operands.push_back(operand.value());
  const bool reads = call.operands.size() == 1;
  return {call.builder,
          middle::call(call.builder, reads ? Intrinsic::BlockLoad : Intrinsic::BlockStore, call.result_type, operands)};
}

Expr broadcast_first(Expr x) { return shuffle(x, ctz(running_lanes(x.builder()))); }
Expr all(Expr predicate) { return ballot(predicate == 0) == 0; }
Expr any(Expr predicate) { return ballot(predicate != 0) != 0; }

Expr identity(Expr x, std::string_view operation) {
  const Element type = x.element();
  if (operation == "min") return type.is_float() ? x.adopt(kInfinity) : x.adopt(type.max());
  if (operation == "max") return type.is_float() ? x.adopt(-kInfinity) : x.adopt(type.min());
  return x.adopt(0);
}

// The code generator combines dwords in their register. Narrower values are widened for it.
Expr combine_dwords(Expr x, std::string_view operation, bool reduces) {
  const Element type = x.element();
  const Expr wide = x.to({type.kind, 32});
  const bool is_unsigned = type.kind == TypeKind::Unsigned;
  const Combination combination = operation == "add"   ? Combination::Add
                                  : operation == "min" ? (is_unsigned ? Combination::UnsignedMin : Combination::Min)
                                                       : (is_unsigned ? Combination::UnsignedMax : Combination::Max);
  const Expr how = constant(x.builder(), static_cast<unsigned>(combination));
  if (!reduces) return hardware(Intrinsic::Scan, {wide, how}).to(type);
  // Lanes that do not run must leave even a sum of -0, or a minimum of NaNs, as it is.
  const Expr neutral = !type.is_float() ? identity(wide, operation) : wide.adopt(operation == "add" ? -0.0 : kNaN);
  return hardware(Intrinsic::Reduce, {wide, how, neutral}).to(type);
}

Expr combine_qwords(Expr x, std::string_view operation, bool reduces) {
  const Element type = x.element();
  if (operation == "add" && !type.is_float()) {
    // The two low words are summed apart, so that their carries are kept.
    const auto sum = [&](unsigned shift, uint32_t mask) {
      return combine_dwords((x >> shift).to(kUint) & mask, operation, reduces).to(type) << shift;
    };
    const Expr low = sum(0, UINT16_MAX);
    const Expr middle = low + sum(16, UINT16_MAX);
    return middle + sum(32, UINT32_MAX);
  }
  const Expr own = lane(x.builder());
  for (unsigned distance = 1; distance < kMaxWidth; distance *= 2) {
    const Expr lower = shuffle(x, own - distance);
    const Expr combined = operation == "add" ? lower + x : operation == "min" ? min(lower, x) : max(lower, x);
    x = select(own >= distance, combined, x);
  }
  return reduces ? shuffle(x, 31 - clz(running_lanes(x.builder()))) : x;
}

Expr scan(const Call& call) {
  Suffixes suffixes(call.signature.name, "");
  suffixes.accept("intel_");
  suffixes.accept("sub_group_");
  const std::optional<Scan> wanted = suffixes.scan();
  if (!wanted) reject(call);
  const auto [kind, operation] = *wanted;

  const Expr x = call[0];
  const Expr result =
      (x.element().bits == 64 ? combine_qwords : combine_dwords)(x, operation, kind == ScanKind::Reduce);
  if (kind != ScanKind::Exclusive) return result;
  if (operation == "add" && !x.element().is_float()) return result - x;
  const Expr own = lane(call.builder);
  return select(own == 0, identity(x, operation), shuffle(result, own - 1));
}

// A ballot is a uint4, of which only the first word can name a lane.
Expr as_ballot(Expr word) {
  return build_vector(4, [&](unsigned i) { return i == 0 ? word : word.adopt(0); });
}

Expr all_lanes(llvm::IRBuilderBase& builder) { return ~constant(builder, 0) >> (32 - width(builder)); }
Expr own_bit(llvm::IRBuilderBase& builder) { return 1 << lane(builder); }
Expr lanes_below(llvm::IRBuilderBase& builder) { return own_bit(builder) - 1; }
Expr lanes_up_to(llvm::IRBuilderBase& builder) { return (own_bit(builder) << 1) - 1; }
Expr lane_bits(Expr ballot) { return ballot[0] & all_lanes(ballot.builder()); }

Expr complement_mask(Expr excluded) { return as_ballot(~excluded & all_lanes(excluded.builder())); }

Expr rotate_within(Expr x, Expr delta, Expr cluster_size) {
  const Expr own = lane(x.builder());
  return shuffle(x, own ^ ((own ^ (own + delta)) & (cluster_size - 1)));
}

constexpr Builtin kSubGroups[] = {
    {"get_enqueued_num_sub_groups", "",
     [](const Call& call) { return sub_group_count(work_items(call.builder, "get_enqueued_local_size")); }},
    {"get_max_sub_group_size", "", [](const Call& call) { return width(call.builder); }},
    {"get_num_sub_groups", "", [](const Call& c) { return sub_group_count(work_items(c.builder, "get_local_size")); }},
    {"get_sub_group_id", "",
     [](const Call& call) { return divide_by_width(work_item_query(call.builder, kSubGroupStartQuery)); }},
    {"get_sub_group_local_id", "", [](const Call& call) { return lane(call.builder); }},
    {"get_sub_group_size", "", [](const Call& call) { return sub_group_size(call.builder); }},
    {"sub_group_all", "x", all},
    {"sub_group_any", "x", any},
    // A thread's lanes are already in step.
    {"sub_group_barrier", "x*",
     [](const Call& call) { return call_function(call.builder, "_Z9mem_fencej", call.result_type, {&call[0], 1}); }},
    {"sub_group_broadcast", "nx", shuffle},
    {"sub_group_reduce_*", "n", scan},
    {"sub_group_scan_*", "n", scan},

    {"sub_group_elect", "", [](const Call& call) { return lane(call.builder) == ctz(running_lanes(call.builder)); }},
    {"sub_group_non_uniform_all", "x", all},
    {"sub_group_non_uniform_all_equal", "n", [](Expr x) { return ballot(x != broadcast_first(x)) == 0; }},
    {"sub_group_non_uniform_any", "x", any},

    {"get_sub_group_eq_mask", "", [](const Call& call) { return as_ballot(own_bit(call.builder)); }},
    {"get_sub_group_ge_mask", "", [](const Call& call) { return complement_mask(lanes_below(call.builder)); }},
    {"get_sub_group_gt_mask", "", [](const Call& call) { return complement_mask(lanes_up_to(call.builder)); }},
    {"get_sub_group_le_mask", "", [](const Call& call) { return as_ballot(lanes_up_to(call.builder)); }},
    {"get_sub_group_lt_mask", "", [](const Call& call) { return as_ballot(lanes_below(call.builder)); }},
    {"sub_group_ballot", "x", [](Expr predicate) { return as_ballot(ballot(predicate != 0)); }},
    {"sub_group_ballot_bit_count", "i", [](Expr bits) { return popcount(lane_bits(bits)); }},
    {"sub_group_ballot_bit_extract", "ix", [](Expr bits, Expr i) { return (bits[(i >> 5) & 3] >> (i & 31)) & 1; }},
    {"sub_group_ballot_exclusive_scan", "i", [](Expr bits) { return popcount(bits[0] & lanes_below(bits.builder())); }},
    {"sub_group_ballot_find_lsb", "i", [](Expr bits) { return ctz(bits[0]); }},
    {"sub_group_ballot_find_msb", "i", [](Expr bits) { return 31 - clz(lane_bits(bits)); }},
    {"sub_group_ballot_inclusive_scan", "i", [](Expr bits) { return popcount(bits[0] & lanes_up_to(bits.builder())); }},
    {"sub_group_broadcast_first", "n", broadcast_first},
    {"sub_group_inverse_ballot", "i", [](Expr bits) { return (bits[0] >> lane(bits.builder())) & 1; }},
    {"sub_group_non_uniform_broadcast", "nx", shuffle},

    {"sub_group_clustered_rotate", "nxx", rotate_within},
    {"sub_group_rotate", "nx", [](Expr x, Expr delta) { return shuffle(x, lane(x.builder()) + delta); }},
    {"sub_group_shuffle", "nx", shuffle},
    {"sub_group_shuffle_down", "nx", [](Expr x, Expr delta) { return shuffle(x, lane(x.builder()) + delta); }},
    {"sub_group_shuffle_up", "nx", [](Expr x, Expr delta) { return shuffle(x, lane(x.builder()) - delta); }},
    {"sub_group_shuffle_xor", "nx", [](Expr x, Expr mask) { return shuffle(x, lane(x.builder()) ^ mask); }},

    {"intel_sub_group_block_read*", "p", transfer_block},
    {"intel_sub_group_block_write*", "pi", transfer_block},
    {"intel_sub_group_broadcast", "ix", intel_shuffle},
    {"intel_sub_group_reduce_*", "i", scan},
    {"intel_sub_group_scan_*", "i", scan},
    {"intel_sub_group_shuffle", "nx", intel_shuffle},
    {"intel_sub_group_shuffle_down", "nnx", intel_shuffle},
    {"intel_sub_group_shuffle_up", "nnx", intel_shuffle},
    {"intel_sub_group_shuffle_xor", "nx", intel_shuffle},
};

}  // namespace

std::span<const Builtin> sub_group_builtins() { return kSubGroups; }

}  // namespace cruller::middle::builtins
