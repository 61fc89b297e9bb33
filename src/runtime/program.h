#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/compile/spirv.h"
#include "src/runtime/built_program.h"
#include "src/runtime/context.h"

namespace cruller::abi {
enum class ProgramKind : uint8_t;
struct Program;
struct Response;
struct SourceFile;
}  // namespace cruller::abi

namespace cruller::runtime {

// Builds run on the caller's thread. Other threads may query the program meanwhile.
class Program : public ApiObject<cl_program, ObjectKind::Program, CL_INVALID_PROGRAM> {
 public:
  // Never changed once made, so links and kernels can share it.
  using Product = std::shared_ptr<const abi::Program>;

  // The outcome of the last build, compile or link.
  struct State {
    cl_build_status status = CL_BUILD_NONE;
    std::string options;
    std::string log;
    Product product;
    std::shared_ptr<BuiltProgram> built;
  };

  Program(Context& context, std::vector<std::string> source) : context_(context), source_(std::move(source)) {}
  Program(Context& context, compile::SpirvModule il) : context_(context), il_(std::move(il)) {}
  Program(Context& context, Product binary);
  explicit Program(Context& context) : context_(context) {}  // For link().

  Context& context() const { return *context_; }
  const std::vector<std::string>& source() const { return source_; }  // Empty unless it was made from source.
  const std::optional<compile::SpirvModule>& il() const { return il_; }
  State state() const;

  // For later builds and compiles. Throws unless the program's IL has such a constant.
  void specialize(uint32_t spec_id, size_t size, const void* value);

  // Each throws if it cannot begin, and otherwise tells whether it succeeded.
  bool build(const std::string& options);
  bool compile(const std::string& options, std::vector<abi::SourceFile> headers);
  bool link(const std::string& options, std::span<const Product> inputs);

  // A program cannot be rebuilt while it has kernel objects. Throws CL_INVALID_PROGRAM_EXECUTABLE.
  std::shared_ptr<BuiltProgram> attach_kernel();
  void detach_kernel();

 private:
  abi::Response translate(abi::ProgramKind kind, const std::string& options,
                          std::vector<abi::SourceFile> headers) const;

  // Runs `job` with the program marked as in progress, and records what comes of it.
  bool run_job(const std::string& options, cl_int invalid_options_code, const std::function<abi::Response()>& job);

  Ref<Context> context_;
  const std::vector<std::string> source_;
  const std::optional<compile::SpirvModule> il_;
  const Product binary_;

  mutable std::mutex mutex_;
  State state_;
  compile::Specializations specializations_;
  size_t kernel_count_ = 0;
};

}  // namespace cruller::runtime
