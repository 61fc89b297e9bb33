// Joins accesses to neighbouring bytes, within a block, into messages of up to four dwords, and
// stops loading the dwords that nothing uses.
//
//   Load i32 at %p + 4      =>   Load <2 x i32> at %p
//   Load i32 at %p
//
// Loads move up to the first of them and stores down to the last, never past an access that
// could touch the same bytes. Addresses must be a shared value plus a constant, as
// shape_addresses() leaves them.

#include <llvm/ADT/MapVector.h>
#include <llvm/IR/PatternMatch.h>

#include <map>

#include "backend/middle/messages.h"
#include "backend/middle/passes.h"

namespace cruller::middle {
namespace {

using namespace llvm;
using namespace PatternMatch;

constexpr int64_t kMaxMessageBytes = 16;

// Accesses with one key differ only by constant offsets.
struct Key {
  Intrinsic kind;
  uint32_t surface;
  Value* base;  // Null for a constant address.

  bool operator==(const Key&) const = default;
  auto tied() const { return std::tuple(static_cast<unsigned>(kind), surface, base); }
};

struct Piece {
  CallInst* access;
  unsigned position;      // Of the access in its block.
  int64_t access_offset;  // From the base, as is `offset`.
  int64_t offset;
  Value* value;  // What is loaded or stored.

  int64_t end() const { return offset + static_cast<int64_t>(value->getType()->getPrimitiveSizeInBits() / 8); }
};

struct Group {
  Key key;
  std::vector<Piece> pieces;
};

std::pair<Value*, int64_t> split_address(Value* address) {
  int64_t offset = 0;
  const APInt* constant = nullptr;
  Value* rest = nullptr;
  // Vector accesses add one constant to another; longer chains are not worth following.
  for (unsigned depth = 0;
       depth < 4 && match(address, m_AddLike(m_Value(rest), m_APInt(constant))) && constant->isSignedIntN(32);
       ++depth) {
    offset += constant->getSExtValue();
    address = rest;
  }
  if (match(address, m_APInt(constant)) && constant->isSignedIntN(32))
    return {nullptr, offset + constant->getSExtValue()};
  return {address, offset};
}

Align alignment_at(int64_t offset, ArrayRef<Piece> pieces) {
  Align best;
  for (const Piece& piece : pieces) {
    const Align stated(constant_operand(*piece.access, kAlignmentOperand));
    best = std::max(best, commonAlignment(stated, offset - piece.access_offset));
  }
  return best;
}

class Merger {
 public:
  explicit Merger(LLVMContext& context) : builder_(context) {}

  void run(BasicBlock& block) {
    unsigned position = 0;
    for (Instruction& instruction : block) {
      if (auto* site = dyn_cast<CallInst>(&instruction)) visit(*site, ++position);
    }
    close_all();
    close_loads(read_only_);
    for (Group& group : closed_) {
      std::ranges::sort(group.pieces, {}, &Piece::offset);
      group.key.kind == Intrinsic::Store ? merge_stores(group) : merge_loads(group);
    }
    // Only now, since groups name loaded values as their bases and pieces.
    for (const auto& [old, value] : replacements_) old->replaceAllUsesWith(value);
  }

 private:
  using OpenLoads = MapVector<std::tuple<unsigned, uint32_t, Value*>, Group>;
  struct OpenMemory {
    OpenLoads loads;
    std::optional<Group> stores;
    std::map<int64_t, int64_t> stored;  // Where each open store starts and ends.
  };

  void visit(CallInst& site, unsigned position) {
    const std::optional<Intrinsic> kind = called_intrinsic(site);
    const bool is_load = kind == Intrinsic::Load || kind == Intrinsic::LoadReadOnly;
    if (!is_load && (kind != Intrinsic::Store || is_volatile_store(site))) {
      if (site.mayReadOrWriteMemory()) close_all();
      return;
    }
    const auto [base, offset] = split_address(site.getArgOperand(kAddressOperand));
    const Key key{*kind, static_cast<uint32_t>(constant_operand(site, kSurfaceOperand)), base};
    OpenMemory& memory = open_[static_cast<unsigned>(memory_of(site))];
    if (!is_load) return add_store(memory, key, {&site, position, offset, offset, site.getArgOperand(kStoredOperand)});

    if (kind == Intrinsic::Load) close_stores(memory);
    Group& group =
        (kind == Intrinsic::Load ? memory.loads : read_only_).try_emplace(key.tied(), Group{key}).first->second;
    if (!site.getType()->isVectorTy()) return group.pieces.push_back({&site, position, offset, offset, &site});
    for (User* user : site.users()) {
      const int64_t index = cast<ConstantInt>(cast<ExtractElementInst>(user)->getIndexOperand())->getSExtValue();
      group.pieces.push_back({&site, position, offset, offset + 4 * index, user});
    }
  }

  void add_store(OpenMemory& memory, const Key& key, const Piece& piece) {
    close_loads(memory.loads);
    const auto after = memory.stored.lower_bound(piece.end());
    const bool overlaps = after != memory.stored.begin() && std::prev(after)->second > piece.offset;
    if (memory.stores && (memory.stores->key != key || overlaps)) close_stores(memory);
    if (!memory.stores) memory.stores = Group{key};
    memory.stores->pieces.push_back(piece);
    memory.stored[piece.offset] = piece.end();
  }

  void close_loads(OpenLoads& loads) {
    for (auto& entry : loads) closed_.push_back(std::move(entry.second));
    loads.clear();
  }

  void close_stores(OpenMemory& memory) {
    if (memory.stores) closed_.push_back(std::move(*memory.stores));
    memory.stores.reset();
    memory.stored.clear();
  }

  void close_all() {
    for (OpenMemory& memory : open_) {
      close_loads(memory.loads);
      close_stores(memory);
    }
  }

  // The longest prefix that one message can move. A load may skip bytes.
  static ArrayRef<Piece> first_message(ArrayRef<Piece> pieces, bool is_load) {
    const int64_t start = pieces.front().offset;
    size_t best = 1;
    int64_t end = pieces.front().end();
    for (size_t count = 2; count <= pieces.size() && (is_load || pieces[count - 1].offset == end); ++count) {
      end = std::max(end, pieces[count - 1].end());
      const int64_t size = end - start;
      if (size > kMaxMessageBytes) break;
      if (size <= 2 || size == 4 || (size % 4 == 0 && alignment_at(start, pieces.take_front(count)) >= 4)) best = count;
    }
    return pieces.take_front(best);
  }

  Location location_of(const Key& key, ArrayRef<Piece> pieces) {
    const Piece& first = pieces.front();
    Value* address = ConstantInt::getSigned(first.access->getArgOperand(kAddressOperand)->getType(), first.offset,
                                            /*ImplicitTrunc=*/true);
    if (key.base) address = first.offset ? builder_.CreateAdd(key.base, address) : key.base;
    return {key.surface, address, alignment_at(first.offset, pieces)};
  }

  void merge_loads(const Group& group) {
    for (ArrayRef<Piece> rest = group.pieces; !rest.empty();) {
      const ArrayRef<Piece> pieces = first_message(rest, true);
      rest = rest.drop_front(pieces.size());
      const int64_t start = pieces.front().offset;
      const int64_t size = std::ranges::max(pieces, {}, &Piece::end).end() - start;
      CallInst* first = std::ranges::min(pieces, {}, &Piece::position).access;
      if (all_of(pieces, [&](const Piece& piece) { return piece.access == first; }) &&
          first->getType()->getPrimitiveSizeInBits() == 8 * static_cast<uint64_t>(size)) {
        continue;
      }
      builder_.SetInsertPoint(first);
      const Parts words = load_bytes(builder_, group.key.kind, location_of(group.key, pieces), size);
      for (const Piece& piece : pieces) {
        replacements_.emplace_back(piece.value,
                                   extract_bits(builder_, words, 8 * (piece.offset - start), bit_size(piece.value)));
      }
    }
  }

  void merge_stores(const Group& group) {
    for (ArrayRef<Piece> rest = group.pieces; !rest.empty();) {
      const ArrayRef<Piece> pieces = first_message(rest, false);
      rest = rest.drop_front(pieces.size());
      if (pieces.size() == 1) continue;
      builder_.SetInsertPoint(std::ranges::max(pieces, {}, &Piece::position).access);
      Parts scalars;
      for (const Piece& piece : pieces) scalars.append(elements_of(builder_, piece.value));
      store_bytes(builder_, location_of(group.key, pieces), scalars, pieces.back().end() - pieces.front().offset);
      for (const Piece& piece : pieces) piece.access->eraseFromParent();
    }
  }

  Builder builder_;
  std::array<OpenMemory, kMemoryCount> open_;
  OpenLoads read_only_;
  std::vector<Group> closed_;
  std::vector<std::pair<Value*, Value*>> replacements_;
};

}  // namespace

void merge_accesses(Function& function) {
  for (BasicBlock& block : function) Merger(function.getContext()).run(block);
}

}  // namespace cruller::middle
