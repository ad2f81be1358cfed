// The status bar's account of the running job, with its Stop button.
#pragma once

#include "core/protocol/messages.h"

#include <QElapsedTimer>
#include <QTimer>
#include <QWidget>

class QLabel;
class QProgressBar;

namespace layerscope {

class JobStatus : public QWidget {
    Q_OBJECT

public:
    explicit JobStatus(QAction* stop, QWidget* parent = nullptr);

    void setProgress(const QString& file, const Progress& progress);

protected:
    void hideEvent(QHideEvent* event) override;

private:
    void updateText();

    QLabel* m_label;
    QProgressBar* m_bar;
    QString m_step;
    QElapsedTimer m_sinceStep;
    QTimer m_tick;
};

} // namespace layerscope
