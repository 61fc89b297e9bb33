#include "abi/binary.h"

#include <gtest/gtest.h>

#include "abi/serialize.h"
#include "utests/abi/samples.h"

namespace cruller::abi {
namespace {

TEST(Serialize, MessagesSurviveARoundTrip) {
  EXPECT_EQ(deserialize<Request>(serialize(sample_request())), sample_request());
  EXPECT_EQ(deserialize<Response>(serialize(sample_response())), sample_response());
  EXPECT_EQ(deserialize<Response>(serialize(Response{})), Response{});
}

TEST(Binary, OpensAtAnyAlignmentAndWithPadding) {
  const std::string bytes = " " + write_binary(sample_program()) + std::string(3, '\0');
  EXPECT_EQ(read_binary(std::string_view(bytes).substr(1)), sample_program());
}

TEST(Binary, EveryTruncationAndEveryFlippedBitIsRefused) {
  std::string bytes = write_binary(sample_program());
  for (size_t i = 0; i < bytes.size(); ++i) {
    ASSERT_FALSE(read_binary(bytes.substr(0, i))) << i;
    for (int bit = 0; bit < 8; ++bit) {
      bytes[i] ^= 1 << bit;
      ASSERT_FALSE(read_binary(bytes)) << i;
      bytes[i] ^= 1 << bit;
    }
  }
}

TEST(Binary, AnotherBuildsMachineCodeIsDroppedAndItsIrKept) {
  const StoredProgram stored{ProgramKind::Executable, sample_program().units, "skl", "another", "anything"};
  EXPECT_EQ(read_binary(seal(kBinaryMagic, serialize(stored))), (Program{ProgramKind::Executable, stored.units}));
}

TEST(Binary, IndicesOutOfRangeAreRefusedDespiteAGoodChecksum) {
  for (void (*damage)(Executable&) : {
           +[](Executable& x) { x.kernels[0].constants[0].offset = 30; },
           +[](Executable& x) { x.kernels[0].constants[0].source_offset = 1; },
           +[](Executable& x) { x.kernels[0].constants[1].index = 3; },
           +[](Executable& x) { x.kernels[0].surfaces[0].argument = 1; },
           +[](Executable& x) { x.kernels[0].samplers[0].value = 9; },
           +[](Executable& x) { x.kernels[0].code.simd_width = 0; },
           +[](Executable& x) { x.data.self_pointers[0] = 9; },
       }) {
    Program program = sample_program();
    damage(*program.executable);
    EXPECT_FALSE(read_binary(write_binary(program)));
  }
}

}  // namespace
}  // namespace cruller::abi
