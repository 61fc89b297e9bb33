// What the driver and cruller-compiler say to each other.
//
// The server inherits a control socket. For each job the driver sends it one byte with two
// descriptors: a stream socket, and the directory in which relative paths start. The stream then
// carries one Request and one Response, each in an envelope.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "abi/envelope.h"
#include "abi/program.h"
#include "base/descriptor.h"

namespace cruller::abi {

inline constexpr int kControlDescriptor = 3;

struct SourceFile {
  std::string name;
  std::string text;

  bool operator==(const SourceFile&) const = default;
};

enum class Language : uint8_t { OpenClC, Spirv };

struct Source {
  SourceFile file;
  std::vector<SourceFile> headers;           // Embedded ones. The first of a name counts.
  std::vector<std::string> clang_arguments;  // The build options, as `clang -cc1` takes them.
  UnitOptions options;
  Language language = Language::OpenClC;

  bool operator==(const Source&) const = default;
};

struct CodeOptions {
  bool all_stateless = false;
  // The switches of passes::Options.
  uint32_t simd_width = 0;
  bool force_spills = false;
  bool verify = false;

  bool operator==(const CodeOptions&) const = default;
};

enum class Listing : uint8_t { None, Linked, Llvm, Mir, Asm };

// Compiles `source`, if there is one, and links it with `units`.
struct Request {
  std::string compiler_id = abi::compiler_id();
  ProgramKind kind = ProgramKind::Executable;
  std::optional<Source> source;
  std::vector<Unit> units;
  std::string gpu;
  CodeOptions code;
  Listing listing = Listing::None;
  std::vector<uint32_t> known_simd_widths;  // When kernels are built again: the width that each has told the program.

  bool operator==(const Request&) const = default;
};

// What the compiler found at a path where it looked for a header.
struct Dependency {
  enum class State : uint8_t { Unusable, Directory, File };

  std::string path;
  State state = State::Unusable;
  Digest digest{};  // Of a File's contents.

  bool operator==(const Dependency&) const = default;
};

// Looks at a path now. `contents` receives those of a File.
Dependency observe(const std::string& path, std::string& contents);

struct Response {
  std::optional<Program> program;  // Absent when the job failed.
  std::string log;
  std::string listing;
  std::vector<Dependency> dependencies;
  bool is_repeatable = true;  // False when the source asks for the date or the time.

  bool operator==(const Response&) const = default;
};

struct JobChannel {
  Descriptor stream;
  Descriptor directory;
};

// None of these raises SIGPIPE. Each gives false or nothing when the other side is gone or talks nonsense.
bool send_job(int control, const JobChannel& job);
std::optional<JobChannel> receive_job(int control);
bool send_message(int stream, std::string_view payload);
std::optional<std::string> receive_message(int stream);

}  // namespace cruller::abi
