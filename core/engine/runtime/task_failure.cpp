#include "core/engine/runtime/task_failure.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <c10/util/Exception.h>

namespace layerscope {
namespace {

/// Some messages go on for pages, with every backend that an operator has.
std::string brief(std::string_view message) {
    constexpr std::size_t longest = 600;
    message = trimmed(message);
    message = message.substr(0, std::min(message.find('\n'), message.find(" This could be because the operator")));
    return message.size() > longest ? std::string(message.substr(0, longest)) + "..." : std::string(message);
}

} // namespace

Failure currentFailure() {
    try {
        throw;
    } catch (const TaskFailure& located) {
        return located.failure;
    } catch (const Error& error) {
        return {FailureKind::Explained, error.what()};
    } catch (const c10::OutOfMemoryError& error) {
        return {FailureKind::OutOfMemory, brief(error.what_without_backtrace())};
    } catch (const std::bad_alloc&) {
        return {FailureKind::OutOfMemory, ""};
    } catch (const c10::Error& error) {
        const std::string message = brief(error.what_without_backtrace());
        return {contains(message, "allocate memory") ? FailureKind::OutOfMemory : FailureKind::InModel, message};
    } catch (const std::exception& error) {
        return {FailureKind::InModel, brief(error.what())};
    }
}

} // namespace layerscope
