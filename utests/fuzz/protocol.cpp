// Both directions of the compiler's protocol, and its framing.
#include "abi/protocol.h"

#include <sys/socket.h>

#include "abi/serialize.h"
#include "utests/abi/samples.h"
#include "utests/fuzz/fuzz.h"

namespace cruller::fuzz {
namespace {

template <typename Message>
void decode(std::string_view input) {
  if (const auto message = abi::deserialize<Message>(input)) {
    check(abi::deserialize<Message>(abi::serialize(*message)) == message);
  }
}

// The input follows a good message as if it were the next one.
void receive(std::string_view input) {
  int ends[2];
  check(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0);
  const Descriptor reading(ends[0]);
  {
    const Descriptor writing(ends[1]);
    check(abi::send_message(writing.get(), input) && write_all(writing.get(), input));
  }
  check(abi::receive_message(reading.get()) == input);
  abi::receive_message(reading.get());
}

}  // namespace

void test(std::string_view input) {
  decode<abi::Request>(input);
  decode<abi::Response>(input);
  receive(input);
}

std::vector<std::string> seeds() {
  return {abi::serialize(abi::sample_request()), abi::serialize(abi::sample_response()),
          abi::seal({'C', 'R', 'U', 'L', 'M', 'S', 'G', '\n'}, "payload")};
}

}  // namespace cruller::fuzz
