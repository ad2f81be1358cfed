// Calls an object at the start and the end of every operator, and node of the backward pass, that runs on this thread.
#pragma once

#include <ATen/record_function.h>

namespace layerscope {

/// `Observer` has start() and end(), which take the RecordFunction. They must not throw: LibTorch swallows exceptions.
/// The callbacks are plain function pointers, so they find their observer through a thread-local variable.
template <typename Observer>
class OperatorObservation {
public:
    OperatorObservation(Observer& observer, bool withValues) {
        current = &observer;
        at::RecordFunctionCallback callback(
            [](const at::RecordFunction& function) -> std::unique_ptr<at::ObserverContext> {
                if (current)
                    current->start(function);
                return nullptr;
            },
            [](const at::RecordFunction& function, at::ObserverContext*) {
                if (current)
                    current->end(function);
            });
        m_handle =
            at::addThreadLocalCallback(callback.needsInputs(withValues)
                                           .needsOutputs(withValues)
                                           .scopes({at::RecordScope::FUNCTION, at::RecordScope::BACKWARD_FUNCTION}));
    }

    ~OperatorObservation() {
        at::removeCallback(m_handle);
        current = nullptr;
    }

    OperatorObservation(const OperatorObservation&) = delete;
    OperatorObservation& operator=(const OperatorObservation&) = delete;

private:
    static inline thread_local Observer* current = nullptr;
    at::CallbackHandle m_handle = 0;
};

} // namespace layerscope
