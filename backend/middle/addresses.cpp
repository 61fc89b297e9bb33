// Regroups addresses so that lanes do as little of the adding as they can.
//
// An address is read as a sum of scaled terms, and rebuilt from the terms that change least:
//
//   for k:  a[(k + 1) * n + id]    =>    p = 4 * id;  for k:  a[p + 4 * n], p += 4 * n
//
// Addresses that share their varying terms then share one value, and differ by a uniform value or a
// constant. A sum that only steps with a loop's counter becomes a counter itself.
//
// Cost: a bounded number of visits for each access.

#include <llvm/IR/PatternMatch.h>

#include <map>
#include <numeric>
#include <set>

#include "backend/middle/loops.h"
#include "backend/middle/messages.h"
#include "backend/middle/passes.h"

namespace cruller::middle {
namespace {

using namespace llvm;
using namespace PatternMatch;

constexpr unsigned kMaxVisits = 48;
constexpr unsigned kMaxNewCounters = 8;

// scale * value * factor, modulo 2^32. Values are numbered, so that the order of terms is reproducible.
struct Term {
  unsigned value;
  unsigned factor;  // Zero for none.
  uint32_t scale;

  auto operator<=>(const Term&) const = default;
};
using Terms = std::vector<Term>;

struct Sum {
  Terms terms;
  uint32_t constant = 0;
  bool has_constant = false;  // Perhaps under a factor, which makes it a term.

  void add(const Sum& other) {
    append_range(terms, other.terms);
    constant += other.constant;
    has_constant |= other.has_constant;
  }

  void normalize() {
    sort(terms);
    Terms merged;
    for (const Term& term : terms) {
      if (merged.empty() || merged.back().value != term.value || merged.back().factor != term.factor) {
        merged.push_back(term);
      } else {
        merged.back().scale += term.scale;
      }
    }
    std::erase_if(merged, [](const Term& term) { return term.scale == 0; });
    terms = std::move(merged);
  }
};

Terms difference(Terms a, const Terms& b) {
  Sum sum{std::move(a)};
  for (const Term& term : b) sum.terms.push_back({term.value, term.factor, -term.scale});
  sum.normalize();
  return sum.terms;
}

class AddressShaper {
 public:
  AddressShaper(Function& function, const LoopForest& forest, const Variance& variance)
      : builder_(function.getContext()), forest_(forest), variance_(variance) {}

  void run(const std::vector<Instruction*>& order) {
    std::vector<Address> addresses;
    for (Instruction* instruction : order) {
      if (is_addressed(called_intrinsic(*instruction)) && bit_size(instruction->getOperand(kAddressOperand)) == 32) {
        addresses.push_back(analyze(*cast<CallInst>(instruction)));
      }
    }
    for (const Address& address : addresses) rebuild(address);
  }

 private:
  // The addresses of one loop that differ only by what is both uniform and invariant.
  struct Family {
    std::set<Terms> displacements;
    std::set<uint32_t> constants;
    Terms common;  // To all the displacements.
    Value* counter = nullptr;
    Value* core = nullptr;  // The latest copy of what they share.
    std::map<Terms, Value*> bases;
    std::map<Terms, unsigned> strides;  // How often each lies between one displacement and the next new one.
    Terms latest;                       // The newest displacement.
  };

  struct Address {
    CallInst* access;
    Family* family;
    Terms core;
    Terms displacement;
    uint32_t constant;
    Terms previous;  // The family's displacement before this one.
  };

  unsigned number(Value* value) {
    if (!value) return 0;
    const auto [entry, is_new] = numbers_.try_emplace(value, values_.size());
    if (is_new) values_.push_back(value);
    return entry->second;
  }

  bool is_invariant(const Value* value) const { return !value || !loop_ || loop_->isLoopInvariant(value); }
  bool is_invariant(const Term& term) const {
    return is_invariant(values_[term.value]) && is_invariant(values_[term.factor]);
  }
  bool is_varying(const Term& term) const {
    return variance_.is_varying(values_[term.value]) || variance_.is_varying(values_[term.factor]);
  }

  unsigned depth(const Value* value) const {
    const auto* instruction = dyn_cast_or_null<Instruction>(value);
    return instruction ? forest_.loops.getLoopDepth(instruction->getParent()) : 0;
  }
  unsigned depth(const Term& term) const { return std::max(depth(values_[term.value]), depth(values_[term.factor])); }

  bool is_header_phi(const Value* value) const {
    return loop_ && isa<PHINode>(value) && cast<PHINode>(value)->getParent() == loop_->getHeader();
  }

  Sum read(Value* value) {
    visits_ = 0;
    Sum sum = expand(value, 1, nullptr);
    sum.normalize();
    return sum;
  }

  Sum expand(Value* value, uint32_t scale, Value* factor) {
    if (const auto* constant = dyn_cast<ConstantInt>(value)) {
      scale *= constant->getZExtValue();
      return factor ? Sum{{{number(factor), 0, scale}}, 0, true} : Sum{{}, scale, true};
    }
    if (++visits_ < kMaxVisits) {
      std::optional<Sum> sum = expand_operation(value, scale, factor);
      if (sum && (value->hasOneUse() || is_worth_copying(*sum))) return std::move(*sum);
    }
    return {{{number(value), number(factor), scale}}};
  }

  std::optional<Sum> expand_operation(Value* value, uint32_t scale, Value* factor) {
    Value* a = nullptr;
    Value* b = nullptr;
    uint64_t constant = 0;
    const bool is_difference = match(value, m_Sub(m_Value(a), m_Value(b)));
    if (is_difference || match(value, m_AddLike(m_Value(a), m_Value(b)))) {
      Sum sum = expand(a, scale, factor);
      sum.add(expand(b, is_difference ? -scale : scale, factor));
      return sum;
    }
    if (match(value, m_Shl(m_Value(a), m_ConstantInt(constant))) && constant < 32)
      return expand(a, scale << constant, factor);
    if (match(value, m_Mul(m_Value(a), m_ConstantInt(constant)))) return expand(a, scale * constant, factor);
    if (factor || !match(value, m_Mul(m_Value(a), m_Value(b)))) return std::nullopt;
    const auto steadiness = [&](const Value* x) {
      return std::tuple(is_invariant(x), !variance_.is_varying(x), !isa<BinaryOperator>(x));
    };
    if (steadiness(a) > steadiness(b)) std::swap(a, b);
    if (!is_invariant(b) || (variance_.is_varying(b) && is_invariant(a))) return std::nullopt;
    return expand(a, scale, b);
  }

  // A value with other uses stays alive, so taking it apart must expose something.
  bool is_worth_copying(const Sum& sum) const {
    const auto invariant = [&](const Term& term) { return is_invariant(term); };
    const bool only_scales = sum.terms.size() == 1 && !sum.terms.front().factor;
    return sum.has_constant || only_scales || (any_of(sum.terms, invariant) && !all_of(sum.terms, invariant)) ||
           any_of(sum.terms, [&](const Term& term) { return is_header_phi(values_[term.value]); });
  }

  Address analyze(CallInst& access) {
    loop_ = forest_.loops.getLoopFor(access.getParent());
    const Sum sum = read(access.getArgOperand(kAddressOperand));
    Address address{.access = &access, .constant = sum.constant};
    for (const Term& term : sum.terms) {
      (is_invariant(term) && !is_varying(term) ? address.displacement : address.core).push_back(term);
    }
    Family& family = families_[{loop_, address.core}];
    address.family = &family;
    family.constants.insert(address.constant);
    if (family.displacements.insert(address.displacement).second) {
      address.previous = std::exchange(family.latest, address.displacement);
      if (family.displacements.size() == 1) {
        family.common = address.displacement;
      } else {
        std::erase_if(family.common, [&](const Term& term) { return !is_contained(address.displacement, term); });
        ++family.strides[difference(address.displacement, address.previous)];
      }
    }
    return address;
  }

  Value* plus(Value* a, Value* b) {
    if (match(b, m_Zero())) return a;
    if (match(a, m_Zero())) return b;
    return isa<Constant>(a) ? builder_.CreateAdd(b, a) : builder_.CreateAdd(a, b);
  }

  Value* times(Value* value, uint32_t scale) {
    if (scale == 1) return value;
    return isPowerOf2_32(scale) ? builder_.CreateShl(value, Log2_32(scale))
                                : builder_.CreateMul(value, builder_.getInt32(scale));
  }

  Value* product(Value* value, unsigned factor) {
    if (!factor || match(value, m_Zero())) return value;
    return match(value, m_One()) ? values_[factor] : builder_.CreateMul(value, values_[factor]);
  }

  Value* emit_with_common_scale(ArrayRef<Term> terms) {
    if (const Term& only = terms.front();
        terms.size() == 1 && only.factor && !variance_.is_varying(values_[only.factor])) {
      return builder_.CreateMul(values_[only.value], times(values_[only.factor], only.scale));
    }
    const auto signed_scale = [](const Term& term) { return int64_t{static_cast<int32_t>(term.scale)}; };
    int64_t common = 0;
    for (const Term& term : terms) common = std::gcd(common, signed_scale(term));
    Value* total = builder_.getInt32(0);
    for (const Term& term : terms) {
      Value* scaled = times(product(values_[term.value], term.factor), std::abs(signed_scale(term)) / common);
      total = signed_scale(term) < 0 ? builder_.CreateSub(total, scaled) : plus(total, scaled);
    }
    return times(total, common);
  }

  // Outer terms come first and uniform ones before varying, so that each partial sum is as cheap as it can be.
  Value* emit(Terms terms, uint32_t constant = 0) {
    const auto rank = [&](const Term& term) {
      return std::pair(is_invariant(term) && !loop_ ? 0 : depth(term), is_varying(term));
    };
    std::ranges::sort(terms, {}, rank);
    Value* total = builder_.getInt32(constant);
    for (ArrayRef<Term> rest = terms; !rest.empty();) {
      const ArrayRef<Term> alike = rest.take_while([&](const Term& term) { return rank(term) == rank(rest.front()); });
      total = plus(total, emit_with_common_scale(alike));
      rest = rest.drop_front(alike.size());
    }
    return total;
  }

  // What a header phi gains in each iteration, if that is invariant.
  std::optional<Sum> step_of(unsigned counter) {
    if (!is_header_phi(values_[counter])) return std::nullopt;
    Sum step = read(cast<PHINode>(values_[counter])->getIncomingValueForBlock(loop_->getLoopLatch()));
    step.terms.push_back({counter, 0, ~0U});
    step.normalize();
    if (!all_of(step.terms, [&](const Term& term) { return is_invariant(term); })) return std::nullopt;
    return step;
  }

  Value* make_counter(const Terms& terms, uint32_t constant) {
    if (!loop_->isLoopSimplifyForm() || new_counters_[loop_] == kMaxNewCounters) return nullptr;
    if (terms.size() == 1 && !terms.front().factor && !constant) return nullptr;  // A shift costs no more than a step.
    Terms fixed;
    std::vector<std::pair<Term, Sum>> stepping;
    for (const Term& term : terms) {
      if (is_invariant(term)) {
        fixed.push_back(term);
      } else if (std::optional<Sum> step = step_of(term.value)) {
        stepping.emplace_back(term, std::move(*step));
      } else {
        return nullptr;
      }
    }
    ++new_counters_[loop_];
    BasicBlock* preheader = loop_->getLoopPreheader();
    builder_.SetInsertPoint(preheader->getTerminator());
    Value* start = emit(fixed, constant);
    Value* stride = builder_.getInt32(0);
    for (const auto& [term, step] : stepping) {
      Value* first = cast<PHINode>(values_[term.value])->getIncomingValueForBlock(preheader);
      start = plus(start, times(product(first, term.factor), term.scale));
      stride = plus(stride, times(product(emit(step.terms, step.constant), term.factor), term.scale));
    }
    builder_.SetInsertPoint(&loop_->getHeader()->front());
    PHINode* counter = builder_.CreatePHI(builder_.getInt32Ty(), 2);
    builder_.SetInsertPoint(loop_->getLoopLatch()->getTerminator());
    counter->addIncoming(start, preheader);
    counter->addIncoming(builder_.CreateAdd(counter, stride), loop_->getLoopLatch());
    return counter;
  }

  bool is_available(const Value* value, const Instruction& user) const {
    const auto* definition = dyn_cast_or_null<Instruction>(value);
    return definition && forest_.dominators.dominates(definition->getParent(), user.getParent());
  }

  void rebuild(const Address& address) {
    CallInst& access = *address.access;
    Family& family = *address.family;
    loop_ = forest_.loops.getLoopFor(access.getParent());
    const bool is_alone = family.displacements.size() == 1 && family.constants.size() == 1;
    const bool changes = !all_of(address.core, [&](const Term& term) { return is_invariant(term); });
    if (is_alone && !changes) return;

    // The core takes in what all the displacements share and, in a loop, the lowest constant.
    Terms core = address.core;
    append_range(core, family.common);
    const uint32_t shared_constant = changes ? *family.constants.begin() : 0;

    if (changes && !family.counter && forest_.dominators.dominates(access.getParent(), loop_->getLoopLatch())) {
      family.counter = family.core = make_counter(core, shared_constant);
    }
    builder_.SetInsertPoint(&access);
    if (!is_available(family.core, access)) family.core = emit(core, shared_constant);
    Value*& base = family.bases[address.displacement];
    if (!is_available(base, access)) {
      // Rows of a matrix follow from each other, so that one register holds the stride, not one each multiple.
      const Terms stride = difference(address.displacement, address.previous);
      Value* previous = family.strides[stride] > 1 ? family.bases[address.previous] : nullptr;
      base = is_available(previous, access) ? plus(previous, emit(stride))
                                            : plus(family.core, emit(difference(address.displacement, family.common)));
    }
    access.setArgOperand(kAddressOperand, plus(base, builder_.getInt32(address.constant - shared_constant)));
  }

  Builder builder_;
  const LoopForest& forest_;
  const Variance& variance_;
  const Loop* loop_ = nullptr;  // The innermost around the access in hand.
  unsigned visits_ = 0;
  std::vector<Value*> values_{nullptr};
  DenseMap<const Value*, unsigned> numbers_;
  std::map<std::pair<const Loop*, Terms>, Family> families_;
  DenseMap<const Loop*, unsigned> new_counters_;
};

}  // namespace

void shape_addresses(Function& function, const LoopForest& forest) {
  const Variance variance(function, forest);
  AddressShaper(function, forest, variance).run(instructions_in_order(function));
}

}  // namespace cruller::middle
