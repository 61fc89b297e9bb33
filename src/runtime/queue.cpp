#include "src/runtime/queue.h"

#include "src/runtime/scheduler.h"

namespace cruller::runtime {

// Releasing a queue flushes it. Its commands hold it until they end.
void Queue::on_last_release() noexcept { scheduler().flush(); }

}  // namespace cruller::runtime
