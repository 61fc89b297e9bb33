// Block reads and writes, which move one rectangle of memory for the whole thread.
//
// Element k of lane i is element k * width + i of the rectangle, counted row by row with each row padded to a power
// of two (SPV_INTEL_media_block_io). A rectangle too large for one message is cut into tiles. Where a tile lies in
// registers just as its lanes' values do, the message moves those values. Otherwise it moves whole registers, which
// Spread and Collect take apart and put together.
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>

#include <bit>

#include "abi/compile_error.h"
#include "backend/isel/selector.h"
#include "base/bits.h"
#include "hw/messages.h"

namespace cruller::isel {
namespace {

namespace msg = hw::msg;
using hw::kRegisterBytes;
using hw::SharedFunction;
using mir::Message;

constexpr unsigned kMaxOwordBlockBytes = msg::size_bytes(msg::BlockSize::Owords8);
// Source: cl_intel_media_block_io, table 6.X.
constexpr unsigned kMaxMediaRowBytes = 32;
constexpr unsigned kMaxMediaBlockBytes = 256;
constexpr unsigned kMaxRunLanes = 16;

// What one message moves, in elements.
struct Tile {
  unsigned x;
  unsigned y;
  unsigned width;
  unsigned height;
};

// Neighbouring lanes whose elements are neighbours in one register of a tile.
struct Run {
  unsigned element;
  unsigned first_lane;
  unsigned lanes;
  unsigned offset_bytes;  // In the tile's registers.
};

class BlockTransfer {
 public:
  // Gives a tile's message, and makes its header.
  using Describe = llvm::function_ref<std::pair<Message, Operand>(const Tile&)>;

  BlockTransfer(Selector& selector, const llvm::CallInst& call)
      : selector_(selector),
        call_(call),
        data_(reads() ? &call : call.getArgOperand(call.arg_size() - 1)),
        lanes_(selector.builder().function().widest_simd),
        element_bytes_(isa::size_bytes(type_of(data_))),
        elements_(data_->getType()->getPrimitiveSizeInBits() / 8 / element_bytes_) {
    if (!data_->getType()->isIntOrIntVectorTy() || !std::has_single_bit(elements_)) unsupported(call);
  }

  bool reads() const { return !call_.getType()->isVoidTy(); }
  unsigned element_bytes() const { return element_bytes_; }
  unsigned capacity() const { return lanes_ * elements_; }

  // What the lanes have no room for is left out.
  void run(unsigned width, unsigned height, unsigned max_row_bytes, unsigned max_bytes, Describe describe) {
    width = std::min(width, capacity());
    stride_ = std::bit_ceil(width);
    height = std::min(height, capacity() / stride_);
    const unsigned step = std::min(width, max_row_bytes / element_bytes_);
    const unsigned max_rows = max_bytes / pitch_bytes({.width = step});
    std::vector<Tile> tiles;
    for (unsigned y = 0; y < height; y += max_rows) {
      for (unsigned x = 0; x < width; x += step) tiles.push_back({x, y, step, std::min(max_rows, height - y)});
    }
    reads() ? read(tiles, describe) : write(tiles, describe);
  }

 private:
  Type storage_type() const { return mir::integer_type(mir::storage_bytes(type_of(data_)), false); }
  Type element_type() const { return mir::integer_type(element_bytes_, false); }
  unsigned pitch_bytes(const Tile& tile) const { return std::bit_ceil(tile.width * element_bytes_); }
  unsigned bytes(const Tile& tile) const { return pitch_bytes(tile) * tile.height; }
  unsigned registers(const Tile& tile) const { return divide_up(bytes(tile), kRegisterBytes); }
  unsigned first_value(const Tile& tile) const { return (tile.y * stride_ + tile.x) / lanes_; }
  unsigned value_count(const Tile& tile) const { return bytes(tile) / (lanes_ * element_bytes_); }

  // Bytes are kept in words, and lanes 16-31 in another bank.
  bool holds_values(const Tile& tile) const {
    const unsigned value_bytes = lanes_ * element_bytes_;
    const bool is_contiguous = tile.height == 1 || std::bit_ceil(tile.width) == stride_;
    return element_bytes_ > 1 && lanes_ <= kMaxRunLanes && value_bytes >= kRegisterBytes && is_contiguous &&
           bytes(tile) % value_bytes == 0;
  }

  std::vector<Run> runs(const Tile& tile) const {
    const unsigned pitch = pitch_bytes(tile);
    const unsigned lanes = std::min({lanes_, kMaxRunLanes, kRegisterBytes / element_bytes_});
    std::vector<Run> list;
    for (unsigned offset = 0; offset < bytes(tile); offset += lanes * element_bytes_) {
      const unsigned index = (tile.y + offset / pitch) * stride_ + tile.x + offset % pitch / element_bytes_;
      list.push_back({index / lanes_, index % lanes_, lanes, offset});
    }
    return list;
  }

  mir::Instruction start_send(const Tile& tile, Describe describe) const {
    auto [message, header] = describe(tile);
    message.effect = reads() ? Message::Effect::Read : Message::Effect::Write;
    message.has_header = message.is_block = true;
    message.per_lane = holds_values(tile);
    message.first_payload = 1;
    return {.opcode = Opcode::Send,
            .type = message.per_lane ? element_type() : Type::UD,
            .operands = {header},
            .message = message};
  }

  void read(const std::vector<Tile>& tiles, Describe describe) {
    mir::Builder& builder = selector_.builder();
    std::vector<Operand> values(elements_, Operand::immediate(element_type(), 0));
    std::vector<std::vector<Operand>> parts(elements_);
    for (const Tile& tile : tiles) {
      mir::Instruction send = start_send(tile, describe);
      if (send.message.per_lane) {
        for (unsigned i = 0; i < value_count(tile); ++i) {
          send.results.push_back(builder.function().add_value(element_bytes_));
          values[first_value(tile) + i] = Operand::of(send.results.back(), element_type());
        }
      } else {
        for (unsigned i = 0; i < registers(tile); ++i)
          send.results.push_back(builder.function().add_value(kRegisterBytes));
        for (const Run& run : runs(tile)) {
          const Operand whole = Operand::of(send.results[run.offset_bytes / kRegisterBytes], element_type());
          llvm::append_values(parts[run.element], Operand::number(run.first_lane), Operand::number(run.lanes),
                              whole.as(element_type(), run.offset_bytes % kRegisterBytes));
        }
      }
      builder.add(std::move(send));
    }
    for (unsigned i = 0; i < elements_; ++i) {
      if (!parts[i].empty()) values[i] = builder.emit(Opcode::Spread, storage_type(), parts[i]);
      values[i] = values[i].as(type_of(data_));
    }
    selector_.define(call_, values);
  }

  void write(const std::vector<Tile>& tiles, Describe describe) {
    mir::Builder& builder = selector_.builder();
    const std::vector<Operand> values = selector_.elements(data_);
    for (const Tile& tile : tiles) {
      mir::Instruction send = start_send(tile, describe);
      if (send.message.per_lane) {
        llvm::append_range(send.operands, llvm::ArrayRef(values).slice(first_value(tile), value_count(tile)));
      } else {
        std::vector<std::vector<Operand>> parts(registers(tile));
        for (const Run& run : runs(tile)) {
          llvm::append_values(parts[run.offset_bytes / kRegisterBytes], Operand::number(run.first_lane),
                              Operand::number(run.lanes), values[run.element].as(element_type()),
                              Operand::number(run.offset_bytes % kRegisterBytes));
        }
        for (const std::vector<Operand>& part : parts) {
          send.operands.push_back(builder.emit(Opcode::Collect, Type::UD, part, kRegisterBytes));
        }
      }
      builder.add(std::move(send));
    }
  }

  Selector& selector_;
  const llvm::CallInst& call_;
  const llvm::Value* data_;
  unsigned lanes_;
  unsigned element_bytes_;
  unsigned elements_;    // Of each lane.
  unsigned stride_ = 0;  // Elements from one row to the next.
};

Message block_message(SharedFunction function, uint32_t control, unsigned lanes) {
  return {.function = function, .uniform_lanes = static_cast<uint8_t>(lanes), .control = {control, control, control}};
}

uint32_t oword_type(bool reads, bool is_a64) {
  if (!is_a64) return msg::kType(reads ? msg::Port0::UnalignedOwordBlockRead : msg::Port0::OwordBlockWrite);
  return reads ? msg::kType(msg::Port1::A64BlockRead) | msg::kA64BlockKind(msg::A64BlockKind::UnalignedOword)
               : msg::kType(msg::Port1::A64BlockWrite);
}

std::pair<unsigned, unsigned> rectangle_of(const llvm::CallInst& call, unsigned element_bytes, unsigned lanes) {
  const auto* width = llvm::dyn_cast<llvm::ConstantInt>(call.getArgOperand(3));
  const auto* height = llvm::dyn_cast<llvm::ConstantInt>(call.getArgOperand(4));
  if (!width || !height) throw abi::CompileError("the width and height of a media block must be constants");
  const uint64_t row_bytes = width->getZExtValue() * element_bytes;
  const uint64_t rows = height->getZExtValue();
  // cl_intel_subgroups has a row for each element, however large that makes the block.
  const bool fits = width->equalsInt(lanes)
                        ? rows <= kMaxMediaBlockBytes / 4
                        : row_bytes <= kMaxMediaRowBytes && std::bit_ceil(row_bytes) * rows <= kMaxMediaBlockBytes;
  if (row_bytes == 0 || rows == 0 || row_bytes % 4 != 0 || !fits) {
    throw abi::CompileError("a media block cannot be " + std::to_string(width->getSExtValue() * element_bytes) +
                            " bytes wide and " + std::to_string(height->getSExtValue()) +
                            " high: the limits are 4 x 64, 8 x 32, 16 x 16 and 32 x 8, in rows of whole dwords");
  }
  return {width->getZExtValue(), rows};
}

}  // namespace

// The header's other dwords are left as they are, as by Intel's compiler.
void select_buffer_block(Selector& selector, const llvm::CallInst& call) {
  BlockTransfer transfer(selector, call);
  mir::Builder& builder = selector.builder();
  Operand address = address_of(selector, call);
  const bool is_a64 = address.type == Type::UQ;
  const unsigned unit_bytes = transfer.reads() || is_a64 ? 1 : msg::kOwordBytes;
  if (unit_bytes != 1)
    address = builder.emit(Opcode::Shr, Type::UD, {address, Operand::number(std::countr_zero(unit_bytes))});
  const uint32_t control =
      oword_type(transfer.reads(), is_a64) | msg::kSurface(binding_table_index(selector, constant_argument(call, 0)));

  transfer.run(transfer.capacity(), 1, kMaxOwordBlockBytes, kMaxOwordBlockBytes, [&](const Tile& tile) {
    const unsigned offset = tile.x * transfer.element_bytes() / unit_bytes;
    const mir::HeaderField field =
        is_a64
            ? mir::HeaderField{0, builder.emit(Opcode::Add, Type::UQ, {address, Operand::immediate(Type::UQ, offset)})}
            : mir::HeaderField{2, address, offset};
    const unsigned owords = tile.width * transfer.element_bytes() / msg::kOwordBytes;
    const uint32_t size =
        owords == 1 ? msg::kBlockSize(msg::BlockSize::OwordLow) : msg::kBlockSize(std::bit_width(owords));
    // Each dword of a write obeys one of sixteen lanes.
    return std::pair(block_message(is_a64 ? SharedFunction::DataPort1 : SharedFunction::DataPort0, control | size,
                                   std::min(4 * owords, 16U)),
                     builder.header(mir::HeaderStart::Anything, {field}));
  });
}

void select_image_block(Selector& selector, const llvm::CallInst& call) {
  BlockTransfer transfer(selector, call);
  const unsigned bytes = transfer.element_bytes();
  const auto [width, height] = rectangle_of(call, bytes, selector.builder().function().widest_simd);
  // The render cache numbers these two messages as data port 1 does.
  const Message message =
      block_message(selector.platform().has_data_port1 ? SharedFunction::DataPort1 : SharedFunction::RenderCache,
                    msg::kType(transfer.reads() ? msg::Port1::MediaBlockRead : msg::Port1::MediaBlockWrite) |
                        msg::kSurface(constant_argument(call, 0)),
                    8);

  transfer.run(width, height, kMaxMediaRowBytes, kMaxMediaBlockBytes, [&](const Tile& tile) {
    const uint32_t shape =
        msg::kMediaWidthBytesLessOne(tile.width * bytes - 1) | msg::kMediaHeightLessOne(tile.height - 1);
    return std::pair(message, selector.builder().header(mir::HeaderStart::ThreadHeader,
                                                        {{0, selector.operand(call.getArgOperand(1)), tile.x * bytes},
                                                         {1, selector.operand(call.getArgOperand(2)), tile.y},
                                                         {2, Operand::number(shape)}}));
  });
}

}  // namespace cruller::isel
