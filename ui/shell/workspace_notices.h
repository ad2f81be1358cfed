// Decides which notices are on show: the workspace's errors, advice, and the current run's warnings.
#pragma once

#include "ui/widgets/notice_list.h"
#include "core/workspace/workspace.h"

#include <QSet>

namespace layerscope {

class WorkspaceNotices : public NoticeList {
    Q_OBJECT

public:
    explicit WorkspaceNotices(Workspace& workspace, QWidget* parent = nullptr);

    /// Said in answer to the user, about the current entry; "" for none.
    void setAdvice(const QString& advice);
    void setShowsWarnings(bool shown);

private:
    void refresh();

    const Workspace& m_workspace;
    QString m_advice;
    bool m_showsWarnings = true;
    /// Warnings that the user has closed, by file and text.
    QSet<QPair<QString, QString>> m_dismissed;
};

} // namespace layerscope
