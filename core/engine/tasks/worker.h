// The worker process: reads one request from standard input and streams messages to standard output.
#pragma once

namespace layerscope {

/// Returns the exit status.
int serveRequest();

} // namespace layerscope
