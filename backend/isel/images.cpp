// Image reads as sampler messages, and image writes as typed messages to the data port.
#include <llvm/IR/Constants.h>
#include <llvm/IR/Instructions.h>

#include "backend/isel/selector.h"
#include "hw/messages.h"

namespace cruller::isel {
namespace {

namespace msg = hw::msg;
using hw::SharedFunction;
using mir::Message;

constexpr unsigned kChannels = 4;
constexpr uint32_t kPixelMaskDword = 7;

std::vector<Operand> coordinates(Selector& selector, const llvm::CallInst& call, unsigned first) {
  std::vector<Operand> operands;
  for (unsigned i = first; i < call.arg_size(); ++i) operands.push_back(selector.operand(call.getArgOperand(i)));
  return operands;
}

// Up to the last one that is used.
unsigned channels_used(const llvm::CallInst& call) {
  uint64_t count = 1;
  for (const llvm::User* user : call.users()) {
    const auto* element = llvm::dyn_cast<llvm::ExtractElementInst>(user);
    const auto* index = element ? llvm::dyn_cast<llvm::ConstantInt>(element->getIndexOperand()) : nullptr;
    count = std::max(count, index ? index->getLimitedValue(kChannels - 1) + 1 : kChannels);
  }
  return static_cast<unsigned>(count);
}

// `level_place` is where the form that takes a mip level has it (Mesa 24.3, lower_sampler_logical_send()).
Operand ask_sampler(Selector& selector, const llvm::CallInst& call, uint32_t control, std::vector<Operand> payload,
                    size_t level_place, Message::Effect effect) {
  const hw::Platform& platform = selector.platform();
  // Parameters that are left off the end are zero.
  while (payload.size() > 1 && payload.back().is_immediate() && payload.back().bits == 0) payload.pop_back();
  if (!platform.has_lod_zero_sampling && level_place < payload.size()) {
    payload.insert(payload.begin() + static_cast<ptrdiff_t>(level_place), Operand::number(0));
  }
  control |= msg::kSurface(constant_argument(call, 0));
  const uint32_t simd8 = control | msg::kSamplerSimd(msg::SamplerSimd::Simd8);
  const Message message{.function = SharedFunction::Sampler,
                        .effect = effect,
                        .per_lane = true,
                        .first_payload = 1,
                        .control = {simd8, simd8, control | msg::kSamplerSimd(msg::SamplerSimd::Simd16)}};
  // From Gen9 a shorter response drops the last channels, with no header (Mesa 24.3, fs_nir_emit_texture()).
  const unsigned count = platform.isa >= hw::Isa::Gen9 ? channels_used(call) : kChannels;
  const Type type = call.getType()->isFPOrFPVectorTy() ? Type::F : Type::D;
  std::vector<Operand> channels = selector.builder().send(message, std::move(payload), count, type);
  channels.resize(kChannels, Operand::immediate(type, 0));
  selector.define(call, channels);
  return channels.front();
}

}  // namespace

void select_image_sample(Selector& selector, const llvm::CallInst& call) {
  const auto type = selector.platform().has_lod_zero_sampling ? msg::Sampler::SampleLodZero : msg::Sampler::SampleLod;
  ask_sampler(selector, call, msg::kSamplerType(type) | msg::kSamplerIndex(constant_argument(call, 1)),
              coordinates(selector, call, 2), 0, Message::Effect::None);
}

void select_image_load(Selector& selector, const llvm::CallInst& call, Message::Effect effect) {
  const auto type = selector.platform().has_lod_zero_sampling ? msg::Sampler::LoadLodZero : msg::Sampler::Load;
  const Operand red = ask_sampler(selector, call, msg::kSamplerType(type), coordinates(selector, call, 1), 1, effect);
  // A later write takes another path to memory, and could overtake the read. Intel's compiler waits here too.
  if (effect != Message::Effect::None) selector.builder().add({.opcode = Opcode::Await, .operands = {red}});
}

void select_image_store(Selector& selector, const llvm::CallInst& call) {
  const hw::Platform& platform = selector.platform();
  const bool has_header = platform.isa < hw::Isa::Gen9;
  std::vector<Operand> payload = coordinates(selector, call, 2);
  if (has_header) {
    payload.insert(payload.begin(),
                   selector.builder().header(mir::HeaderStart::Zeros, {{kPixelMaskDword, Operand::number(0xffff)}}));
  }
  const auto first_payload = static_cast<uint8_t>(payload.size());
  for (const Operand& channel : selector.elements(call.getArgOperand(1))) payload.push_back(channel);

  // The slot group only picks half of the pixel mask, which is all ones.
  const uint32_t control =
      msg::kSurface(constant_argument(call, 0)) |
      (platform.has_data_port1 ? msg::kType(msg::Port1::TypedWrite) | msg::kSlotGroup(msg::SlotGroup::Low)
                               : msg::kType(msg::RenderCache::TypedWrite));
  selector.builder().send(
      {.function = platform.has_data_port1 ? SharedFunction::DataPort1 : SharedFunction::RenderCache,
       .effect = Message::Effect::Write,
       .has_header = has_header,
       .per_lane = true,
       .max_lanes = 8,
       .first_payload = first_payload,
       .control = {control, control, control}},
      std::move(payload));
}

// Writes leave by the data port and reads come through the sampler's cache, so both are flushed, as by Intel's
// compiler.
void select_image_fence(Selector& selector) {
  const auto fence = [&](SharedFunction function, uint32_t control) {
    selector.builder().emit(Opcode::Fence, Type::UD,
                            {Operand::number(control), Operand::number(static_cast<uint32_t>(function))},
                            hw::kRegisterBytes);
  };
  const hw::Platform& platform = selector.platform();
  constexpr uint32_t kFlushData = 0x10;
  fence(platform.has_data_port1 ? SharedFunction::DataPort0 : SharedFunction::RenderCache,
        msg::kType(msg::Port0::Fence) | msg::kFenceCommit(1) |
            msg::kFenceFlushes(platform.isa >= hw::Isa::Gen8 ? kFlushData : 0));
  fence(SharedFunction::Sampler,
        msg::kSamplerType(msg::Sampler::CacheFlush) | msg::kSamplerSimd(msg::SamplerSimd::Simd32));
}

}  // namespace cruller::isel
