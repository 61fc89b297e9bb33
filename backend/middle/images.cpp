// Turns OpenCL C's image functions into messages that name a surface and a sampler.
//
//   read_imagef(image, sampler, (float2)(x, y))   =>   ImageSample(surface, sampler index, x, y)
//   read_imagef(image, sampler, (int2)(x, y))     =>   ImageLoad(surface, x, y), clamped as the sampler says
//
// Functions are known by their mangled names, because the IR type of an image depends on the front end.
// The runtime makes every 1D image a 2D surface one pixel high (see src/gen/image_state.cpp).
#include "backend/middle/images.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include <map>

#include "abi/compile_error.h"
#include "abi/sampler.h"
#include "backend/middle/builtins/mangling.h"
#include "backend/middle/intrinsics.h"
#include "backend/middle/kernel_interface.h"

namespace cruller::middle {
namespace {

using abi::ConstantKind;
using llvm::Value;
using Values = llvm::SmallVector<Value*, 4>;

bool makes_sampler(const Value* value) {
  const auto* site = llvm::dyn_cast<llvm::CallInst>(value);
  return site && site->getCalledOperand()->getName() == "__translate_sampler_initializer";
}

// The operands that an instruction may yield as an image or sampler; none if it is not such an instruction.
llvm::MutableArrayRef<llvm::Use> forwarded_operands(Value* value) {
  auto* instruction = llvm::dyn_cast<llvm::Instruction>(value);
  if (!instruction) return {};
  const llvm::MutableArrayRef<llvm::Use> operands(instruction->op_begin(), instruction->op_end());
  if (llvm::isa<llvm::SelectInst>(value)) return operands.drop_front();
  if (llvm::isa<llvm::PHINode, llvm::FreezeInst, llvm::CastInst>(value)) return operands;
  return makes_sampler(value) ? operands.take_front() : llvm::MutableArrayRef<llvm::Use>{};
}

// Finds which images and samplers a value may stand for. OpenCL C names each one directly, but merging two calls
// leaves a select or a phi of them. Such a value gets an integer twin, its key, that tells them apart at run time.
class Handles {
 public:
  // Kernel arguments, and the integer constants of samplers written in the source. Never empty.
  const Values& sources(Value* handle) {
    auto [entry, is_new] = sources_.try_emplace(handle);
    if (!is_new) return entry->second;
    llvm::SmallSetVector<Value*, 8> reached;
    reached.insert(handle);
    for (size_t i = 0; i < reached.size(); ++i) {
      Value* value = reached[i];
      const auto operands = forwarded_operands(value);
      reached.insert(operands.begin(), operands.end());
      if (llvm::isa<llvm::Argument, llvm::ConstantInt>(value)) {
        entry->second.push_back(value);
      } else if (operands.empty() && !llvm::isa<llvm::UndefValue>(value)) {
        throw abi::CompileError("an image or sampler must be a kernel argument or a constant, and not kept in memory");
      }
    }
    if (entry->second.empty()) throw abi::CompileError("an image or sampler is used without being initialised");
    return entry->second;
  }

  // An i32 that equals key(source) when `handle` holds that source.
  Value* key(Value* handle) {
    Value* result = twin(handle);
    while (!unfinished_.empty()) {
      const auto [original, copy] = unfinished_.pop_back_val();
      for (const llvm::Use& use : forwarded_operands(original)) copy->setOperand(use.getOperandNo(), twin(use.get()));
    }
    return result;
  }

 private:
  // The twin of a select or phi is a copy of it, whose operands key() replaces.
  Value* twin(Value* handle) {
    while (!llvm::isa<llvm::PHINode, llvm::SelectInst>(handle) && !forwarded_operands(handle).empty()) {
      handle = forwarded_operands(handle).front();
    }
    auto* type = llvm::Type::getInt32Ty(handle->getContext());
    auto [entry, is_new] = keys_.try_emplace(handle, llvm::ConstantInt::get(type, keys_.size()));
    if (auto* original = llvm::dyn_cast<llvm::Instruction>(handle); original && is_new) {
      llvm::Instruction* copy = original->clone();
      copy->mutateType(type);
      copy->insertBefore(original->getIterator());
      unfinished_.emplace_back(original, copy);
      entry->second = copy;
    }
    return entry->second;
  }

  std::map<Value*, Values> sources_;
  llvm::DenseMap<Value*, Value*> keys_;
  llvm::SmallVector<std::pair<llvm::Instruction*, llvm::Instruction*>> unfinished_;
};

// What a type such as "ocl_image2d_array_depth_ro" says.
struct ImageType {
  explicit ImageType(llvm::StringRef name)
      : dimensions(name[std::size("ocl_image") - 1] - '0'),
        is_array(name.contains("_array")),
        is_buffer(name.contains("_buffer")),
        is_read_write(name.ends_with("_rw")) {}

  unsigned dimensions;
  bool is_array;
  bool is_buffer;
  bool is_read_write;
};

// The coordinates within a slice, and the index of the slice in an array.
struct Position {
  Values axes;
  Value* layer = nullptr;
};

bool is_image(const builtins::ParameterType& type) { return type.name.starts_with("ocl_image"); }

// Rewrites one call.
class CallLowering {
 public:
  CallLowering(llvm::CallInst& site, const builtins::Signature& signature, KernelInterface& interface, Handles& handles)
      : site_(site),
        name_(signature.name),
        image_operand_(is_image(signature.parameters[0]) ? 0 : site.arg_size() - 1),
        type_(signature.parameters[image_operand_].name),
        has_sampler_(signature.parameters.size() > 1 && signature.parameters[1].name == "ocl_sampler"),
        interface_(interface),
        handles_(handles),
        builder_(&site) {}

  // Null for a write.
  Value* run() {
    return for_each_source(site_.getArgOperand(image_operand_), [&](Value* image) -> Value* {
      image_ = llvm::cast<llvm::Argument>(image)->getArgNo();
      if (name_.starts_with("read_image") && site_.arg_size() == 2U + has_sampler_) return read();
      if (name_.starts_with("write_image") && site_.arg_size() == 3) return write();
      if (name_.starts_with("intel_sub_group_")) return transfer_block();
      return query();
    });
  }

 private:
  using Emit = llvm::function_ref<Value*()>;

  Value* branch(Value* condition, Emit if_true, Emit if_false) {
    if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition))
      return known->isOne() ? if_true() : if_false();
    llvm::Instruction* next = &*builder_.GetInsertPoint();
    llvm::Instruction* true_end = nullptr;
    llvm::Instruction* false_end = nullptr;
    llvm::SplitBlockAndInsertIfThenElse(condition, next->getIterator(), &true_end, &false_end);
    builder_.SetInsertPoint(true_end);
    Value* true_value = if_true();
    builder_.SetInsertPoint(false_end);
    Value* false_value = if_false();
    builder_.SetInsertPoint(next);
    if (!true_value) return nullptr;
    llvm::PHINode* merged = builder_.CreatePHI(true_value->getType(), 2);
    merged->addIncoming(true_value, true_end->getParent());
    merged->addIncoming(false_value, false_end->getParent());
    return merged;
  }

  Value* for_each_source(Value* handle, llvm::function_ref<Value*(Value*)> emit, size_t first = 0) {
    const Values& sources = handles_.sources(handle);
    if (first + 1 == sources.size()) return emit(sources[first]);
    return branch(
        builder_.CreateICmpEQ(handles_.key(handle), handles_.key(sources[first])), [&] { return emit(sources[first]); },
        [&] { return for_each_source(handle, emit, first + 1); });
  }

  Value* property(ConstantKind kind) { return interface_.constant(builder_, builder_.getInt32Ty(), kind, image_); }
  Value* size(unsigned axis) {
    constexpr ConstantKind kSizes[] = {ConstantKind::ImageWidth, ConstantKind::ImageHeight, ConstantKind::ImageDepth};
    return property(kSizes[axis]);
  }
  Value* surface(abi::SurfaceKind kind) { return builder_.getInt32(interface_.surface(kind, image_)); }
  Value* real(double value) { return llvm::ConstantFP::get(builder_.getFloatTy(), value); }

  // Messages carry four 32-bit channels, whatever the function's type.
  llvm::VectorType* texel_type(const llvm::Type* color) {
    return llvm::FixedVectorType::get(color->isFPOrFPVectorTy() ? builder_.getFloatTy() : builder_.getInt32Ty(), 4);
  }

  [[noreturn]] void refuse_form() const {
    throw abi::CompileError("this form of the image function '" + name_.str() + "' is not supported");
  }

  // A media block has its width and height after its position, and the image last. Any other has a row for each
  // element.
  Value* transfer_block() {
    const bool is_media = image_operand_ != 0;
    const bool reads = !site_.getType()->isVoidTy();
    const unsigned data_operand = is_media ? 3 : 2;
    if (site_.arg_size() != data_operand + !reads + is_media || type_.dimensions != 2 || type_.is_array) refuse_form();
    Value* corner = site_.getArgOperand(is_media ? 0 : 1);
    if (corner->getType() != llvm::FixedVectorType::get(builder_.getInt32Ty(), 2)) refuse_form();
    Value* data = reads ? &site_ : site_.getArgOperand(data_operand);
    const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(data->getType());

    Values operands{surface(abi::SurfaceKind::BlockImage)};
    operands.append(position(corner).axes);
    operands.push_back(is_media ? site_.getArgOperand(1) : call(builder_, Intrinsic::SimdWidth, builder_.getInt32Ty()));
    operands.push_back(is_media ? site_.getArgOperand(2) : builder_.getInt32(vector ? vector->getNumElements() : 1));
    if (reads) return call(builder_, Intrinsic::ImageBlockLoad, site_.getType(), operands);
    operands.push_back(data);
    call(builder_, Intrinsic::ImageBlockStore, site_.getType(), operands);
    return nullptr;
  }

  Value* query() {
    if (name_ == "get_image_dim") {
      Value* sizes = llvm::Constant::getNullValue(site_.getType());
      for (unsigned axis = 0; axis < type_.dimensions; ++axis) {
        sizes = builder_.CreateInsertElement(sizes, size(axis), axis);
      }
      return sizes;
    }
    const auto kind = llvm::StringSwitch<std::optional<ConstantKind>>(name_)
                          .Case("get_image_width", ConstantKind::ImageWidth)
                          .Case("get_image_height", ConstantKind::ImageHeight)
                          .Case("get_image_depth", ConstantKind::ImageDepth)
                          .Case("get_image_array_size", ConstantKind::ImageArraySize)
                          .Case("get_image_channel_order", ConstantKind::ImageChannelOrder)
                          .Case("get_image_channel_data_type", ConstantKind::ImageChannelType)
                          .Default(std::nullopt);
    if (!kind) refuse_form();
    return builder_.CreateZExt(property(*kind), site_.getType());
  }

  Position position(Value* coordinates) {
    if (!coordinates->getType()->isVectorTy()) return {{coordinates}};
    Position at;
    for (unsigned axis = 0; axis < type_.dimensions; ++axis) {
      at.axes.push_back(builder_.CreateExtractElement(coordinates, axis));
    }
    if (type_.is_array) at.layer = builder_.CreateExtractElement(coordinates, type_.dimensions);
    return at;
  }

  // Appends the coordinates. `only_row` is where a 1D image lies in its surface.
  Value* send(Intrinsic intrinsic, llvm::Type* result, Values operands, const Position& at, Value* only_row) {
    operands.append(at.axes);
    if (type_.dimensions == 1 && !type_.is_buffer) operands.push_back(only_row);
    if (at.layer) operands.push_back(at.layer);
    return call(builder_, intrinsic, result, operands);
  }

  Value* write() {
    Value* color = site_.getArgOperand(2);
    llvm::VectorType* type = texel_type(color->getType());
    if (!color->getType()->isVectorTy()) {
      color = builder_.CreateInsertElement(llvm::Constant::getNullValue(type), color, uint64_t{0});
    }
    if (color->getType() != type) color = builder_.CreateFPExt(color, type);
    send(Intrinsic::ImageStore, builder_.getVoidTy(), {surface(abi::SurfaceKind::StorageImage), color},
         position(site_.getArgOperand(1)), builder_.getInt32(0));
    return nullptr;
  }

  Value* read() {
    const Position at = position(site_.getArgOperand(1 + has_sampler_));
    Value* texel = !has_sampler_ ? load(at) : for_each_source(site_.getArgOperand(1), [&](Value* sampler) {
      select_sampler(sampler);
      return at.axes[0]->getType()->isFloatTy() ? read_at_point(at) : read_at_pixel(at);
    });
    if (!site_.getType()->isVectorTy()) return builder_.CreateExtractElement(texel, uint64_t{0});
    return texel->getType() == site_.getType() ? texel : builder_.CreateFPTrunc(texel, site_.getType());
  }

  void select_sampler(Value* source) {
    if (const auto* argument = llvm::dyn_cast<llvm::Argument>(source)) {
      sampler_ = {.is_argument = true, .value = argument->getArgNo()};
      sampler_bits_ = interface_.constant(builder_, builder_.getInt32Ty(), ConstantKind::SamplerBits, sampler_.value);
    } else {
      sampler_ = {.value = static_cast<uint32_t>(llvm::cast<llvm::ConstantInt>(source)->getZExtValue())};
      sampler_bits_ = builder_.getInt32(sampler_.value);
    }
  }

  // Constant for a sampler written in the source.
  Value* sampler_has(uint32_t mask, uint32_t bits) {
    return builder_.CreateICmpEQ(builder_.CreateAnd(sampler_bits_, mask), builder_.getInt32(bits));
  }

  // Outside the image this gives the border colour.
  Value* load(const Position& at) {
    return send(type_.is_read_write ? Intrinsic::ImageLoad : Intrinsic::ImageLoadReadOnly, texel_type(site_.getType()),
                {surface(abi::SurfaceKind::SampledImage)}, at, builder_.getInt32(0));
  }

  Value* sample(const Position& at) {
    const uint32_t index = interface_.sampler(sampler_);
    if (index >= abi::kMaxSamplers) {
      throw abi::CompileError("a kernel may use at most " + std::to_string(abi::kMaxSamplers) + " samplers");
    }
    return send(Intrinsic::ImageSample, texel_type(site_.getType()),
                {surface(abi::SurfaceKind::SampledImage), builder_.getInt32(index)}, at, real(0.5));
  }

  Value* clamp(Value* value, Value* low, Value* high) {
    return builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smin,
                                          builder_.CreateBinaryIntrinsic(llvm::Intrinsic::smax, value, low), high);
  }
  Value* last(Value* count) { return builder_.CreateSub(count, builder_.getInt32(1)); }
  Value* clamp_layer(Value* layer) {
    return layer ? clamp(layer, builder_.getInt32(0), last(property(ConstantKind::ImageArraySize))) : nullptr;
  }

  // Integer coordinates are defined only unfiltered and unnormalised, so a load will do. The sampler is used where
  // it clamps to the edge for free, or where the source asks for what is undefined, as Intel's driver does.
  Value* read_at_pixel(Position at) {
    if (!sampler_.is_argument) {
      const uint32_t plain = abi::kFilterNearest | abi::kAddressClamp;
      if (sampler_.value & ~plain) {
        for (Value*& axis : at.axes) axis = builder_.CreateSIToFP(axis, builder_.getFloatTy());
        if (at.layer) at.layer = builder_.CreateSIToFP(at.layer, builder_.getFloatTy());
        return read_at_point(at);
      }
    } else {
      Value* to_edge = sampler_has(abi::kAddressModeMask, abi::kAddressClampToEdge);
      Value* low = builder_.CreateSelect(to_edge, builder_.getInt32(0), builder_.getInt32(-1));
      for (unsigned axis = 0; axis < at.axes.size(); ++axis) {
        at.axes[axis] = clamp(at.axes[axis], low, builder_.CreateAdd(last(size(axis)), builder_.CreateNeg(low)));
      }
    }
    at.layer = clamp_layer(at.layer);
    return load(at);
  }

  // Both corrections are those of IGC (BiFModule/Implementation/images.cl).
  Value* read_at_point(const Position& at) {
    if (site_.getType()->isFPOrFPVectorTy()) return sample(snap_negatives(at));
    // The sampler's border is unreliable for integer formats.
    return branch(
        sampler_has(abi::kAddressModeMask, abi::kAddressClamp), [&] { return load(nearest_pixel(at)); },
        [&] { return sample(at); });
  }

  // The sampler takes a tiny negative coordinate for zero, and would return the first pixel in place of the border.
  Position snap_negatives(Position at) {
    Value* applies = sampler_has(abi::kAddressModeMask | abi::kFilterLinear, abi::kAddressClamp);
    if (applies == builder_.getFalse()) return at;
    Value* limit = builder_.CreateSelect(applies, real(0), llvm::ConstantFP::getInfinity(builder_.getFloatTy(), true));
    for (Value*& axis : at.axes) axis = builder_.CreateSelect(builder_.CreateFCmpOLT(axis, limit), real(-1), axis);
    return at;
  }

  Position nearest_pixel(Position at) {
    const auto to_integer = [&](llvm::Intrinsic::ID rounding, Value* value) {
      return builder_.CreateIntrinsic(builder_.getInt32Ty(), llvm::Intrinsic::fptosi_sat,
                                      {builder_.CreateUnaryIntrinsic(rounding, value)});
    };
    Value* is_normalized = sampler_has(abi::kNormalizedCoordinates, abi::kNormalizedCoordinates);
    for (unsigned axis = 0; axis < at.axes.size(); ++axis) {
      Value* scale =
          builder_.CreateSelect(is_normalized, builder_.CreateUIToFP(size(axis), builder_.getFloatTy()), real(1));
      at.axes[axis] = to_integer(llvm::Intrinsic::floor, builder_.CreateFMul(at.axes[axis], scale));
    }
    if (at.layer) at.layer = clamp_layer(to_integer(llvm::Intrinsic::roundeven, at.layer));
    return at;
  }

  llvm::CallInst& site_;
  llvm::StringRef name_;
  unsigned image_operand_;
  ImageType type_;
  bool has_sampler_;
  KernelInterface& interface_;
  Handles& handles_;
  llvm::IRBuilder<> builder_;

  // The sources that the code being emitted is for.
  uint32_t image_ = 0;
  abi::Sampler sampler_;
  Value* sampler_bits_ = nullptr;
};

std::optional<builtins::Signature> image_function(const llvm::Instruction& instruction) {
  const auto* site = llvm::dyn_cast<llvm::CallInst>(&instruction);
  if (!site || !site->getCalledOperand()->getName().contains("ocl_image")) return std::nullopt;
  auto signature = builtins::demangle(site->getCalledOperand()->getName());
  if (!signature || signature->parameters.empty()) return std::nullopt;
  const bool is_media = signature->name.starts_with("intel_sub_group_media_block_");
  return is_image(is_media ? signature->parameters.back() : signature->parameters.front()) ? signature : std::nullopt;
}

// Once the calls are gone, all that is left of images and samplers passes them round in dead circles.
void erase_handles(Values roots) {
  llvm::SmallSetVector<Value*, 16> dead(roots.begin(), roots.end());
  for (size_t i = 0; i < dead.size(); ++i) {
    for (llvm::User* user : dead[i]->users()) {
      if (forwarded_operands(user).empty()) {
        throw abi::CompileError("an image or sampler may only be passed to the image functions");
      }
      dead.insert(user);
    }
  }
  for (Value* value : dead) value->replaceAllUsesWith(llvm::PoisonValue::get(value->getType()));
  for (Value* value : dead) {
    if (auto* instruction = llvm::dyn_cast<llvm::Instruction>(value)) instruction->eraseFromParent();
  }
}

}  // namespace

void lower_images(llvm::Function& kernel, KernelInterface& interface, const hw::Platform&) {
  Values roots;
  for (llvm::Argument& argument : kernel.args()) {
    const abi::ArgumentKind kind = interface.kernel().arguments[argument.getArgNo()].kind;
    if (kind == abi::ArgumentKind::Image || kind == abi::ArgumentKind::Sampler) roots.push_back(&argument);
  }
  std::vector<std::pair<llvm::CallInst*, builtins::Signature>> calls;
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    if (makes_sampler(&instruction)) roots.push_back(&instruction);
    if (auto signature = image_function(instruction)) {
      calls.emplace_back(llvm::cast<llvm::CallInst>(&instruction), std::move(*signature));
    }
  }

  Handles handles;
  // Backwards, so that splitting a block never moves an instruction twice.
  for (const auto& [site, signature] : llvm::reverse(calls)) {
    if (Value* result = CallLowering(*site, signature, interface, handles).run()) site->replaceAllUsesWith(result);
    site->eraseFromParent();
  }
  erase_handles(std::move(roots));
}

}  // namespace cruller::middle
