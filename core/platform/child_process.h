// What a process does that lives only to answer its parent.
#pragma once

#include <string_view>

namespace layerscope {

/// Takes standard output for writeToParent() alone: whatever else is printed goes to standard error. Also ties this
/// process's life to its parent's, and makes it the first that the system kills when memory runs out.
void becomeChild();

/// Safe to call in a signal handler. Ends the process if nobody is listening.
void writeToParent(std::string_view bytes);

/// `report` runs, in a signal handler, just before a crash or SIGTERM ends the process.
void beforeFatalSignal(void (*report)());

} // namespace layerscope
