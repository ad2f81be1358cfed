// The worker's line to the process that started it.
#pragma once

#include "core/protocol/messages.h"

namespace layerscope {

/// Takes standard output for messages alone: from here on, whatever a model prints goes to standard error. Also ties
/// this process's life to its parent's, and arranges that a fatal signal first reports the layer that was running.
void openChannel();

void sendMessage(const Message& message);

} // namespace layerscope
