#include "base/bits.h"

#include <gtest/gtest.h>

namespace cruller {
namespace {

TEST(Bits, AlignsBothWays) {
  EXPECT_EQ(align_up(33U, 32), 64U);
  EXPECT_EQ(align_up(32U, 32), 32U);
  EXPECT_EQ(align_down(63U, 32), 32U);
}

TEST(Bits, HandlesEveryWidth) {
  EXPECT_EQ(low_bits(0), 0U);
  EXPECT_EQ(low_bits(64), UINT64_MAX);
  EXPECT_EQ(sign_extend(0x180, 8), -128);
  EXPECT_EQ(sign_extend(UINT64_MAX, 64), -1);
}

}  // namespace
}  // namespace cruller
