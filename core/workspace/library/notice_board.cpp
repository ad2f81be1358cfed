#include "core/workspace/library/notice_board.h"

#include "core/jobs/launch/diagnostic_log.h"

namespace layerscope {

void NoticeBoard::reportError(const Notice& error) {
    if (std::count(m_errors.begin(), m_errors.end(), error) > 0)
        return;
    logDiagnostic("Error", error.text);
    m_errors.push_back(error);
    emit changed();
}

void NoticeBoard::advise(std::optional<Notice> advice) {
    m_advice = std::move(advice);
    emit changed();
}

void NoticeBoard::dismiss(const Notice& notice) {
    std::erase(m_errors, notice);
    advise(m_advice == notice ? std::nullopt : m_advice);
}

void NoticeBoard::clear() {
    m_errors.clear();
    advise(std::nullopt);
}

} // namespace layerscope
