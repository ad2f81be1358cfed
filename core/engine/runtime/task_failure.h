// Turns exceptions into the Failure that the worker reports.
#pragma once

#include "core/protocol/messages.h"

namespace layerscope {

/// A failure that knows where in the model it happened.
struct TaskFailure : std::exception {
    explicit TaskFailure(Failure what) : failure(std::move(what)) {}
    const char* what() const noexcept override { return failure.message.c_str(); }

    Failure failure;
};

/// Describes the exception that is being handled.
Failure currentFailure();

} // namespace layerscope
