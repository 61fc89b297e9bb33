#include "hw/layout.h"

#include <stdexcept>
#include <string>

namespace cruller::hw {

void throw_field_overflow(Bits bits, uint64_t value) {
  throw std::out_of_range(std::to_string(value) + " does not fit bits " + std::to_string(bits.high) + ":" +
                          std::to_string(bits.low) + " of dword " + std::to_string(bits.dword));
}

}  // namespace cruller::hw
