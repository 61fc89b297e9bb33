// cruller compile: builds programs with no GPU and no driver.
#include <fmt/core.h>

#include <filesystem>
#include <map>

#include "abi/binary.h"
#include "abi/serialize.h"
#include "src/compile/client.h"
#include "src/compile/compiler.h"
#include "src/compile/requests.h"
#include "src/compile/spirv.h"
#include "tools/commands.h"
#include "tools/console/diagnostics.h"
#include "tools/inputs.h"
#include "tools/product.h"

namespace cruller::tools {
namespace {

namespace fs = std::filesystem;

const std::map<std::string, abi::Listing> kListings = {{"linked", abi::Listing::Linked},
                                                       {"llvm", abi::Listing::Llvm},
                                                       {"mir", abi::Listing::Mir},
                                                       {"asm", abi::Listing::Asm}};

class Build {
 public:
  explicit Build(const CompileArguments& arguments)
      : arguments_(arguments),
        options_(compile::parse_options(arguments.options, compile::Stage::Compile)),
        client_(private_directory() / "cruller-compiler"),
        gpu_(named_device(arguments.gpu).platform->short_name) {}

  // Gives nothing after printing why.
  std::optional<abi::Program> run() {
    abi::Request link{.gpu = gpu_, .code = compile::configured_code_options()};
    if (!arguments_.listing.empty()) link.listing = kListings.at(arguments_.listing);
    for (const std::string& path : arguments_.files) {
      const std::string bytes = read_input(path);
      std::optional<abi::Program> input = as_program_binary(path, bytes);
      if (!input && arguments_.files.size() == 1) {
        link.source = source_of(path, bytes);
        break;
      }
      if (!input) input = submit({.kind = abi::ProgramKind::Object, .source = source_of(path, bytes), .gpu = gpu_});
      if (!input) return std::nullopt;
      compile::add_link_input(link.units, *input, path, options_);
    }
    return submit(link);
  }

 private:
  abi::Source source_of(const std::string& path, const std::string& bytes) const {
    if (compile::has_spirv_magic(bytes)) {
      return {{path, compile::SpirvModule(bytes).bytes()},
              {},
              options_.clang_arguments,
              options_.unit,
              abi::Language::Spirv};
    }
    const std::string text = as_utf8(path, bytes);
    abi::Source source{{path, compile::join_source({&text, 1})}, {}, {}, options_.unit};
    if (const fs::path folder = fs::path(path).parent_path(); !folder.empty()) source.clang_arguments = {"-I", folder};
    source.clang_arguments.insert(source.clang_arguments.end(), options_.clang_arguments.begin(),
                                  options_.clang_arguments.end());
    return source;
  }

  std::optional<abi::Program> submit(const abi::Request& request) {
    abi::Response response = client_.run(abi::serialize(request));
    console::print_build_log(response.log);
    fmt::print("{}", response.listing);
    return std::move(response.program);
  }

  const CompileArguments& arguments_;
  compile::BuildOptions options_;
  compile::Client client_;
  std::string gpu_;
};

}  // namespace

int compile_files(const CompileArguments& arguments) {
  refuse_to_overwrite(arguments.files, arguments.output);
  const std::optional<abi::Program> program = Build(arguments).run();
  if (!program) return 1;
  if (program->executable->kernels.empty()) console::print_build_log("cruller: warning: the program has no kernel");
  if (!arguments.output.empty()) write_output(arguments.output, abi::write_binary(*program));
  if (!arguments.kernels_directory.empty()) fs::create_directories(arguments.kernels_directory);
  for (const abi::Kernel& kernel : program->executable->kernels) {
    const abi::Code& code = kernel.code;
    // A listing has standard output to itself.
    fmt::print(arguments.listing.empty() ? stdout : stderr, "{}: SIMD{}, {} instructions, {} registers, {} spills\n",
               kernel.name, code.simd_width, code.instructions, code.registers, code.spills);
    if (arguments.kernels_directory.empty()) continue;
    // An asm label can put anything in a kernel's name.
    write_output(arguments.kernels_directory / fs::path(kernel.name + ".isa").filename(),
                 {reinterpret_cast<const char*>(code.bytes.data()), code.bytes.size()});
  }
  return 0;
}

}  // namespace cruller::tools
