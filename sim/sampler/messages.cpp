#include "sim/sampler/messages.h"

#include "hw/messages.h"
#include "sim/sampler/bindings.h"

namespace cruller::sim::sampler {
namespace {

class Unit final : public eu::ImageUnit {
 public:
  explicit Unit(const eu::Launch& launch) : bindings_(launch) {}

  unsigned execute(const eu::Message& message) override {
    if (static_cast<hw::SharedFunction>(message.shared_function) == hw::SharedFunction::Sampler) {
      run_sampler_message(message, bindings_);
    } else {
      run_data_port_message(message, bindings_);
    }
    return bindings_.take_line_count();
  }

 private:
  Bindings bindings_;
};

}  // namespace

std::unique_ptr<eu::ImageUnit> make_image_unit(const eu::Launch& launch) { return std::make_unique<Unit>(launch); }

}  // namespace cruller::sim::sampler
