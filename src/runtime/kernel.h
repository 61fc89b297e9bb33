#pragma once

#include <memory>
#include <span>
#include <vector>

#include "src/runtime/built_program.h"
#include "src/runtime/error.h"
#include "src/runtime/memory.h"
#include "src/runtime/program.h"

namespace cruller::runtime {

// A kernel of a built program, and the arguments for its next launch. The setters take checked values.
class KernelCall {
 public:
  struct Argument {
    bool is_set = false;
    uint32_t value_offset = 0;  // Of a Value, in values().
    uint64_t number = 0;        // The size of a LocalPointer's block, or a sampler's bits.
    WeakRef<Memory> memory;     // As the specification says, setting an argument does not keep it alive.
    const void* svm_pointer = nullptr;
  };

  KernelCall(std::shared_ptr<BuiltProgram> program, size_t index);

  const std::shared_ptr<BuiltProgram>& program() const { return program_; }
  size_t index() const { return index_; }
  const abi::Kernel& abi() const { return *abi_; }
  const std::vector<Argument>& arguments() const { return arguments_; }
  const std::vector<std::byte>& values() const { return values_; }
  const std::vector<const void*>& indirect_svm_pointers() const { return indirect_svm_pointers_; }

  void set_value(size_t index, const void* value);
  void set_number(size_t index, uint64_t number);
  void set_memory(size_t index, Memory* memory);
  void set_svm_pointer(size_t index, const void* pointer);
  void set_indirect_svm_pointers(std::vector<const void*> pointers) { indirect_svm_pointers_ = std::move(pointers); }

  // Throws CL_INVALID_KERNEL_ARGS unless every argument is set.
  void check_complete() const;

  // Where the block of the LocalPointer argument `index` starts. With the number of arguments, the total size.
  uint64_t local_offset(size_t index) const;
  uint64_t local_bytes() const { return local_offset(arguments_.size()); }

 private:
  std::shared_ptr<BuiltProgram> program_;
  size_t index_;
  const abi::Kernel* abi_;
  std::vector<Argument> arguments_;
  std::vector<std::byte> values_;
  std::vector<const void*> indirect_svm_pointers_;
};

class Kernel : public ApiObject<cl_kernel, ObjectKind::Kernel, CL_INVALID_KERNEL> {
 public:
  // Keeps its program from being rebuilt.
  class Attachment {
   public:
    explicit Attachment(Program& program) : program_(program), built_(program.attach_kernel()) {}
    Attachment(const Attachment& other) : Attachment(*other.program_) {}
    Attachment& operator=(const Attachment&) = delete;
    ~Attachment() { program_->detach_kernel(); }

    Program& program() const { return *program_; }
    const std::shared_ptr<BuiltProgram>& built() const { return built_; }

   private:
    Ref<Program> program_;
    std::shared_ptr<BuiltProgram> built_;
  };

  Kernel(const Attachment& attachment, KernelCall call) : attachment_(attachment), call_(std::move(call)) {}

  const Attachment& attachment() const { return attachment_; }
  Program& program() const { return attachment_.program(); }
  Context& context() const { return program().context(); }
  const abi::Kernel& abi() const { return call_.abi(); }
  KernelCall& call() { return call_; }

  const abi::Argument& argument(size_t index) const {
    require(index < abi().arguments.size(), CL_INVALID_ARG_INDEX, "kernel {} has {} arguments, so none is number {}",
            abi().name, abi().arguments.size(), index);
    return abi().arguments[index];
  }

 private:
  Attachment attachment_;
  KernelCall call_;
};

}  // namespace cruller::runtime
