// Turns exceptions into the Failure that the worker reports.
#pragma once

#include "core/protocol/messages.h"

#include <stdexcept>

namespace layerscope {

/// A failure that knows where in the model it happened.
struct TaskFailure : std::exception {
    explicit TaskFailure(Failure what) : failure(std::move(what)) {}
    const char* what() const noexcept override { return failure.notice.text.c_str(); }

    Failure failure;
};

/// An operator cannot run on shapes alone.
struct MissingShapeRule : std::runtime_error {
    using std::runtime_error::runtime_error;
};

/// Describes the exception that is being handled.
Failure currentFailure();

} // namespace layerscope
