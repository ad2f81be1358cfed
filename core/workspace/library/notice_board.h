// What the user is being told, apart from the notices of the current run: errors, and one piece of advice.
#pragma once

#include "core/workspace/library/entry.h"

#include <QObject>

namespace layerscope {

/// An error may belong to an entry. It is then shown only with that entry, and stays until that is run again.
class NoticeBoard : public QObject {
    Q_OBJECT

public:
    /// Of all entries, and of none.
    Notices errors() const;
    /// Those of this entry; without one, those that belong to none.
    Notices errorsOf(EntryId entry) const;
    /// About the current entry.
    const std::optional<Notice>& advice() const { return m_advice; }

    /// It goes to the diagnostic log too.
    void reportErrorOf(const Notice& error, EntryId entry);
    void reportError(const Notice& error) { reportErrorOf(error, {}); }
    /// For when one action's result moves to another entry.
    void handOver(EntryId from, EntryId to);
    void advise(std::optional<Notice> advice);
    void dismiss(const Notice& notice);
    /// The advice, the errors that belong to no entry, and those of this one.
    void clear(EntryId entry = {});

signals:
    void changed();

private:
    std::vector<std::pair<Notice, EntryId>> m_errors;
    std::optional<Notice> m_advice;
};

} // namespace layerscope
