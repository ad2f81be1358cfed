// What the user is being told, apart from the notices of the current run: errors, and one piece of advice.
#pragma once

#include "core/base/notice.h"

#include <QObject>

namespace layerscope {

class NoticeBoard : public QObject {
    Q_OBJECT

public:
    /// Since the last thing that the user started.
    const Notices& errors() const { return m_errors; }
    /// About the current entry.
    const std::optional<Notice>& advice() const { return m_advice; }

    /// It goes to the diagnostic log too.
    void reportError(const Notice& error);
    void advise(std::optional<Notice> advice);
    void dismiss(const Notice& notice);
    void clear();

signals:
    void changed();

private:
    Notices m_errors;
    std::optional<Notice> m_advice;
};

} // namespace layerscope
