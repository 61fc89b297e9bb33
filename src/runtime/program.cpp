#include "src/runtime/program.h"

#include <cstring>

#include "abi/protocol.h"
#include "src/compile/compiler.h"
#include "src/compile/requests.h"
#include "src/runtime/error.h"
#include "src/runtime/executable.h"
#include "src/support/log.h"
#include "src/support/trace.h"

namespace cruller::runtime {
namespace {

abi::Request request_for(const Context& context, abi::ProgramKind kind) {
  return {.kind = kind,
          .gpu = std::string(context.device().family().short_name),
          .code = compile::configured_code_options()};
}

// Machine code from another build of Cruller, or for another GPU, is made again from the portable IR.
abi::Response load(const Context& context, const abi::Program& binary, const std::string& option_text) {
  const compile::BuildOptions options = compile::parse_options(option_text, compile::Stage::Compile);
  abi::Request request = request_for(context, abi::ProgramKind::Executable);
  if (binary.executable && binary.gpu == request.gpu) return {binary};
  compile::add_link_input(request.units, binary, "the binary", options);
  return compile::run(request);
}

}  // namespace

Program::Program(Context& context, Product binary)
    : context_(context), binary_(std::move(binary)), state_{.product = binary_} {
  // Other drivers let kernels be made from such a binary with no call to clBuildProgram, and programs rely on it.
  if (binary_->executable && binary_->gpu == context.device().family().short_name) {
    state_.built = std::make_shared<Executable>(context.device(), binary_);
  }
}

Program::State Program::state() const {
  const std::lock_guard lock(mutex_);
  return state_;
}

void Program::specialize(uint32_t spec_id, size_t size, const void* value) {
  require(il_.has_value(), CL_INVALID_PROGRAM, "the program was not made from SPIR-V");
  const std::optional<size_t> expected = il_->constant_size(spec_id);
  require(expected.has_value(), CL_INVALID_SPEC_ID, "the module has no specialisation constant {}", spec_id);
  require(value && size == expected, CL_INVALID_VALUE, "constant {} takes a value of {} bytes", spec_id, *expected);
  uint64_t bits = 0;
  std::memcpy(&bits, value, size);
  const std::lock_guard lock(mutex_);
  specializations_[spec_id] = bits;
}

abi::Response Program::translate(abi::ProgramKind kind, const std::string& options,
                                 std::vector<abi::SourceFile> headers) const {
  compile::BuildOptions parsed = compile::parse_options(options, compile::Stage::Compile);
  abi::Request request = request_for(*context_, kind);
  abi::Source& source = request.source.emplace();
  source.clang_arguments = std::move(parsed.clang_arguments);
  source.options = parsed.unit;
  if (il_) {
    const std::lock_guard lock(mutex_);
    source.file = {"<SPIR-V>", il_->specialized(specializations_)};
    source.language = abi::Language::Spirv;
  } else {
    source.file = {"<source>", compile::join_source(source_)};
    source.headers = std::move(headers);
  }
  return compile::run(request);
}

bool Program::build(const std::string& options) {
  require(binary_ || il_ || !source_.empty(), CL_INVALID_OPERATION,
          "a program that clLinkProgram made cannot be built");
  return run_job(options, CL_INVALID_BUILD_OPTIONS, [&] {
    return binary_ ? load(*context_, *binary_, options) : translate(abi::ProgramKind::Executable, options, {});
  });
}

bool Program::compile(const std::string& options, std::vector<abi::SourceFile> headers) {
  require(il_ || !source_.empty(), CL_INVALID_OPERATION, "the program has no source or IL");
  return run_job(options, CL_INVALID_COMPILER_OPTIONS,
                 [&] { return translate(abi::ProgramKind::Object, options, std::move(headers)); });
}

bool Program::link(const std::string& options, std::span<const Product> inputs) {
  return run_job(options, CL_INVALID_LINKER_OPTIONS, [&] {
    const compile::BuildOptions parsed = compile::parse_options(options, compile::Stage::Link);
    abi::Request request =
        request_for(*context_, parsed.create_library ? abi::ProgramKind::Library : abi::ProgramKind::Executable);
    for (size_t i = 0; i < inputs.size(); ++i) {
      compile::add_link_input(request.units, *inputs[i], fmt::format("input {}", i + 1), parsed);
    }
    return compile::run(request);
  });
}

bool Program::run_job(const std::string& options, cl_int invalid_options_code,
                      const std::function<abi::Response()>& job) {
  const support::TraceSpan span("build", "program");
  State outcome{.status = CL_BUILD_ERROR, .options = options, .product = binary_};
  {
    const std::lock_guard lock(mutex_);
    require(state_.status != CL_BUILD_IN_PROGRESS, CL_INVALID_OPERATION, "the program is being built already");
    require(kernel_count_ == 0, CL_INVALID_OPERATION, "the program still has kernel objects");
    state_ = outcome;
    state_.status = CL_BUILD_IN_PROGRESS;
  }
  const auto publish = [&] {
    const std::lock_guard lock(mutex_);
    state_ = std::move(outcome);
  };

  try {
    abi::Response response = job();
    outcome.log = std::move(response.log);
    if (response.program) {
      outcome.product = std::make_shared<const abi::Program>(std::move(*response.program));
      if (outcome.product->executable)
        outcome.built = std::make_shared<Executable>(context_->device(), outcome.product);
      outcome.status = CL_BUILD_SUCCESS;
    }
  } catch (const compile::OptionError& error) {
    outcome.log = fmt::format("error: {}\n", error.what());
    publish();
    fail(invalid_options_code, "{}", error.what());
  } catch (const std::exception&) {
    publish();
    throw;
  }
  if (!outcome.log.empty()) support::log("build log:\n{}", outcome.log);
  const bool succeeded = outcome.status == CL_BUILD_SUCCESS;
  publish();
  return succeeded;
}

std::shared_ptr<BuiltProgram> Program::attach_kernel() {
  const std::lock_guard lock(mutex_);
  require(state_.built != nullptr, CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built into an executable");
  ++kernel_count_;
  return state_.built;
}

void Program::detach_kernel() {
  const std::lock_guard lock(mutex_);
  --kernel_count_;
}

}  // namespace cruller::runtime
