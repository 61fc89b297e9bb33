// The driver's one compiler: the cache, and behind it the server that is installed beside the library.
#pragma once

#include "abi/protocol.h"

namespace cruller::compile {

// Where libcruller.so is installed.
std::string library_file();

// Call when a build is likely. It does not wait for the server.
void start_compiler();

abi::Response run(const abi::Request& request);

// What the settings ask of generated code.
abi::CodeOptions configured_code_options();

}  // namespace cruller::compile
