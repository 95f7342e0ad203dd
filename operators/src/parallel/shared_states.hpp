/// Saving and restoring a stage whose keys are shared out among workers, as a Router does.
#pragma once

#include "parallel/workers.hpp"

namespace lanefold {

/// Each worker runs `save(worker, sink)`. `states` gets their batches in the workers' order, on this thread.
void save_on_threads(Workers& workers, std::size_t keys, const Sink& states,
                     const std::function<void(std::size_t, const Sink&)>& save);
/// Each worker runs `restore(worker, batch)` on the rows whose keys it owns.
void restore_on_threads(Workers& workers, const Batch& states,
                        const std::function<void(std::size_t, const Batch&)>& restore);

}  // namespace lanefold
