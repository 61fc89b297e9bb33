// Values with every kind of member set, for round trips and as seeds for the fuzzers.
#pragma once

#include "abi/protocol.h"

namespace cruller::abi {

inline Program sample_program() {
  Kernel kernel{.name = "scale",
                .attributes = "reqd_work_group_size(8,1,1)",
                .arguments = {{.kind = ArgumentKind::GlobalPointer, .may_write = true, .name = "out"},
                              {.kind = ArgumentKind::Value, .size = 4, .name = "factor", .type_name = "float"},
                              {.kind = ArgumentKind::Sampler}},
                .constants = {{ConstantKind::ArgumentValue, 1, 0, 4, 0}, {ConstantKind::GlobalOffset, 2, 0, 8, 8}},
                .surfaces = {{SurfaceKind::Buffer, 0}, {SurfaceKind::Printf}},
                .samplers = {{true, 2}},
                .constant_bytes = 32,
                .required_local_size = {8, 1, 1},
                .uses_printf = true,
                .code = {.bytes = {1, 2, 3, 4}, .simd_width = 16, .local_id_dimensions = 1}};
  const PrintfCall call{{.kind = PrintfArgument::Kind::Literal, .literal = "%d"}, {{PrintfArgument::Kind::Integer, 4}}};
  return {.kind = ProgramKind::Executable,
          .units = {{"main", std::string("BC\0\xDE", 4), {.fast_math = true}}},
          .gpu = "skl",
          .executable = Executable{{kernel}, {{1, 2, 3}, 16, 0, {8}}, {call}}};
}

inline Request sample_request() {
  return {.source = Source{{"<source>", "kernel void k() {}"}, {{"a.h", ""}}, {"-D", "", "-w"}},
          .units = sample_program().units,
          .gpu = "skl",
          .code = {.simd_width = 8},
          .listing = Listing::Asm};
}

inline Response sample_response() {
  return {sample_program(), "warning", "", {{"a.h", Dependency::State::File, {1, 2}}}, false};
}

}  // namespace cruller::abi
