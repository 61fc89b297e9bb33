// The rules that can be checked only while a kernel runs, or only on a whole kernel.
#pragma once

#include "sim/rules/violation.h"

namespace cruller::sim::eu {

inline constexpr Rule kIllegalInstruction{"illegal-instruction", "Ivy Bridge PRM vol4 part3, 4.3.1 Illegal Opcode"};
inline constexpr Rule kBranchTarget{"branch-target",
                                    "Ivy Bridge PRM vol4 part3, 4.4.5 Instruction Fetch Out of Bounds"};
inline constexpr Rule kBranchWidth{"branch-width", "Ivy Bridge PRM vol4 part3, 6.14 break and 6.62 while"};
inline constexpr Rule kMissingJoin{"missing-join", "IGC, visa/FlowGraph.cpp, processGoto"};
inline constexpr Rule kLostChannels{"lost-channels", "Ivy Bridge PRM vol4 part3, 6.2 Evaluate Write Enable"};
inline constexpr Rule kIndirectAlignment{"indirect-alignment", "Ivy Bridge PRM vol4 part3, 3.3.6 Region Addressing"};
inline constexpr Rule kPackedStride{"packed-immediate-stride", "Ivy Bridge PRM vol4 part3, 3.3.4 Immediate"};
inline constexpr Rule kMessageLength{"message-length", "Ivy Bridge PRM vol4 part3, 4.4.2 Malformed Message"};
inline constexpr Rule kMessageHeader{"message-header", "IGC, MessageDecoderHDC.cpp"};
inline constexpr Rule kMessageKind{"message-kind", "Mesa 24.3, brw_eu_defines.h; IGC, MessageDecoderHDC.cpp"};
inline constexpr Rule kAddressAlignment{"address-alignment", "IGC, documentation/visa/instructions"};
inline constexpr Rule kSurfaceKind{"surface-kind", "Broxton PRM vol2c, RENDER_SURFACE_STATE"};
inline constexpr Rule kScratchBounds{"scratch-bounds", "Ivy Bridge PRM vol2 part2, 1.5.1.10.5 Scratch Space"};
inline constexpr Rule kNoLocalMemory{"no-local-memory", "Broxton PRM vol2c, INTERFACE_DESCRIPTOR_DATA"};
inline constexpr Rule kLocalMemoryIndex{"local-memory-index-value", "Mesa 24.3, elk_fs.cpp, run_cs"};
inline constexpr Rule kStatelessBytes{"stateless-byte-scatter", "Broadwell PRM vol15, Workarounds"};
inline constexpr Rule kConstantDwords{"constant-cache-dwords", "Beignet, gen_insn_selection.cpp (Bay Trail)"};
inline constexpr Rule kBarrierId{"barrier-id", "Ivy Bridge PRM vol4 part2, Message Gateway, BarrierMsg"};
inline constexpr Rule kBarrierDisabled{"barrier-disabled", "Broxton PRM vol2c, INTERFACE_DESCRIPTOR_DATA"};
inline constexpr Rule kBarrierOrder{"barrier-order", "Ivy Bridge PRM vol4 part2, Message Gateway, BarrierMsg"};
inline constexpr Rule kEndOfThread{"end-of-thread", "Ivy Bridge PRM vol2 part2, Thread Spawner Messages"};

}  // namespace cruller::sim::eu
