#include "core/workspace/library/notice_board.h"

#include "core/jobs/launch/diagnostic_log.h"

namespace layerscope {

Notices NoticeBoard::errors() const {
    Notices all;
    for (const auto& [error, entry] : m_errors)
        all.push_back(error);
    return all;
}

Notices NoticeBoard::errorsOf(EntryId entry) const {
    Notices own;
    for (const auto& [error, owner] : m_errors) {
        if (owner == entry)
            own.push_back(error);
    }
    return own;
}

void NoticeBoard::reportErrorOf(const Notice& error, EntryId entry) {
    if (std::ranges::count(m_errors, std::pair(error, entry)) > 0)
        return;
    logDiagnostic("Error", error.text);
    m_errors.emplace_back(error, entry);
    emit changed();
}

void NoticeBoard::handOver(EntryId from, EntryId to) {
    for (auto& [error, owner] : m_errors)
        owner = owner == from ? to : owner;
    emit changed();
}

void NoticeBoard::advise(std::optional<Notice> advice) {
    m_advice = std::move(advice);
    emit changed();
}

void NoticeBoard::dismiss(const Notice& notice) {
    std::erase_if(m_errors, [&](const auto& it) { return it.first == notice; });
    advise(m_advice == notice ? std::nullopt : m_advice);
}

void NoticeBoard::clear(EntryId entry) {
    std::erase_if(m_errors, [&](const auto& it) { return !it.second || it.second == entry; });
    advise(std::nullopt);
}

} // namespace layerscope
