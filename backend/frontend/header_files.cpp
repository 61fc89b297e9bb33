#include "backend/frontend/header_files.h"

#include <llvm/Support/Errno.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/VirtualFileSystem.h>

namespace cruller::frontend {
namespace {

namespace vfs = llvm::vfs;

constexpr std::string_view kBaseHeaderText =
#include "opencl-c-base.inc"
    ;

// Holds the very bytes whose digest was recorded, so an edit during the build cannot go unnoticed.
class ReadFile : public vfs::File {
 public:
  ReadFile(vfs::Status status, std::string contents) : status_(std::move(status)), contents_(std::move(contents)) {}

  llvm::ErrorOr<vfs::Status> status() override { return vfs::Status::copyWithNewSize(status_, contents_.size()); }
  std::error_code close() override { return {}; }
  llvm::ErrorOr<std::unique_ptr<llvm::MemoryBuffer>> getBuffer(const llvm::Twine& name, int64_t, bool, bool) override {
    return llvm::MemoryBuffer::getMemBufferCopy(contents_, name);
  }

 private:
  vfs::Status status_;
  std::string contents_;
};

class HeaderFiles : public vfs::ProxyFileSystem {
 public:
  HeaderFiles(const std::vector<abi::SourceFile>& embedded, std::vector<abi::Dependency>& dependencies)
      : ProxyFileSystem(vfs::getRealFileSystem()), dependencies_(dependencies) {
    add(kBaseHeader, kBaseHeaderText);
    for (const abi::SourceFile& header : embedded) {
      add(header.name.starts_with('/') ? header.name : kEmbeddedDirectory + ("/" + header.name), header.text);
    }
  }

  llvm::ErrorOr<vfs::Status> status(const llvm::Twine& twine) override {
    const std::string path = twine.str();
    if (is_in_memory(path)) return memory_.status(path);
    std::string unused;
    dependencies_.push_back(abi::observe(path, unused));
    return ProxyFileSystem::status(path);
  }

  bool exists(const llvm::Twine& path) override { return static_cast<bool>(status(path)); }

  llvm::ErrorOr<std::unique_ptr<vfs::File>> openFileForRead(const llvm::Twine& twine) override {
    const std::string path = twine.str();
    if (is_in_memory(path)) return memory_.openFileForRead(path);
    std::string contents;
    const abi::Dependency found = abi::observe(path, contents);
    const std::error_code error = llvm::errnoAsErrorCode();
    dependencies_.push_back(found);
    if (found.state == abi::Dependency::State::Directory) return std::errc::is_a_directory;
    if (found.state == abi::Dependency::State::Unusable) return error;
    llvm::ErrorOr<vfs::Status> status = ProxyFileSystem::status(path);
    if (!status) return status.getError();
    return std::make_unique<ReadFile>(std::move(*status), std::move(contents));
  }

 private:
  // Does nothing if the path is taken. `text` is followed by a NUL, as Clang requires.
  void add(const std::string& path, std::string_view text) {
    memory_.addFile(path, 0, llvm::MemoryBuffer::getMemBuffer(text, path));
  }

  bool is_in_memory(const std::string& path) {
    return path.starts_with("/<") || (path.starts_with('/') && memory_.exists(path));
  }

  vfs::InMemoryFileSystem memory_;
  std::vector<abi::Dependency>& dependencies_;
};

}  // namespace

llvm::IntrusiveRefCntPtr<vfs::FileSystem> make_file_system(const std::vector<abi::SourceFile>& embedded,
                                                           std::vector<abi::Dependency>& dependencies) {
  return llvm::makeIntrusiveRefCnt<HeaderFiles>(embedded, dependencies);
}

}  // namespace cruller::frontend
