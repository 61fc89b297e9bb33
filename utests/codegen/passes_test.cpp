#include "backend/passes/passes.h"

#include <stdexcept>

#include "backend/mir/control_flow.h"
#include "backend/regalloc/regalloc.h"
#include "utests/codegen/ir_matchers.h"

namespace cruller::passes {
namespace {

using mir::ir;
using mir::run_passes;

TEST(Text, PrintsWhatItReads) {
  const std::string text =
      "b0:\n"
      "  %0:u8 = constant.uq 8:ud\n"
      "  %1:v2 = local_id.uw 0:ud\n"
      "  %2:v4 = add.d -%0+4, %1:uw\n"
      "  %3:vf = cmp.f.lt -|%2|, 0x3f800000\n"
      "  branch -%3 -> b1, b2\n"
      "b1:\n"
      "  send.write.local %2, 7\n"
      "  jump -> b2\n"
      "b2: join\n"
      "  end\n";
  EXPECT_EQ(ir(text), text);
  EXPECT_THROW(mir::parse("b0:\n %a:v4 = frobnicate"), std::invalid_argument);
}

TEST(Verify, RejectsAUseThatItsDefinitionDoesNotDominate) {
  EXPECT_THROW(mir::verify(mir::parse(R"(
    b0:
      %c:uf = mov 1
      branch %c -> b1, b2
    b1:
      %x:u4 = mov 1
      jump -> b2
    b2:
      send.write %x, %x
      end)")),
               std::logic_error);
}

TEST(PropagateCopies, FoldsNegationsExtensionsAndHalves) {
  EXPECT_EQ(run_passes(R"(
    b0:
      %a:v4, %b:v4 = send.read.per_lane 0
      %n:v4 = mov.f -%a
      %s:v4 = add.f %n, %b
      %x:v4 = and.d %a, 255
      %t:v4 = add.d %x, %b
      %p:v8 = pack.uq %s:ud, %t:ud
      %h:v8 = shr.uq %p, 32:ud
      %l:v4 = mov %h
      send.write %l, %s
      end)",
                       propagate_copies, remove_dead_code),
            ir(R"(
    b0:
      %a:v4, %b:v4 = send.read.per_lane 0
      %s:v4 = add.f -%a, %b
      %t:v4 = add.d %a:ub, %b
      send.write %t, %s
      end)"));
}

TEST(PropagateCopies, KeepsWhatTheUserCannotDo) {
  const char* text = R"(
    b0:
      %a:v4, %b:v4 = send.read.per_lane 0
      %n:v4 = mov.d -%a
      %logic:v4 = and.d %n, %b
      %e:v4 = mov.d %a:w
      %unsigned:vf = cmp.lt %e, %b
      %s:v4 = select.d %logic, %b, %unsigned
      send.write %e, %s
      end)";
  EXPECT_EQ(run_passes(text, propagate_copies, remove_dead_code), ir(text));
}

TEST(Combine, MergesSaturationMasksAndBitTests) {
  EXPECT_EQ(run_passes(R"(
    b0:
      %a:v4, %b:v4 = send.read.per_lane 0
      %sum:v4 = add.f %a, %b
      %floor:v4 = max.f %sum, 0
      %clamped:v4 = min.f %floor, 0x3f800000
      %less:vf = cmp.lt %a, %b
      %mask:v4 = select.d -1, 0, -%less
      %bit:v4 = and.d %a, 4
      %set:vf = cmp.d.ne %bit, 0
      %chosen:v4 = select.d %clamped, %mask, %set
      send.write %chosen
      end)",
                       combine, remove_dead_code),
            ir(R"(
    b0:
      %a:v4, %b:v4 = send.read.per_lane 0
      %clamped:v4 = add.f.sat %a, %b
      %unused:vf, %mask:v4 = cmp.ge %a, %b
      %set:vf = and.d.ne %a, 4
      %chosen:v4 = select.d %clamped, %mask, %set
      send.write %chosen
      end)"));
}

TEST(Combine, DoesNotInvertAFloatComparison) {
  const char* text = R"(
    b0:
      %a:v4, %b:v4 = send.read.per_lane 0
      %less:vf = cmp.f.lt %a, %b
      %mask:v4 = select.d -1, 0, -%less
      send.write %mask
      end)";
  EXPECT_EQ(run_passes(text, combine), ir(text));
}

TEST(LowerInt64, LeavesOnlyDwordsOncePropagated) {
  EXPECT_EQ(run_passes(R"(
    b0:
      %a:v4, %b:v4 = send.read.per_lane 0
      %wide:v8 = pack.uq %a:ud, %b:ud
      %shifted:v8 = shl.q %wide, 36:ud
      %mixed:v8 = xor.q %shifted, %wide
      send.write %mixed, %mixed+4
      end)",
                       lower_int64, propagate_copies, remove_dead_code),
            ir(R"(
    b0:
      %a:v4, %b:v4 = send.read.per_lane 0
      %shifted:v4 = shl %a, 4
      %high:v4 = xor %shifted, %b
      send.write %a, %high
      end)"));
}

TEST(MergeUniformLoads, MergesNeighboursButNotAcrossAStore) {
  EXPECT_EQ(run_passes(R"(
    b0:
      %p:u4 = constant 0
      %a:u4 = send.read.dwords %p
      %q:u4 = add %p, 8
      %b:u4 = send.read.dwords %q
      send.write %a, %b
      %c:u4 = send.read.dwords %q
      send.write %c
      end)",
                       merge_uniform_loads, remove_dead_code),
            ir(R"(
    b0:
      %p:u4 = constant 0
      %steps:u16 = dword_steps.uw
      %each:u32 = add_to_each %steps:uw, %p:d
      %all:u32 = send.read.dwords %each
      %q:u4 = add %p, 8
      send.write %all, %all+8
      %c:u4 = send.read.dwords %q
      send.write %c
      end)"));
}

TEST(Sink, MovesALoadToItsUserButNotPastAStoreOrASumAwayFromItsOperands) {
  EXPECT_EQ(run_passes(R"(
    b0:
      %early:v4 = send.read.per_lane 0
      %constant:v4 = send.none.per_lane 4
      %a:v4, %b:v4 = send.read.per_lane 8
      %sum:v4 = add %a, %b
      send.write.local 0, 0
      send.write 0, 0
      send.write %early, %constant, %sum
      end)",
                       sink),
            ir(R"(
    b0:
      %a:v4, %b:v4 = send.read.per_lane 8
      %sum:v4 = add %a, %b
      send.write.local 0, 0
      %early:v4 = send.read.per_lane 0
      send.write 0, 0
      %constant:v4 = send.none.per_lane 4
      send.write %early, %constant, %sum
      end)"));
}

TEST(RemoveDeadCode, RemovesACycleButKeepsEffects) {
  EXPECT_EQ(run_passes(R"(
    b0:
      %unused:u4 = send.read 0
      %volatile:u4 = send.ordered 0
      jump -> b1
    b1:
      %i:u4 = phi 0, %j
      %j:u4 = add %i, 1
      jump -> b1
    b2:
      end)",
                       remove_dead_code),
            ir(R"(
    b0:
      %volatile:u4 = send.ordered 0
      jump -> b1
    b1:
      jump -> b1
    b2:
      end)"));
}

TEST(Uniformity, APhiIsVaryingOnlyWhereLanesMeet) {
  EXPECT_EQ(run_passes(R"(
    b0:
      %n:v4 = constant 0
      %id:v2 = local_id.uw 0:ud
      %inside:vf = cmp.lt %id:uw, %n
      branch %inside -> b1, b4
    b1:
      %big:vf = cmp.gt %n, 9
      branch %big -> b2, b3
    b2:
      jump -> b3
    b3:
      %same:v4 = phi 1, 2
      jump -> b4
    b4:
      %differs:v4 = phi 0, %same
      end)",
                       analyze_uniformity),
            ir(R"(
    b0:
      %n:u4 = constant 0
      %id:v2 = local_id.uw 0:ud
      %inside:vf = cmp.lt %id:uw, %n
      branch %inside -> b1, b4
    b1:
      %big:uf = cmp.gt %n, 9
      branch %big -> b2, b3
    b2:
      jump -> b3
    b3:
      %same:u4 = phi 1, 2
      jump -> b4
    b4: join
      %differs:v4 = phi 0, %same
      end)"));
}

TEST(Uniformity, AUniformBranchMayNotSkipWaitingLanes) {
  mir::Function function = mir::parse(R"(
    b0:
      %n:u4 = constant 0
      %id:v2 = local_id.uw 0:ud
      %odd:vf = cmp.lt %id:uw, 3
      branch %odd -> b1, b2
    b1:
      %big:uf = cmp.gt %n, 9
      branch %big -> b3, b2
    b2:
      jump -> b3
    b3:
      end)");
  analyze_uniformity(function);
  EXPECT_TRUE(mir::lanes_wait(function, 1, 3));
  EXPECT_FALSE(mir::lanes_wait(function, 1, 2));
}

TEST(CaptureLoopResults, CopiesACounterThatEscapesADivergentLoop) {
  EXPECT_EQ(run_passes(R"(
    b0:
      %id:v2 = local_id.uw 0:ud
      jump -> b1
    b1:
      %i:u4 = phi 0, %j
      %j:u4 = add %i, 1
      %more:vf = cmp.lt %j, %id:uw
      branch %more -> b1, b2
    b2:
      send.write 0, %j
      end)",
                       analyze_uniformity, capture_loop_results),
            ir(R"(
    b0:
      %id:v2 = local_id.uw 0:ud
      jump -> b1
    b1:
      %i:u4 = phi 0, %j
      %j:u4 = add %i, 1
      %kept:v4 = mov %j
      %more:vf = cmp.lt %j, %id:uw
      branch %more -> b1, b2
    b2: join
      send.write 0, %kept
      end)"));
}

TEST(CaptureLoopResults, LeavesAUniformLoopAlone) {
  const char* text = R"(
    b0:
      jump -> b1
    b1:
      %i:u4 = phi 0, %j
      %j:u4 = add %i, 1
      %more:uf = cmp.lt %j, 9
      branch %more -> b1, b2
    b2:
      send.write 0, %j
      end)";
  EXPECT_EQ(run_passes(text, analyze_uniformity, capture_loop_results), ir(text));
}

TEST(FormWebs, AnAccumulatorNeedsNoCopyButASwapDoes) {
  EXPECT_EQ(run_passes(R"(
    b0:
      %x:v4, %y:v4, %z:v4 = send.read.per_lane 0
      jump -> b1
    b1:
      %sum:v4 = phi %x, %next
      %a:v4 = phi %y, %b
      %b:v4 = phi %z, %a
      %next:v4 = add %sum, %a
      jump -> b1
    b2:
      end)",
                       regalloc::form_webs),
            ir(R"(
    b0:
      %x:v4, %y:v4, %z:v4 = send.read.per_lane 0
      jump -> b1
    b1:
      %sum:v4 = phi %x, %next
      %a:v4 = phi %y, %new_a
      %b:v4 = phi %z, %new_b
      %old_a:v4 = mov %a
      %new_a:v4 = mov %b
      %next:v4 = add %sum, %old_a
      %new_b:v4 = mov %old_a
      jump -> b1
    b2:
      end)"));
}

TEST(FoldShuffles, ArithmeticReadsALaneUnlessSomethingElseNeedsTheShuffle) {
  const std::string folded = run_passes(R"(
    b0:
      %a:v4 = send.read.per_lane 0
      %s:u4 = shuffle %a, 3
      %t:u4 = shuffle %a, 5
      %x:v4 = mad.f %s, %a, %t
      send.write %x, %t
      end)",
                                        fold_shuffles);
  EXPECT_NE(folded.find("  %1:u4 = shuffle %0, 5\n  %2:v4 = mad.f %0[3], %0, %1\n"), std::string::npos) << folded;
}

TEST(Schedule, IssuesLoadsTogetherButNotPastAStore) {
  const auto at_simd16 = [](mir::Function& function) {
    function.simd_width = 16;
    schedule(function, *hw::find_platform("skl"), 100);
  };
  EXPECT_EQ(run_passes(R"(
    b0:
      %a:v4 = send.read.per_lane 0
      %x:v4 = add %a, 1
      %b:v4 = send.read.per_lane 4
      send.write %x, %b
      %c:v4 = send.read.per_lane 8
      %d:v4 = send.read.local.per_lane 8
      send.write %c, %d
      end)",
                       at_simd16),
            ir(R"(
    b0:
      %a:v4 = send.read.per_lane 0
      %b:v4 = send.read.per_lane 4
      %d:v4 = send.read.local.per_lane 8
      %x:v4 = add %a, 1
      send.write %x, %b
      %c:v4 = send.read.per_lane 8
      send.write %c, %d
      end)"));
}

}  // namespace
}  // namespace cruller::passes
