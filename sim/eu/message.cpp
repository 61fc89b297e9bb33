// Source: IGC, MessageDecoderHDC.cpp and TranslateSendLdStLegacy.cpp; Mesa 24.3, elk_lower_logical_sends.cpp.
#include "sim/eu/message.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/bits.h"
#include "sim/eu/ports.h"
#include "sim/eu/rules.h"
#include "sim/eu/thread.h"

namespace cruller::sim::eu {
namespace {

namespace msg = hw::msg;
using hw::kRegisterBytes;
using hw::SharedFunction;
using Kind = Send::Kind;

// A response with a null destination lands here, clear of a joined payload.
constexpr uint16_t kDiscarded = storage::kTemporaries + 32 * kRegisterBytes;

Send::Range registers(const isa::Operand& operand, unsigned count) {
  const auto bytes = static_cast<uint16_t>(count * kRegisterBytes);
  if (count == 0 || operand.is_null()) return {kDiscarded, bytes};
  if (!operand.is_general() || operand.indirect) throw Violation(kUnsupported, "a send whose registers are indirect");
  if (operand.number + count > hw::kRegisterCount) throw Violation(kMessageLength, "the message runs past r127");
  return {static_cast<uint16_t>(operand.number * kRegisterBytes), bytes};
}

class Decoder {
 public:
  Decoder(const hw::Platform& platform, Send& send) : platform_(platform), send_(send) {}

  void decode() {
    switch (send_.function) {
      case SharedFunction::Sampler: return image();
      case SharedFunction::Gateway: return gateway();
      case SharedFunction::Spawner: return spawner();
      case SharedFunction::RenderCache:
        return get<msg::RenderCache>(msg::kType) == msg::RenderCache::Fence ? fence() : image();
      case SharedFunction::ConstantCache: return constant_cache();
      case SharedFunction::DataPort0: return get(msg::kIsScratch) ? scratch() : port0();
      case SharedFunction::DataPort1: return port1();
      default: unsupported();
    }
  }

 private:
  template <typename T = uint32_t>
  T get(msg::Field field) const {
    return field.get<T>(send_.descriptor);
  }

  [[noreturn]] void unsupported() const {
    throw Violation(kUnsupported, fmt::format("message {:#010x} to shared function {}", send_.descriptor,
                                              static_cast<unsigned>(send_.function)));
  }

  void require(bool holds, const char* what) const {
    if (!holds) throw Violation(kMessageKind, fmt::format("{} has no {}", platform_.name, what));
  }

  void need_header(bool needed) const {
    if (send_.has_header == needed) return;
    throw Violation(kMessageHeader, needed ? "this message needs a header" : "this message takes no header");
  }

  // Checks the lengths, and finds the addresses and data behind the header.
  void lay_out(unsigned address_bytes, unsigned data_bytes, unsigned response_bytes) {
    const unsigned header_bytes = send_.has_header ? kRegisterBytes : 0;
    const unsigned wanted = align_up(header_bytes + address_bytes + data_bytes, kRegisterBytes);
    const auto [first, second] = send_.payloads;
    response_bytes = align_up(response_bytes, kRegisterBytes);
    if (first.bytes + second.bytes != static_cast<int>(wanted) || send_.response.bytes != response_bytes) {
      throw Violation(
          kMessageLength,
          fmt::format("the message takes {} registers and returns {}, but its descriptor says {} and {}",
                      wanted / kRegisterBytes, response_bytes / kRegisterBytes,
                      (first.bytes + second.bytes) / kRegisterBytes, send_.response.bytes / kRegisterBytes));
    }
    send_.needs_joined_payload =
        second.bytes != 0 && first.bytes != header_bytes && first.bytes != header_bytes + address_bytes;
    const auto place = [&](unsigned at) {
      if (send_.needs_joined_payload) return static_cast<uint16_t>(storage::kTemporaries + at);
      const Send::Range& range = send_.payloads[at < send_.payloads[0].bytes ? 0 : 1];
      return static_cast<uint16_t>(range.offset + (at < send_.payloads[0].bytes ? at : at - send_.payloads[0].bytes));
    };
    send_.header = place(0);
    send_.addresses = place(header_bytes);
    send_.data = place(header_bytes + address_bytes);
  }

  void address(Kind kind, bool is_a64) {
    send_.kind = kind;
    if (kind != Kind::Read && kind != Kind::BlockRead) send_.access = Access::DataWrite;
    send_.surface = get<uint8_t>(msg::kSurface);
    const bool is_stateless = send_.surface == msg::kStatelessSurface ||
                              (send_.surface == msg::kStatelessIncoherentSurface && platform_.has_a64_messages);
    if (is_a64) {
      require(platform_.has_a64_messages, "64-bit addresses");
      if (!is_stateless) throw Violation(kMessageKind, "a message with 64-bit addresses must be stateless");
      send_.space = Space::Stateless64;
    } else if (is_stateless) {
      send_.space = Space::Stateless32;
    } else if (send_.surface == msg::kLocalMemorySurface) {
      send_.space = Space::Local;
      send_.address_mask = 0xffff;  // Intel's compiler keeps a tag in the bits above.
    } else if (send_.surface >= msg::kBindlessSurface) {
      unsupported();
    }
  }

  void lay_out_scattered() {
    if (send_.space == Space::Stateless64) need_header(false);
    const unsigned data_bytes = send_.channel_count * send_.channel_bytes();
    const bool writes = send_.kind == Kind::Write;
    lay_out(send_.simd * send_.address_bytes(), writes ? data_bytes : 0, writes ? 0 : data_bytes);
  }

  void use_header_mask() {
    send_.header_has_lane_mask = send_.space != Space::Stateless32 || !platform_.has_a64_messages;
  }

  void untyped(Kind kind, bool is_a64 = false) {
    address(kind, is_a64);
    const auto simd = get<msg::UntypedSimd>(msg::kUntypedSimd);
    if (simd != msg::UntypedSimd::Simd8 && simd != msg::UntypedSimd::Simd16) unsupported();
    send_.simd = simd == msg::UntypedSimd::Simd16 ? 16 : 8;
    send_.alignment = 4;
    send_.channel_count = 0;
    const uint32_t channels = ~get(msg::kDisabledChannels) & 0xf;
    if (channels == 0 || (kind == Kind::Write && (channels & (channels + 1)) != 0)) {
      throw Violation(kMessageKind, "an untyped message needs a channel, and a write's are R, RG, RGB or RGBA");
    }
    for (unsigned channel = 0; channel < 4; ++channel) {
      if (channels >> channel & 1) send_.channel_offsets[send_.channel_count++] = static_cast<uint8_t>(channel * 4);
    }
    use_header_mask();
    lay_out_scattered();
  }

  void scattered(Kind kind, bool of_dwords) {
    address(kind, false);
    send_.simd = get(msg::kScatteredSimd16) ? 16 : 8;
    const unsigned log2 = get(msg::kByteScatteredLog2Bytes);
    if (log2 > (of_dwords ? 0 : 2)) unsupported();
    send_.element_bytes = of_dwords ? 4 : 1 << log2;
    send_.address_unit = send_.header_offset_unit = of_dwords ? 4 : 1;
    if (!of_dwords && send_.space == Space::Stateless32 && platform_.has(hw::kNoStatelessByteScatter)) {
      throw Violation(kStatelessBytes, "byte scattered messages cannot be stateless with 32-bit addresses");
    }
    lay_out_scattered();
  }

  void scattered_a64(Kind kind) {
    address(kind, true);
    send_.simd = get(msg::kA64ScatteredSimd16) ? 16 : 8;
    const auto element = get<msg::A64Element>(msg::kA64Element);
    const auto count = static_cast<uint8_t>(1 << get(msg::kA64Log2Elements));
    if (element > msg::A64Element::Qword) unsupported();
    if (element == msg::A64Element::Byte) {
      send_.element_bytes = count;
    } else {
      send_.element_bytes = send_.alignment = element == msg::A64Element::Dword ? 4 : 8;
      send_.channel_count = count;
      for (unsigned index = 0; index < count; ++index) send_.channel_offsets[index] = index * send_.element_bytes;
    }
    lay_out_scattered();
  }

  void atomic(Kind kind, bool is_a64) {
    address(kind, is_a64);
    if (is_a64) need_header(false);
    send_.simd = is_a64 || get(msg::kUntypedAtomicSimd8) ? 8 : 16;
    send_.element_bytes = send_.alignment = is_a64 && kind == Kind::Atomic && get(msg::kA64AtomicQword) ? 8 : 4;
    unsigned operands = 0;
    if (kind == Kind::FloatAtomic) {
      require(platform_.isa >= hw::Isa::Gen9, "floating-point atomics");
      const auto operation = get<msg::FloatAtomic>(msg::kAtomicOperation);
      if (operation < msg::FloatAtomic::Max || operation > msg::FloatAtomic::CompareWrite) unsupported();
      operands = operation == msg::FloatAtomic::CompareWrite ? 2 : 1;
    } else {
      const auto operation = get<msg::Atomic>(msg::kAtomicOperation);
      if (operation == msg::Atomic::CompareWriteWide) unsupported();
      operands = msg::operand_count(operation);
    }
    use_header_mask();
    lay_out(send_.simd * send_.address_bytes(), operands * send_.channel_bytes(),
            get(msg::kAtomicReturns) ? send_.channel_bytes() : 0);
  }

  void lay_out_block() {
    need_header(true);
    const bool writes = send_.kind == Kind::BlockWrite;
    send_.masks_dwords = send_.masks_dwords || writes;
    lay_out(0, writes ? send_.block_bytes : 0, writes ? 0 : send_.block_bytes);
  }

  void oword_block(Kind kind, bool is_a64, bool is_aligned) {
    address(kind, is_a64);
    const auto size = get<msg::BlockSize>(msg::kBlockSize);
    if (size > msg::BlockSize::Owords8) unsupported();
    send_.block_bytes = static_cast<uint16_t>(msg::size_bytes(size));
    send_.alignment = is_aligned ? msg::kOwordBytes : 4;
    send_.header_offset_unit = is_aligned ? msg::kOwordBytes : 1;
    lay_out_block();
    if (size != msg::BlockSize::OwordHigh) return;
    send_.data += msg::kOwordBytes;
    send_.response.offset += msg::kOwordBytes;
  }

  void block_a64(Kind kind) {
    const auto block = get<msg::A64BlockKind>(msg::kA64BlockKind);
    if (block <= msg::A64BlockKind::UnalignedOword) return oword_block(kind, true, block == msg::A64BlockKind::Oword);
    if (block != msg::A64BlockKind::Hword || get(msg::kBlockSize) == 0 || get(msg::kBlockSize) > 4) unsupported();
    address(kind, true);
    send_.block_bytes = static_cast<uint16_t>(kRegisterBytes << (get(msg::kBlockSize) - 1));
    send_.alignment = kRegisterBytes;
    lay_out_block();
  }

  void scratch() {
    const bool writes = get(msg::kScratchWrite) != 0;
    send_.kind = writes ? Kind::BlockWrite : Kind::BlockRead;
    send_.access = writes ? Access::DataWrite : Access::DataRead;
    send_.space = Space::Stateless32;
    send_.is_scratch = true;
    send_.masks_dwords = get(msg::kScratchDwordChannels) != 0;
    const unsigned size = get(msg::kScratchSize);
    require(platform_.isa >= hw::Isa::Gen8 || size != 2, "scratch blocks of three registers");
    send_.block_bytes = static_cast<uint16_t>((platform_.isa >= hw::Isa::Gen8 ? 1 << size : size + 1) * kRegisterBytes);
    lay_out_block();
  }

  void fence() {
    send_.kind = Kind::Fence;
    need_header(true);
    lay_out(0, 0, get(msg::kFenceCommit) ? kRegisterBytes : 0);
  }

  void image() {
    send_.kind = Kind::Image;
    send_.needs_joined_payload = true;
  }

  void gateway() {
    if (get<msg::Gateway>(msg::kGatewayType) != msg::Gateway::Barrier) unsupported();
    send_.kind = Kind::Barrier;
    lay_out(0, send_.has_header ? 0 : kRegisterBytes, 0);
  }

  void spawner() {
    if (get(msg::kSpawnerSpawns)) unsupported();
    send_.kind = Kind::End;
    lay_out(0, send_.has_header ? 0 : kRegisterBytes, 0);
  }

  void constant_cache() {
    const auto type = get<msg::Port0>(msg::kType);
    require(type <= msg::Port0::DwordScatteredRead, "such message to the constant cache");
    if (type == msg::Port0::DwordScatteredRead && platform_.has(hw::kNoConstantCacheDwordReads)) {
      throw Violation(kConstantDwords, "dword reads from the constant cache hang this GPU");
    }
    send_.access = Access::Constant;
    port0();
    require(send_.space != Space::Local, "local memory in the constant cache");
  }

  void port0() {
    using msg::Port0;
    const auto type = get<Port0>(msg::kType);
    if (type == Port0::UntypedRead || type == Port0::UntypedWrite || type == Port0::UntypedAtomic) {
      require(!platform_.has_data_port1, "untyped messages on data port 0");
    }
    switch (type) {
      case Port0::OwordBlockRead: return oword_block(Kind::BlockRead, false, true);
      case Port0::UnalignedOwordBlockRead: return oword_block(Kind::BlockRead, false, false);
      case Port0::OwordBlockWrite: return oword_block(Kind::BlockWrite, false, true);
      case Port0::DwordScatteredRead: return scattered(Kind::Read, true);
      case Port0::DwordScatteredWrite: return scattered(Kind::Write, true);
      case Port0::ByteScatteredRead: return scattered(Kind::Read, false);
      case Port0::ByteScatteredWrite: return scattered(Kind::Write, false);
      case Port0::UntypedRead: return untyped(Kind::Read);
      case Port0::UntypedWrite: return untyped(Kind::Write);
      case Port0::UntypedAtomic: return atomic(Kind::Atomic, false);
      case Port0::Fence: return fence();
      default: unsupported();
    }
  }

  void port1() {
    using msg::Port1;
    require(platform_.has_data_port1, "data port 1");
    switch (get<Port1>(msg::kType)) {
      case Port1::UntypedRead: return untyped(Kind::Read);
      case Port1::UntypedWrite: return untyped(Kind::Write);
      case Port1::UntypedAtomic: return atomic(Kind::Atomic, false);
      case Port1::UntypedFloatAtomic: return atomic(Kind::FloatAtomic, false);
      case Port1::A64UntypedRead: return untyped(Kind::Read, true);
      case Port1::A64UntypedWrite: return untyped(Kind::Write, true);
      case Port1::A64ScatteredRead: return scattered_a64(Kind::Read);
      case Port1::A64ScatteredWrite: return scattered_a64(Kind::Write);
      case Port1::A64BlockRead: return block_a64(Kind::BlockRead);
      case Port1::A64BlockWrite: return block_a64(Kind::BlockWrite);
      case Port1::A64Atomic: return atomic(Kind::Atomic, true);
      case Port1::A64FloatAtomic: return atomic(Kind::FloatAtomic, true);
      case Port1::MediaBlockRead:
      case Port1::MediaBlockWrite:
      case Port1::TypedRead:
      case Port1::TypedWrite:
      case Port1::TypedAtomic: return image();
      default: unsupported();
    }
  }

  const hw::Platform& platform_;
  Send& send_;
};

}  // namespace

Send decode_send(const hw::Platform& platform, const isa::Instruction& instruction, const isa::Message& message,
                 unsigned salt) {
  Send send{.function = message.function, .descriptor = message.descriptor};
  send.has_header = msg::kHasHeader.get(message.descriptor) != 0;
  send.payloads = {registers(instruction.src[0], msg::kPayloadRegisters.get(message.descriptor)),
                   registers(instruction.src[1], instruction.is_split_send() ? message.second_payload_registers : 0)};
  send.response = registers(instruction.dst, msg::kResponseRegisters.get(message.descriptor));
  Decoder(platform, send).decode();
  if (message.end_of_thread != (send.kind == Kind::End)) {
    throw Violation(kEndOfThread, "a compute thread ends with {EOT} on a message to the thread spawner");
  }
  send.window = Ports::window_index(send, salt);
  return send;
}

}  // namespace cruller::sim::eu
