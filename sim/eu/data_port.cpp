// Runs the data port's reads, writes and atomics.
//
// Each has a general form that takes a lane at a time. Reads and writes first try to take all lanes at once, which
// they can when every address is aligned and lies in the message's window.
#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "sim/eu/lanes.h"
#include "sim/eu/message.h"
#include "sim/eu/observer.h"
#include "sim/eu/ports.h"
#include "sim/eu/rules.h"
#include "sim/memory/atomics.h"

namespace cruller::sim::eu {
namespace {

namespace msg = hw::msg;
using Kind = Send::Kind;
using sim::apply_atomic;

// Where a message keeps its lanes' offsets, clear of a joined payload and a discarded response.
constexpr unsigned kOffsets = storage::kTemporaries + 64 * hw::kRegisterBytes;

// What a read of one or two bytes leaves in the rest of its dword, which the manual does not define.
constexpr uint32_t undefined_above(unsigned bytes) { return bytes < 4 ? 0xa5c3b7e9 << bytes * 8 : 0; }

uint32_t header_dword(const Thread& thread, const Send& send, unsigned index) {
  return thread.read<uint32_t>(send.header + index * 4);
}

// What the header adds to every 32-bit address.
uint32_t header_offset(const Thread& thread, const Send& send) {
  if (!send.has_header) return 0;
  const uint32_t base = send.space == Space::Stateless32 ? header_dword(thread, send, 5) & ~0x3ffU : 0;
  return base + header_dword(thread, send, 2) * send.header_offset_unit;
}

uint32_t enabled_lanes(Thread& thread, const Step& step, const Send& send) {
  const auto lanes = static_cast<uint32_t>(thread.enabled(step) & low_bits(send.simd));
  return send.has_header && send.header_has_lane_mask ? lanes & header_dword(thread, send, 7) : lanes;
}

std::array<uint64_t, kStepLanes> lane_addresses(const Thread& thread, const Send& send) {
  if (send.space == Space::Stateless64) return thread.read<std::array<uint64_t, kStepLanes>>(send.addresses);
  std::array<uint64_t, kStepLanes> addresses;
  const uint32_t base = header_offset(thread, send);
  for (unsigned lane = 0; lane < kStepLanes; ++lane) {
    addresses[lane] = (base + thread.read<uint32_t>(send.addresses + lane * 4) * send.address_unit) & send.address_mask;
  }
  return addresses;
}

void check_alignment(const Send& send, uint64_t address) {
  if (address % send.alignment == 0) return;
  throw Violation(kAddressAlignment, fmt::format("address {:#x} is not a multiple of {}", address, send.alignment));
}

std::byte* locate(Thread& thread, const Send& send, uint64_t address, unsigned bytes) {
  std::byte* host = thread.ports->locate(send, address, bytes);
  if (host != nullptr && thread.observer != nullptr) thread.observer->touch(host, bytes);
  return host;
}

[[gnu::noinline]] void transfer_lanes(Thread& thread, const Step& step) {
  thread.current = &step;
  const Send& send = send_of(step);
  const auto addresses = lane_addresses(thread, send);
  for_each_lane(enabled_lanes(thread, step, send), [&](unsigned lane) {
    for (unsigned channel = 0; channel < send.channel_count; ++channel) {
      std::byte* host = locate(thread, send, addresses[lane] + send.channel_offsets[channel], send.element_bytes);
      if (host != nullptr) check_alignment(send, addresses[lane]);
      const unsigned slot = channel * send.channel_bytes() + lane * send.slot_bytes();
      if (send.kind == Kind::Write) {
        if (host != nullptr) std::memcpy(host, thread.storage + send.data + slot, send.element_bytes);
        continue;
      }
      uint64_t value = undefined_above(send.element_bytes);
      if (host != nullptr) std::memcpy(&value, host, send.element_bytes);
      std::memcpy(thread.storage + send.response.offset + slot, &value, send.slot_bytes());
    }
  });
}

template <Kind kKind, typename Address, typename Element>
struct Transfer {
  using Slot = std::conditional_t<sizeof(Element) == 8, uint64_t, uint32_t>;

  template <unsigned N>
  [[gnu::always_inline]] static inline void run(Thread& thread, const Step& step) {
    const Send& send = send_of(step);
    const Span& window = thread.ports->window(send);
    uint32_t lanes = thread.enabled(step);
    auto addresses = load_bytes<Lanes<Address, N>>(thread.storage + send.addresses);
    if (send.has_header) [[unlikely]] {
      lanes = enabled_lanes(thread, step, send);
      addresses += header_offset(thread, send);
    }
    if (lanes == 0) return;
    if constexpr (sizeof(Address) == 4) addresses &= send.address_mask;

    const Lanes<Address, N> distances = addresses - static_cast<Address>(window.address);
    const auto last = static_cast<Address>(std::min<uint64_t>(window.size - send.reach_bytes(), ~0U));
    const auto refused = (distances > last) | ((addresses & static_cast<Address>(send.alignment - 1)) != 0);
    if (window.size < send.reach_bytes() || (collect_bits<N>(refused) & lanes) != 0) [[unlikely]] {
      return transfer_lanes(thread, step);
    }
    // Disabled lanes read the window's first element, harmlessly.
    auto offsets = __builtin_convertvector(distances, Lanes<uint32_t, N>);
    if (lanes != low_bits(N)) offsets &= spread_bits<uint32_t, N>(lanes);
    store_bytes(thread.storage + kOffsets, offsets);
    if (thread.observer != nullptr) [[unlikely]] {
      thread.observer->touch_lanes(window.host, thread.read<Observer::Offsets>(kOffsets), lanes, send.reach_bytes());
    }
    for (unsigned channel = 0; channel < send.channel_count; ++channel) {
      std::byte* memory = window.host + send.channel_offsets[channel];
      const unsigned slots = channel * send.simd * sizeof(Slot);
      const auto element = [&](unsigned lane) { return memory + thread.read<uint32_t>(kOffsets + lane * 4); };
      if constexpr (kKind == Kind::Read) {
        Lanes<Slot, N> values{};
#pragma GCC unroll 16
        for (unsigned lane = 0; lane < N; ++lane) values[lane] = load_bytes<Element>(element(lane));
        store_lanes<Slot, N>(thread.storage + send.response.offset + slots,
                             values | Slot{undefined_above(sizeof(Element))}, lanes);
      } else {
        for_each_lane(lanes, [&](unsigned lane) {
          store_bytes(element(lane), thread.read<Element>(send.data + slots + lane * sizeof(Slot)));
        });
      }
    }
  }

  // The commonest case: one element for every lane, and either all side by side or all the same.
  template <unsigned N>
  [[gnu::always_inline]] static inline bool try_run_at_once(Thread& thread, const Step& step) {
    if (thread.enabled(step) != low_bits(N)) return false;
    const Send& send = send_of(step);
    const auto unmasked = thread.read<Address>(send.addresses);
    const auto steps = load_bytes<Lanes<Address, N>>(thread.storage + send.addresses) - unmasked;
    const Address first = sizeof(Address) == 4 ? unmasked & send.address_mask : unmasked;
    const Span& window = thread.ports->window(send);
    if ((first & (send.alignment - 1)) != 0) return false;
    if (is_zero<Address, N>(steps - lane_numbers<Address, N>() * Address{sizeof(Element)})) {
      if (!window.contains(first, N * sizeof(Element))) return false;
      if constexpr (kKind == Kind::Read) {
        const auto values = __builtin_convertvector(load_bytes<Lanes<Element, N>>(window.at(first)), Lanes<Slot, N>);
        store_bytes(thread.storage + send.response.offset, values | Slot{undefined_above(sizeof(Element))});
      } else {
        store_bytes(window.at(first),
                    __builtin_convertvector(load_bytes<Lanes<Slot, N>>(thread.storage + send.data), Lanes<Element, N>));
      }
      return true;
    }
    if (kKind != Kind::Read || !is_zero<Address, N>(steps) || !window.contains(first, sizeof(Element))) return false;
    const Slot value = load_bytes<Element>(window.at(first)) | Slot{undefined_above(sizeof(Element))};
    store_bytes(thread.storage + send.response.offset, Lanes<Slot, N>{} + value);
    return true;
  }

  template <unsigned N>
  CRULLER_AVX2 static const Step* run_at_once_or_not(Thread& thread, const Step* step) {
    if (try_run_at_once<N>(thread, *step)) return step[1].run(thread, step + 1);
    return then_next_avx2<run<N>>(thread, step);
  }

  static Handlers handlers(bool is_simple) {
    const Handlers general = handlers_of<Transfer>();
    if (!is_simple) return general;
    return {run_at_once_or_not<1>, run_at_once_or_not<8>, run_at_once_or_not<kStepLanes>, general.portable};
  }
};

uint32_t apply_atomic(msg::FloatAtomic operation, uint32_t& place, uint32_t first, uint32_t second) {
  const auto operand = std::bit_cast<float>(first);
  const auto result = [&](float old) {
    if (operation == msg::FloatAtomic::CompareWrite) return old == operand ? std::bit_cast<float>(second) : old;
    return operation == msg::FloatAtomic::Max ? std::fmax(old, operand) : std::fmin(old, operand);
  };
  const std::atomic_ref<uint32_t> shared(place);
  uint32_t old = shared.load(std::memory_order_relaxed);
  while (!shared.compare_exchange_weak(old, std::bit_cast<uint32_t>(result(std::bit_cast<float>(old))))) {
  }
  return old;
}

template <typename T, typename Operation>
void atomic(Thread& thread, const Step& step) {
  thread.current = &step;
  const Send& send = send_of(step);
  const auto operation = msg::kAtomicOperation.get<Operation>(send.descriptor);
  const auto addresses = lane_addresses(thread, send);
  const uint32_t lanes = enabled_lanes(thread, step, send);
  std::array<T, kStepLanes> results = {};
  for_each_lane(lanes, [&](unsigned lane) {
    std::byte* host = locate(thread, send, addresses[lane], sizeof(T));
    if (host == nullptr) return;
    check_alignment(send, addresses[lane]);
    if (reinterpret_cast<uintptr_t>(host) % sizeof(T) != 0)
      throw Violation(kAddressAlignment, "the surface is misaligned");
    const auto a = thread.read<T>(send.data + lane * sizeof(T));
    const auto b = thread.read<T>(send.data + send.channel_bytes() + lane * sizeof(T));
    results[lane] = apply_atomic(operation, *reinterpret_cast<T*>(host), a, b);
  });
  store_lanes<T, kStepLanes>(thread.storage + send.response.offset, same_bits<Lanes<T, kStepLanes>>(results), lanes);
}

uint64_t scratch_address(const Thread& thread, const Send& send) {
  const Launch& launch = *thread.launch;
  const uint32_t offset = msg::kScratchOffsetRegisters.get(send.descriptor) * hw::kRegisterBytes;
  const uint32_t address = header_offset(thread, send) + offset;
  // Ivy Bridge's manual has kernels that need more space move the pointer.
  const uint64_t own = launch.scratch_offset + uint64_t{thread.hardware_id} * launch.scratch_bytes;
  const uint64_t start = launch.platform->has_linear_scratch_sizes ? offset : address - own;
  if (start >= launch.scratch_bytes || start + send.block_bytes > launch.scratch_bytes) {
    throw Violation(kScratchBounds, fmt::format("{} bytes at offset {} of the thread's scratch, which has {}",
                                                send.block_bytes, static_cast<int64_t>(start), launch.scratch_bytes));
  }
  return address;
}

// Source for the masks: Sandy Bridge PRM vol4 part1, OWord Block Read/Write.
void transfer_block(Thread& thread, const Step& step) {
  thread.current = &step;
  const Send& send = send_of(step);
  const uint32_t lanes = thread.enabled(step);
  if (lanes == 0) return;
  const uint64_t address = send.is_scratch                    ? scratch_address(thread, send)
                           : send.space == Space::Stateless64 ? thread.read<uint64_t>(send.header)
                                                              : header_offset(thread, send) & send.address_mask;
  check_alignment(send, address);
  const bool writes = send.kind == Kind::BlockWrite;
  const auto transfer = [&](unsigned offset, unsigned bytes) {
    std::byte* host = locate(thread, send, address + offset, bytes);
    if (writes) {
      if (host != nullptr) std::memcpy(host, thread.storage + send.data + offset, bytes);
    } else if (host != nullptr) {
      std::memcpy(thread.storage + send.response.offset + offset, host, bytes);
    } else {
      std::memset(thread.storage + send.response.offset + offset, 0, bytes);
    }
  };
  const bool is_whole = lanes == step.lanes;
  if (is_whole && thread.ports->window(send).contains(address, send.block_bytes)) return transfer(0, send.block_bytes);
  const unsigned width = std::max(8, std::popcount(step.lanes));
  for (unsigned dword = 0; dword < send.block_bytes / 4U; ++dword) {
    const uint32_t owners = send.masks_dwords ? 1U << dword % width : 0xfU << dword % width / 4 * 4;
    if (is_whole || (lanes & owners) != 0) transfer(dword * 4, 4);
  }
}

template <auto kBody>
constexpr Handlers for_any_width() {
  return {then_next<kBody>, then_next<kBody>, then_next<kBody>, then_next<kBody>};
}

template <Kind kKind, typename Address>
Handlers transfer_handlers(unsigned element_bytes, bool is_simple) {
  switch (element_bytes) {
    case 1: return Transfer<kKind, Address, uint8_t>::handlers(is_simple);
    case 2: return Transfer<kKind, Address, uint16_t>::handlers(is_simple);
    case 4: return Transfer<kKind, Address, uint32_t>::handlers(is_simple);
    default: return Transfer<kKind, uint64_t, uint64_t>::handlers(is_simple);
  }
}

template <Kind kKind>
Handlers transfer_handlers(const Send& send, bool is_observed) {
  if (send.address_unit != 1) return for_any_width<transfer_lanes>();
  const bool is_simple = !is_observed && !send.has_header && send.reach_bytes() == send.element_bytes;
  return send.space == Space::Stateless64 ? transfer_handlers<kKind, uint64_t>(send.element_bytes, is_simple)
                                          : transfer_handlers<kKind, uint32_t>(send.element_bytes, is_simple);
}

}  // namespace

Handlers data_port_handlers(const Send& send, bool is_observed) {
  switch (send.kind) {
    case Kind::Read: return transfer_handlers<Kind::Read>(send, is_observed);
    case Kind::Write: return transfer_handlers<Kind::Write>(send, is_observed);
    case Kind::FloatAtomic: return for_any_width<atomic<uint32_t, msg::FloatAtomic>>();
    case Kind::Atomic:
      return send.element_bytes == 8 ? for_any_width<atomic<uint64_t, msg::Atomic>>()
                                     : for_any_width<atomic<uint32_t, msg::Atomic>>();
    default: return for_any_width<transfer_block>();
  }
}

}  // namespace cruller::sim::eu
