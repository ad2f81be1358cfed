#include "ui/shell/workspace_notices.h"

#include "ui/style/qt_text.h"

namespace layerscope {

WorkspaceNotices::WorkspaceNotices(Workspace& workspace, QWidget* parent) : NoticeList(parent), m_workspace(workspace) {
    for (const auto signal : {&EntryList::entriesChanged, &EntryList::errorsChanged, &EntryList::busyChanged})
        connect(&workspace, signal, this, &WorkspaceNotices::refresh);
    connect(&workspace, &Workspace::adviceRaised, this, &WorkspaceNotices::setAdvice);
    connect(&workspace, &Workspace::navigated, this, [this] { setAdvice({}); });
    connect(this, &NoticeList::dismissed, this, [this, &workspace](const QString& text) {
        if (text == m_advice)
            m_advice.clear();
        else if (workspace.current())
            m_dismissed.insert({qtText(workspace.current()->run->model->file), text});
        workspace.dismissError(text);
    });
}

void WorkspaceNotices::setAdvice(const QString& advice) {
    m_advice = advice;
    refresh();
}

void WorkspaceNotices::setShowsWarnings(bool shown) {
    m_showsWarnings = shown;
    refresh();
}

void WorkspaceNotices::refresh() {
    QList<Notice> notices;
    for (const QString& error : m_workspace.errors())
        notices.append({Notice::Kind::Error, error});
    if (!m_advice.isEmpty())
        notices.append({Notice::Kind::Warning, m_advice});
    if (const Entry* entry = m_workspace.current(); entry && m_showsWarnings) {
        // That a checkpoint has no graph goes without saying while it is being built, or once advice says why not.
        const Run& run = *entry->run;
        const bool beingBuilt = !run.origin && (m_workspace.working() || !m_advice.isEmpty());
        for (const auto& warning : beingBuilt ? run.model->notes : run.warnings) {
            const bool saysHowBuilt = run.model->build && warning.starts_with(run.model->build->how);
            if (!m_dismissed.contains({qtText(run.model->file), qtText(warning)}))
                notices.append({saysHowBuilt ? Notice::Kind::Information : Notice::Kind::Warning, qtText(warning)});
        }
    }
    setNotices(notices);
}

} // namespace layerscope
