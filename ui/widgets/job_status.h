// How far the running job has got.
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
    /// `stop` may be null. `name` is the object name of its label.
    explicit JobStatus(QAction* stop, const QString& name = "progress", QWidget* parent = nullptr);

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
