// The exception whose message is written for the user.
#pragma once

#include "core/base/notice.h"

#include <stdexcept>

namespace layerscope {

/// Its message names the file or layer, the cause, and what to do next.
class Error : public std::runtime_error {
public:
    explicit Error(const std::string& text, Remedy remedy = Remedy::None) : Error({NoticeCode::Other, text, remedy}) {}
    explicit Error(const Notice& notice)
        : std::runtime_error(notice.text), m_code(notice.code), m_remedy(notice.remedy) {}

    Notice notice() const { return {m_code, what(), m_remedy}; }

    /// The same error, with `start` before its text.
    Error withPrefix(const std::string& start) const { return Error({m_code, start + what(), m_remedy}); }

private:
    NoticeCode m_code;
    Remedy m_remedy;
};

/// The notice for any exception. Only an Error has a code and a remedy.
inline Notice noticeOf(const std::exception& exception) {
    const auto* error = dynamic_cast<const Error*>(&exception);
    return error ? error->notice() : Notice{.text = exception.what()};
}

} // namespace layerscope
