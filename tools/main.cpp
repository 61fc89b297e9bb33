// The command line of `cruller`. Only this file includes CLI11, which is slow to compile.
#include <CLI/CLI.hpp>

#include <exception>
#include <iostream>

#include "tools/commands.h"
#include "tools/console/diagnostics.h"
#include "tools/product.h"

namespace cruller::tools {
namespace {

constexpr char kGpuHelp[] = "ivb byt hsw bdw chv skl bxt kbl glk cfl icl jsl, or a PCI id such as 0x1912";

constexpr int kMisuse = 2;

void add_gpu_option(CLI::App& command, std::string& gpu) {
  command.add_option("--gpu", gpu, kGpuHelp)->type_name("GPU")->capture_default_str();
}

CLI::App& add_doctor(CLI::App& app, DoctorArguments& arguments) {
  CLI::App& command = *app.add_subcommand("doctor", "Check this machine, test its GPU, and say how to fix what fails");
  command.add_option("--timeout", arguments.timeout_seconds, "How long each step may take")
      ->type_name("SECONDS")
      ->check(CLI::Range(1, 86400).description(""))
      ->capture_default_str();
  command.footer("The exit status is 0 if all is well, and 1 if not. The report holds no personal data.");
  return command;
}

CLI::App& add_simulate(CLI::App& app, SimulateArguments& arguments) {
  CLI::App& command = *app.add_subcommand("simulate", "Run a program on a simulated GPU");
  add_gpu_option(command, arguments.gpu);
  command.add_option("--icd", arguments.icd, "Use the driver that this ICD file names, in place of Cruller")
      ->type_name("FILE");
  command.add_option("--stats", arguments.stats, "Append a line of JSON for each kernel launch")->type_name("FILE");
  command.add_flag("--no-execute", arguments.no_execute, "Complete batches without running their kernels");
  command.add_option("COMMAND", arguments.command, "The program and its arguments, after --")
      ->type_name("")
      ->required();
  command.positionals_at_end();
  command.footer("Example:\n  cruller simulate --gpu hsw -- clinfo");
  return command;
}

CLI::App& add_compile(CLI::App& app, CompileArguments& arguments) {
  CLI::App& command = *app.add_subcommand("compile", "Compile and link OpenCL C, and describe each kernel's code");
  command.add_option("FILE", arguments.files, "Sources, SPIR-V modules or program binaries")->type_name("")->required();
  add_gpu_option(command, arguments.gpu);
  command.add_option("--options", arguments.options, "Build options, as for clBuildProgram");
  command.add_option("-o,--output", arguments.output, "Write a binary for clCreateProgramWithBinary")
      ->type_name("FILE");
  command.add_option("--emit", arguments.listing, "Print the program at this stage: linked, llvm, mir or asm")
      ->type_name("STAGE")
      ->check(CLI::IsMember({"linked", "llvm", "mir", "asm"}).description(""));
  command.add_option("--kernels-dir", arguments.kernels_directory, "Write each kernel's machine code as KERNEL.isa")
      ->type_name("DIR");
  command.footer("Example:\n  cruller compile main.cl helpers.cl --gpu bdw --options='-D N=4' -o program.bin");
  return command;
}

CLI::App& add_disassemble(CLI::App& app, DisassembleArguments& arguments) {
  CLI::App& command = *app.add_subcommand("disassemble", "Print machine code as assembly");
  command.add_option("FILE", arguments.files, "Program binaries, or raw code for --gpu")->type_name("")->required();
  add_gpu_option(command, arguments.gpu);
  command.add_flag("--check", arguments.check, "Fail if the code breaks a rule of the hardware");
  command.add_option("-o,--output", arguments.output, "Write the raw code of all the kernels, end to end")
      ->type_name("FILE");
  command.footer("Example:\n  cruller disassemble --check program.bin");
  return command;
}

int report(const CLI::App& app, const CLI::ParseError& error) {
  if (error.get_exit_code() == 0) return app.exit(error);  // --help or --version
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  const std::string name = chosen.empty() ? "cruller" : "cruller " + chosen.front()->get_name();
  console::print_error("cruller", error.what());
  console::print_build_log("cruller: note: see `" + name + " --help`");
  return kMisuse;
}

int run(int count, char** words) {
  CLI::App app("Tools for Cruller, an OpenCL driver for Intel GPUs from Gen7 to Gen11", "cruller");
  app.set_version_flag("--version", "cruller " + version(), "Print the version and exit");
  app.require_subcommand(0, 1);
  app.footer(
      "`cruller SUBCOMMAND --help` and `man cruller` tell more. If a program finds no GPU, run `cruller doctor`.");
  DoctorArguments doctor_arguments;
  SimulateArguments simulate_arguments;
  CompileArguments compile_arguments;
  DisassembleArguments disassemble_arguments;
  const CLI::App& doctor_command = add_doctor(app, doctor_arguments);
  const CLI::App& simulate_command = add_simulate(app, simulate_arguments);
  const CLI::App& compile_command = add_compile(app, compile_arguments);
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
    return report(app, error);
  }
  if (disassemble_command.parsed()) return disassemble_files(disassemble_arguments);
  if (compile_command.parsed()) return compile_files(compile_arguments);
  if (doctor_command.parsed()) return diagnose(doctor_arguments);
  if (!simulate_command.parsed()) {
    std::cerr << app.help();
    return kMisuse;
  }
  if (has_command) {
    // Words before the dashes have begun the command already.
    std::vector<std::string>& command = simulate_arguments.command;
    command.pop_back();
    command.insert(command.end(), command.empty() ? dashes + 1 : dashes, end);
  }
  return simulate(simulate_arguments);
}

}  // namespace

}  // namespace cruller::tools

int main(int count, char** words) {
  try {
    return cruller::tools::run(count, words);
  } catch (const std::exception& error) {
    cruller::console::print_error("cruller", error.what());
    return 1;
  }
}
