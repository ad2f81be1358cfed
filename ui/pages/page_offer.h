// What a page shows until it has figures: the progress of the run that it waits for, or else what would fill it.
#pragma once

#include <QWidget>

class QLabel;

namespace layerscope {

class JobStatus;
class Workspace;

class PageOffer : public QWidget {
    Q_OBJECT

public:
    /// Each action gets a button, whose object name is the action's and "Offer". `name` starts those of its other
    /// parts.
    PageOffer(const QString& name, Workspace& workspace, const QList<QAction*>& actions, QWidget* parent = nullptr);

    /// `command` is for the user to copy, and may be "".
    void offer(const QString& title, const QString& text, const QString& command = {});
    void showWaiting(const QString& title);

private:
    QLabel* m_title;
    QLabel* m_text;
    QWidget* m_buttons;
    QLabel* m_command;
    JobStatus* m_progress;
};

/// The progress of the workspace, for a page. Its label has this object name.
JobStatus* pageProgress(const QString& name, Workspace& workspace);

} // namespace layerscope
