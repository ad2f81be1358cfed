// Gives a run its memory over epochs: from training, or from a log.
#pragma once

#include "core/model/run.h"

namespace layerscope {

/// The history of these epochs, with its trend assessed.
MemoryHistory trainingHistory(const Conditions& conditions, const std::vector<Epoch>& epochs);

/// Why a training run has fewer epochs than were asked for.
enum class Ending {
    Stopped,
    Failed,
    OutOfMemory,
    /// It was still going when this copy was stored.
    Unfinished,
};

/// In a sentence or two; "" if all epochs are there.
std::string endingText(Ending ending, std::int64_t finished, int planned);

/// Whether `later` has every point that `earlier` has, as when a log has only grown. Without `sameBytes` only the
/// positions must agree, as when the log is read again in another unit.
bool continues(const MemoryHistory& earlier, const MemoryHistory& later, bool sameBytes = true);

} // namespace layerscope
