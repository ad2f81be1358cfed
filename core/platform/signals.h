// Catching, sending and naming signals.
#pragma once

#include <cstdint>
#include <string>

namespace layerscope {

/// From now on Ctrl+C, SIGTERM and a closed terminal no longer end the process. They make the file descriptor that this
/// returns readable, so that an event loop can keep its results first. A second signal does end the process, and one
/// that was ignored at the start, as under nohup, stays ignored.
int catchStopSignals();

/// From now on no signal that others send ends the process, but for SIGKILL and those of a crash. Each makes the file
/// descriptor that this returns readable. Those of job control stay as they are, and so do those that were ignored.
int catchAllSignals();

/// Takes the next of those that have come, by a name that holds on any system: "XCPU" or "RTMIN+2". "" if none has.
std::string takeCaughtSignal();

/// `name` is as in "TERM".
void sendSignal(std::int64_t pid, std::string_view name);

/// "Segmentation fault".
std::string signalName(int signal);

/// Whether it is the signal with which the system ends a process when memory runs out.
bool isKillSignal(int signal);

} // namespace layerscope
