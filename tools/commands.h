// The subcommands of `cruller`. Each returns an exit status, or throws an exception whose text is for the user.
#pragma once

#include <string>
#include <vector>

namespace cruller::tools {

struct DoctorArguments {
  unsigned timeout_seconds = 30;  // i915 should have the time to notice a hang itself.
};

int diagnose(const DoctorArguments& arguments);

struct SimulateArguments {
  std::string gpu = "skl";
  std::string icd;
  std::string stats;
  bool no_execute = false;
  std::vector<std::string> command;
};

// Becomes the command, so it returns only if that cannot be run.
int simulate(const SimulateArguments& arguments);

struct CompileArguments {
  std::vector<std::string> files;
  std::string gpu = "skl";
  std::string options;
  std::string output;
  std::string listing;
  std::string kernels_directory;
};

int compile_files(const CompileArguments& arguments);

struct DisassembleArguments {
  std::vector<std::string> files;
  std::string gpu = "skl";
  std::string output;
  bool check = false;
};

int disassemble_files(const DisassembleArguments& arguments);

}  // namespace cruller::tools
