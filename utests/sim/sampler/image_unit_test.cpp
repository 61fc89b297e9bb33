// What Intel's driver never asks of the image unit, and the rules that it never breaks.
#include <gmock/gmock.h>

#include <bit>
#include <cstring>
#include <string>
#include <vector>

#include "hw/messages.h"
#include "hw/state.h"
#include "hw/surface_formats.h"
#include "sim/sampler/messages.h"

namespace cruller::sim::sampler {
namespace {

namespace msg = hw::msg;
using hw::SurfaceFormat;
using State = hw::RenderSurfaceState;
using Dwords = std::vector<uint32_t>;
using testing::ElementsAre;

constexpr uint64_t kBase = 0x10000;
constexpr uint32_t kSurfaceOffset = 64;
constexpr uint32_t kSamplerOffset = 256;
constexpr uint32_t kPixelsOffset = 4096;
constexpr uint32_t kRedOnly = msg::first_channels(1) | msg::kSlotGroup(msg::SlotGroup::Low);

// A linear surface of 256 x 16 R32_UINT pixels. Each dword of its memory holds its own index.
struct Bench {
  explicit Bench(std::string_view gpu = "skl")
      : platform(*hw::find_platform(gpu)), surface(platform.isa), sampler(platform.isa) {
    for (uint32_t i = kPixelsOffset / 4; i < memory.size(); ++i) memory[i] = i - kPixelsOffset / 4;
    memory[0] = kSurfaceOffset;
    surface.set(State::kSurfaceType, State::Surface2d)
        .set(State::kSurfaceFormat, SurfaceFormat::R32Uint)
        .set(State::kSurfaceBaseAddress, kBase + kPixelsOffset)
        .set(State::kWidth, 255)
        .set(State::kHeight, 15)
        .set(State::kSurfacePitch, 1023)
        .set(State::kSurfaceVerticalAlignment, 1)
        .set(State::kShaderChannelSelectRed, State::Red)
        .set(State::kShaderChannelSelectGreen, State::Green)
        .set(State::kShaderChannelSelectBlue, State::Blue)
        .set(State::kShaderChannelSelectAlpha, State::Alpha);
    sampler.set(hw::SamplerState::kNonNormalizedCoordinateEnable, 1);
  }

  // Sends for lane 0 alone. Each value fills a register, and each register of the response gives one.
  Dwords send(hw::SharedFunction function, uint32_t descriptor, const Dwords& values, unsigned registers) {
    surface.write(&memory[kSurfaceOffset / 4]);
    sampler.write(&memory[kSamplerOffset / 4]);
    AddressSpace space({{.span = {kBase, memory.size() * 4, reinterpret_cast<std::byte*>(memory.data())}}});
    const eu::Launch launch{.platform = &platform,
                            .memory = &space,
                            .surface_state = {kBase},
                            .dynamic_state = {kBase},
                            .sampler_state_offset = kSamplerOffset};
    Dwords payload;
    for (const uint32_t value : values) payload.insert(payload.end(), kRegisterDwords, value);
    Dwords response(size_t{registers} * kRegisterDwords);
    make_image_unit(launch)->execute({.shared_function = static_cast<uint32_t>(function),
                                      .descriptor = descriptor,
                                      .execution_size = 8,
                                      .lanes = 1,
                                      .payload = payload,
                                      .response = response});
    Dwords firsts;
    for (size_t i = 0; i < response.size(); i += kRegisterDwords) firsts.push_back(response[i]);
    return firsts;
  }

  Dwords ask(msg::Sampler type, const Dwords& parameters, unsigned registers = 4) {
    return send(hw::SharedFunction::Sampler, msg::kSamplerType(type) | msg::kSamplerSimd(msg::SamplerSimd::Simd8),
                parameters, registers);
  }

  Dwords port(msg::Port1 type, uint32_t controls, const Dwords& values, unsigned registers) {
    return send(hw::SharedFunction::DataPort1, msg::kType(type) | controls, values, registers);
  }

  uint32_t load(uint32_t x, uint32_t y, uint32_t z = 0) { return ask(msg::Sampler::LoadLodZero, {x, y, z})[0]; }

  const hw::Platform& platform;
  hw::Packed<State> surface;
  hw::Packed<hw::SamplerState> sampler;
  Dwords memory = Dwords(64 * 1024);
};

uint32_t bits(float value) { return std::bit_cast<uint32_t>(value); }

std::string broken_rule(const auto& action) {
  try {
    action();
  } catch (const Violation& violation) {
    return std::string(violation.rule().name);
  }
  return "none";
}

TEST(ImageUnit, TilesArePagesInRows) {
  Bench bench;
  EXPECT_EQ(bench.load(130, 9), 9 * 256 + 130);
  bench.surface.set(State::kTileMode, State::XMajor);
  EXPECT_EQ(bench.load(130, 9), 3 * 1024 + 128 + 2);
  bench.surface.set(State::kTileMode, State::YMajor);
  EXPECT_EQ(bench.load(134, 9), 4 * 1024 + 128 + 9 * 4 + 2);
}

TEST(ImageUnit, HaswellSwizzlesTiles) {
  Bench bench("hsw");
  bench.surface.set(State::kTiledSurface, 1);
  EXPECT_EQ(bench.ask(msg::Sampler::Load, {0, 0, 2})[0], 256 + 16);
  EXPECT_EQ(bench.ask(msg::Sampler::Load, {0, 0, 3})[0], 384);
  bench.surface.set(State::kTileWalk, 1);
  EXPECT_EQ(bench.ask(msg::Sampler::Load, {4, 0, 4})[0], 128);
}

TEST(ImageUnit, HaswellLeavesRoomForMipLevelsUnlessToldNotTo) {
  Bench bench("hsw");
  bench.surface.set(State::kSurfaceArray, 1).set(State::kDepth, 1);
  EXPECT_EQ(bench.ask(msg::Sampler::Load, {2, 0, 1, 1})[0], (16 + 8 + 48 + 1) * 256 + 2);
  bench.surface.set(State::kSurfaceArraySpacing, 1);
  EXPECT_EQ(bench.ask(msg::Sampler::Load, {2, 0, 1, 1})[0], (16 + 1) * 256 + 2);
}

TEST(ImageUnit, ReportsSizesAndSelectsChannels) {
  Bench bench;
  bench.surface.set(State::kShaderChannelSelectRed, State::One).set(State::kShaderChannelSelectBlue, State::Red);
  EXPECT_THAT(bench.ask(msg::Sampler::ResourceInfo, {0}), ElementsAre(256, 16, 0, 0));
  EXPECT_THAT(bench.ask(msg::Sampler::LoadLodZero, {7}), ElementsAre(1, 0, 7, 1));
  bench.surface.set(State::kSurfaceType, State::Null);
  EXPECT_THAT(bench.ask(msg::Sampler::LoadLodZero, {0}), ElementsAre(0, 0, 0, 0));
}

TEST(ImageUnit, FiltersWithEightBitWeights) {
  Bench bench;
  bench.surface.set(State::kSurfaceFormat, SurfaceFormat::R32Float);
  bench.sampler.set(hw::SamplerState::kMagModeFilter, hw::SamplerState::Linear);
  bench.memory[kPixelsOffset / 4 + 1] = bits(256);
  const Dwords position{bits(0.5F + 10.75F / 256), bits(0.5F)};
  EXPECT_EQ(bench.ask(msg::Sampler::SampleLodZero, position)[0], bits(10));
  bench.sampler.set(hw::SamplerState::kUAddressMagFilterRoundingEnable, 1);
  EXPECT_EQ(bench.ask(msg::Sampler::SampleLodZero, position)[0], bits(11));
}

TEST(ImageUnit, ATinyNegativePositionMissesTheBorder) {
  Bench bench;
  bench.sampler.set(hw::SamplerState::kTcxAddressControlMode, hw::SamplerState::ClampBorder)
      .set(hw::SamplerState::kBorderColorPointer, 512);
  bench.memory[512 / 4] = 99;
  EXPECT_EQ(bench.ask(msg::Sampler::SampleLodZero, {bits(-0.01F), bits(1)})[0], 99);
  EXPECT_EQ(bench.ask(msg::Sampler::SampleLodZero, {bits(-1e-9F), bits(1)})[0], 256);
}

TEST(ImageUnit, TypedReadsWritesAndAtomicsShareTheSurface) {
  Bench bench;
  bench.port(msg::Port1::TypedWrite, kRedOnly, {3, 2, 40}, 0);
  const uint32_t add = msg::kAtomicOperation(msg::Atomic::Add) | msg::kAtomicReturns(1);
  EXPECT_THAT(bench.port(msg::Port1::TypedAtomic, add, {3, 2, 2}, 1), ElementsAre(40));
  EXPECT_THAT(bench.port(msg::Port1::TypedRead, kRedOnly, {3, 2}, 1), ElementsAre(42));
  bench.port(msg::Port1::TypedWrite, kRedOnly, {256, 0, 1}, 0);
  EXPECT_EQ(bench.load(0, 1), 256);
}

TEST(ImageUnit, TheHeadersPixelMaskTurnsLanesOff) {
  Bench bench("bdw");
  bench.port(msg::Port1::TypedWrite, kRedOnly | msg::kHasHeader(1), {0xff00, 3, 0, 40}, 0);
  EXPECT_EQ(bench.memory[kPixelsOffset / 4 + 3], 3);
}

TEST(ImageRules, SurfaceStates) {
  const auto after = [](const auto& change) {
    Bench bench;
    change(bench.surface);
    return broken_rule([&] { bench.port(msg::Port1::TypedWrite, kRedOnly, {0, 0, 0}, 0); });
  };
  EXPECT_EQ(after([](auto& s) { s.set(State::kSurfaceBaseAddress, kBase + 2); }), "surface-alignment");
  EXPECT_EQ(after([](auto& s) { s.set(State::kTileMode, State::YMajor).set(State::kSurfaceBaseAddress, kBase + 64); }),
            "surface-alignment");
  EXPECT_EQ(after([](auto& s) { s.set(State::kTileMode, State::XMajor).set(State::kSurfacePitch, 1151); }),
            "surface-pitch");
  EXPECT_EQ(after([](auto& s) { s.set(State::kSurfaceArray, 1).set(State::kDepth, 1).set(State::kSurfaceQpitch, 3); }),
            "surface-pitch");
  EXPECT_EQ(after([](auto& s) { s.set(State::kDepth, 1); }), "surface-shape");
  EXPECT_EQ(after([](auto& s) { s.set(State::kSurfaceFormat, SurfaceFormat::L8Unorm); }), "typed-format");
  EXPECT_EQ(after([](auto& s) { s.set(State::kMipCountLod, 1); }), "unsupported");
}

TEST(ImageRules, Messages) {
  EXPECT_EQ(broken_rule([] { Bench("bdw").port(msg::Port1::TypedRead, kRedOnly, {0}, 1); }), "image-message-layout");
  EXPECT_EQ(broken_rule([] { Bench().port(msg::Port1::TypedWrite, kRedOnly, {0}, 0); }), "image-message-layout");
  EXPECT_EQ(broken_rule([] { Bench("bdw").ask(msg::Sampler::Load, {0}, 2); }), "image-message-layout");
  EXPECT_EQ(broken_rule([] { Bench("bdw").ask(msg::Sampler::LoadLodZero, {0}); }), "unsupported");
  EXPECT_EQ(broken_rule([] { Bench().port(msg::Port1::MediaBlockWrite, msg::kHasHeader(1), {2, 0}, 0); }),
            "media-block");

  Bench bench;
  bench.surface.set(State::kSurfaceFormat, SurfaceFormat::R8G8B8A8Unorm);
  EXPECT_EQ(broken_rule([&] { bench.port(msg::Port1::TypedRead, kRedOnly, {0}, 1); }), "typed-format");
  bench.surface.set(State::kSurfaceType, State::Buffer);
  EXPECT_EQ(broken_rule([&] { bench.ask(msg::Sampler::SampleLodZero, {0}); }), "sampled-buffer");
}

}  // namespace
}  // namespace cruller::sim::sampler
