#include "core/engine/runtime/task_failure.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <c10/util/Exception.h>

#include <array>

namespace layerscope {
namespace {

/// Some messages go on for pages, with every backend that an operator has.
std::string shortened(std::string_view message) {
    constexpr std::size_t longest = 600;
    message = trimmed(message);
    message = message.substr(0, std::min(message.find('\n'), message.find(" This could be because the operator")));
    return message.size() > longest ? std::string(message.substr(0, longest)) + "..." : std::string(message);
}

/// LibTorch gives its errors no codes, and its interpreter does not always keep their types. So this is the one place
/// that matches their text; all later code uses the FailureKind. The first row that matches wins.
constexpr auto libTorchPhrases = std::to_array<std::pair<std::string_view, FailureKind>>({
    {"allocate memory", FailureKind::OutOfMemory},
    {"cuda error: out of memory", FailureKind::OutOfMemory},
    {"_status_alloc_failed", FailureKind::OutOfMemory}, // of cuBLAS, cuDNN and the others
    {"busy or unavailable", FailureKind::Busy},
    {"no kernel image", FailureKind::NoKernels},
    {"out of range", FailureKind::BadIndex},
    {"out of bounds", FailureKind::BadIndex},
    {"meta", FailureKind::NeedsValues},
    {"data-independent", FailureKind::NeedsValues},
});

Failure fromLibTorch(std::string_view message) {
    Failure failure{FailureKind::InModel, {.text = shortened(message)}};
    const std::string text = lowercase(failure.notice.text);
    for (const auto& [phrase, kind] : libTorchPhrases) {
        if (contains(text, phrase))
            return {kind, failure.notice};
    }
    return failure;
}

} // namespace

Failure currentFailure() {
    try {
        throw;
    } catch (const TaskFailure& located) {
        return located.failure;
    } catch (const Error& error) {
        return {FailureKind::Explained, error.notice()};
    } catch (const MissingShapeRule& error) {
        return {FailureKind::NeedsValues, {.text = error.what()}};
    } catch (const c10::OutOfMemoryError& error) {
        return {FailureKind::OutOfMemory, {.text = shortened(error.what_without_backtrace())}};
    } catch (const std::bad_alloc&) {
        return {FailureKind::OutOfMemory};
    } catch (const c10::Error& error) {
        return fromLibTorch(error.what_without_backtrace());
    } catch (const std::exception& error) {
        return fromLibTorch(error.what());
    }
}

} // namespace layerscope
