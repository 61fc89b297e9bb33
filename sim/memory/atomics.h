// The data port's integer atomics, for typed and untyped messages alike.
#pragma once

#include <algorithm>
#include <atomic>
#include <concepts>
#include <type_traits>

#include "hw/messages.h"

namespace cruller::sim {

template <std::unsigned_integral T>
constexpr T atomic_result(hw::msg::Atomic operation, T old, T first, T second) {
  using enum hw::msg::Atomic;
  using Signed = std::make_signed_t<T>;
  switch (operation) {
    case And: return old & first;
    case Or: return old | first;
    case Xor: return old ^ first;
    case Move: return first;
    case Increment: return old + 1;
    case Decrement:
    case PreDecrement: return old - 1;
    case Add: return old + first;
    case Subtract: return old - first;
    case ReverseSubtract: return first - old;
    case SignedMax: return std::max<Signed>(old, first);
    case SignedMin: return std::min<Signed>(old, first);
    case UnsignedMax: return std::max(old, first);
    case UnsignedMin: return std::min(old, first);
    case CompareWrite:
    case CompareWriteWide: return old == first ? second : old;
  }
  return old;
}

// Returns what the message would.
template <std::unsigned_integral T>
T apply_atomic(hw::msg::Atomic operation, T& place, T first, T second) {
  const std::atomic_ref<T> shared(place);
  T old = shared.load(std::memory_order_relaxed);
  while (!shared.compare_exchange_weak(old, atomic_result(operation, old, first, second))) {
  }
  return operation == hw::msg::Atomic::PreDecrement ? old - 1 : old;
}

}  // namespace cruller::sim
