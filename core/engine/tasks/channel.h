// The worker's connection to the process that started it.
#pragma once

#include "core/protocol/messages.h"

namespace layerscope {

/// Sends the greeting. From here on, whatever a model prints goes to standard error, this process dies with its parent,
/// and a fatal signal first reports the layer that was running.
void openChannel(const Greeting& greeting);

void sendMessage(const Message& message);

/// The next line from the parent; unset once it has no more.
std::optional<std::string> receiveLine();

} // namespace layerscope
