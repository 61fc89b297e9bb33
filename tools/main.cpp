// The command line of `cruller`. Only this file includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>

#include <cstdio>
#include <exception>

#include "tools/commands.h"

namespace cruller::tools {
namespace {

constexpr char kGpuHelp[] = "ivb byt hsw bdw chv skl bxt kbl glk cfl icl jsl, or a PCI id such as 0x1912";

CLI::App& add_simulate(CLI::App& app, SimulateArguments& arguments) {
  CLI::App& command = *app.add_subcommand("simulate", "Run a program on a simulated GPU");
  command.add_option("--gpu", arguments.gpu, kGpuHelp)->capture_default_str();
  command.add_option("--icd", arguments.icd, "Use the driver that this ICD file names, in place of Cruller")
      ->type_name("FILE");
  command.add_option("--stats", arguments.stats, "Append a line of JSON for each kernel launch")->type_name("FILE");
  command.add_flag("--no-execute", arguments.no_execute, "Complete batches without running their kernels");
  command.add_option("COMMAND", arguments.command, "The program and its arguments, after --")->required();
  command.positionals_at_end();
  return command;
}

CLI::App& add_compile(CLI::App& app, CompileArguments& arguments) {
  CLI::App& command = *app.add_subcommand("compile", "Compile and link OpenCL C, and describe each kernel's code");
  command.add_option("FILE", arguments.files, "Sources or program binaries")->required();
  command.add_option("--gpu", arguments.gpu, kGpuHelp)->capture_default_str();
  command.add_option("--options", arguments.options, "Build options, as for clBuildProgram");
  command.add_option("-o,--output", arguments.output, "Write a binary for clCreateProgramWithBinary");
  command.add_option("--emit", arguments.listing, "Print the program at this stage")
      ->check(CLI::IsMember({"linked", "llvm", "mir", "asm"}));
  command.add_option("--kernels-dir", arguments.kernels_directory, "Write each kernel's machine code as KERNEL.isa");
  return command;
}

CLI::App& add_disassemble(CLI::App& app, DisassembleArguments& arguments) {
  CLI::App& command = *app.add_subcommand("disassemble", "Print machine code as assembly");
  command.add_option("FILE", arguments.files, "Program binaries, or raw code for --gpu")->required();
  command.add_option("--gpu", arguments.gpu, kGpuHelp)->capture_default_str();
  command.add_flag("--check", arguments.check, "Fail if the code breaks a rule of the hardware");
  command.add_option("-o,--output", arguments.output, "Write the raw code of all the kernels, end to end");
  return command;
}

int run(int count, char** words) {
  CLI::App app("Tools for Cruller, an OpenCL driver for Intel GPUs from Gen7 to Gen11", "cruller");
  app.set_version_flag("--version", CRULLER_VERSION);
  app.require_subcommand(1);
  SimulateArguments simulate_arguments;
  CompileArguments compile_arguments;
  const CLI::App& simulate_command = add_simulate(app, simulate_arguments);
  add_compile(app, compile_arguments);
  DisassembleArguments disassemble_arguments;
  const CLI::App& disassemble_command = add_disassemble(app, disassemble_arguments);

  // What follows `simulate --` belongs to another program, and CLI11 would split words such as "[a,b]".
  char** const end = words + count;
  char** const dashes =
      count > 1 && words[1] == simulate_command.get_name() ? std::find(words, end, std::string_view("--")) : end;
  const bool has_command = end - dashes > 1;
  std::vector<const char*> own(words, dashes);
  std::erase(own, std::string_view("--options="));  // CLI11 would take the next word for its value.
  if (has_command) own.push_back("COMMAND");
  try {
    app.parse(static_cast<int>(own.size()), own.data());
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  if (disassemble_command.parsed()) return disassemble_files(disassemble_arguments);
  if (!simulate_command.parsed()) return compile_files(compile_arguments);
  if (has_command) {
    // Words before the dashes have begun the command already.
    std::vector<std::string>& command = simulate_arguments.command;
    command.pop_back();
    command.insert(command.end(), command.empty() ? dashes + 1 : dashes, end);
  }
  return simulate(simulate_arguments);
}

}  // namespace

std::filesystem::path private_directory() {
  const std::filesystem::path self = std::filesystem::read_symlink("/proc/self/exe");
  return (self.parent_path() / CRULLER_PRIVATE_LIBDIR_FROM_BINDIR).lexically_normal();
}

}  // namespace cruller::tools

int main(int count, char** words) {
  try {
    return cruller::tools::run(count, words);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "cruller: %s\n", error.what());
    return 1;
  }
}
