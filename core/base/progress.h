// How long work in the background says how far it is, and is stopped.
#pragma once

#include <exception>
#include <functional>

namespace layerscope {

struct Cancelled : std::exception {
    const char* what() const noexcept override { return "Stopped."; }
};

/// Takes the share that is done, from 0 to 1, and may throw Cancelled. It may be empty.
using ReportProgress = std::function<void(double done)>;

} // namespace layerscope
