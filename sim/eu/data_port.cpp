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
    addresses[lane] = base + thread.read<uint32_t>(send.addresses + lane * 4) * send.address_unit;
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

[[gnu::noinline]] void observe_lanes(Thread& thread, const Send& send, uint32_t lanes) {
  const auto addresses = lane_addresses(thread, send);
  for_each_lane(lanes, [&](unsigned lane) {
    thread.observer->touch(thread.ports->window(send).at(addresses[lane]), send.reach_bytes());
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

    const Lanes<Address, N> distances = addresses - static_cast<Address>(window.address);
    const auto last = static_cast<Address>(std::min<uint64_t>(window.size - send.reach_bytes(), ~0U));
    const auto refused = (distances > last) | ((addresses & static_cast<Address>(send.alignment - 1)) != 0);
    if (window.size < send.reach_bytes() || (collect_bits<N>(refused) & lanes) != 0) [[unlikely]] {
      return transfer_lanes(thread, step);
    }
    if (thread.observer != nullptr) [[unlikely]] {
      observe_lanes(thread, send, lanes);
    }

    auto offsets = __builtin_convertvector(distances, Lanes<uint32_t, N>);
    const Lanes<uint32_t, N> packed = offsets[0] + lane_numbers<uint32_t, N>() * uint32_t{sizeof(Element)};
    const bool is_packed = (collect_bits<N>(offsets == packed) & lanes) == low_bits(N);
    if constexpr (kKind == Kind::Read) {
      if (lanes != low_bits(N)) offsets &= spread_bits<uint32_t, N>(lanes);
      read<N>(thread, send, window.host, offsets, lanes, is_packed);
    } else {
      write<N>(thread, send, window.host, offsets, lanes, is_packed);
    }
  }

  template <unsigned N>
  [[gnu::always_inline]] static inline void read(Thread& thread, const Send& send, const std::byte* window,
                                                 const Lanes<uint32_t, N>& offsets, uint32_t lanes, bool is_packed) {
    const bool is_uniform = collect_bits<N>(offsets == offsets[0]) == low_bits(N);
    std::byte* to = thread.storage + send.response.offset;
    for (unsigned channel = 0; channel < send.channel_count; ++channel, to += send.simd * sizeof(Slot)) {
      const std::byte* from = window + send.channel_offsets[channel];
      Lanes<Slot, N> values{};
      if (is_packed) {
        values = __builtin_convertvector(load_bytes<Lanes<Element, N>>(from + offsets[0]), Lanes<Slot, N>);
      } else if (is_uniform) {
        values += Slot{load_bytes<Element>(from + offsets[0])};
      } else {
#pragma GCC unroll 16
        for (unsigned lane = 0; lane < N; ++lane) values[lane] = load_bytes<Element>(from + offsets[lane]);
      }
      store_lanes<Slot, N>(to, values | Slot{undefined_above(sizeof(Element))}, lanes);
    }
  }

  template <unsigned N>
  [[gnu::always_inline]] static inline void write(Thread& thread, const Send& send, std::byte* window,
                                                  const Lanes<uint32_t, N>& offsets, uint32_t lanes, bool is_packed) {
    const std::byte* from = thread.storage + send.data;
    for (unsigned channel = 0; channel < send.channel_count; ++channel, from += send.simd * sizeof(Slot)) {
      std::byte* to = window + send.channel_offsets[channel];
      if (is_packed) {
        store_bytes(to + offsets[0], __builtin_convertvector(load_bytes<Lanes<Slot, N>>(from), Lanes<Element, N>));
        continue;
      }
      const auto places = same_bits<std::array<uint32_t, N>>(offsets);
      for_each_lane(lanes, [&](unsigned lane) {
        store_bytes(to + places[lane], load_bytes<Element>(from + lane * sizeof(Slot)));
      });
    }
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
  Lanes<T, kStepLanes> results{};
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
  store_lanes<T, kStepLanes>(thread.storage + send.response.offset, results, lanes);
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
                                                              : header_offset(thread, send);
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
Handlers transfer_handlers(unsigned element_bytes) {
  switch (element_bytes) {
    case 1: return handlers_of<Transfer<kKind, Address, uint8_t>>();
    case 2: return handlers_of<Transfer<kKind, Address, uint16_t>>();
    case 4: return handlers_of<Transfer<kKind, Address, uint32_t>>();
    default: return sizeof(Address) == 8 ? handlers_of<Transfer<kKind, uint64_t, uint64_t>>() : Handlers{};
  }
}

template <Kind kKind>
Handlers transfer_handlers(const Send& send) {
  if (send.address_unit != 1) return for_any_width<transfer_lanes>();
  return send.space == Space::Stateless64 ? transfer_handlers<kKind, uint64_t>(send.element_bytes)
                                          : transfer_handlers<kKind, uint32_t>(send.element_bytes);
}

}  // namespace

Handlers data_port_handlers(const Send& send) {
  switch (send.kind) {
    case Kind::Read: return transfer_handlers<Kind::Read>(send);
    case Kind::Write: return transfer_handlers<Kind::Write>(send);
    case Kind::FloatAtomic: return for_any_width<atomic<uint32_t, msg::FloatAtomic>>();
    case Kind::Atomic:
      return send.element_bytes == 8 ? for_any_width<atomic<uint64_t, msg::Atomic>>()
                                     : for_any_width<atomic<uint32_t, msg::Atomic>>();
    default: return for_any_width<transfer_block>();
  }
}

}  // namespace cruller::sim::eu
