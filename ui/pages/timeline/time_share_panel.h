// Where a trace's wall time goes, and how the ranks of a folder differ.
#pragma once

#include "core/model/run.h"

#include <QWidget>

class QLabel;

namespace layerscope {

class ShareBar;
class TableView;

class TimeSharePanel : public QWidget {
    Q_OBJECT

public:
    explicit TimeSharePanel(QWidget* parent = nullptr);

    /// It hides for a run that is no trace of a GPU.
    void setRun(const Run& run);

signals:
    /// By the name of its file.
    void rankChosen(const std::string& file);

private:
    QLabel* m_title;
    ShareBar* m_bar;
    QLabel* m_idle;
    TableView* m_ranks;
};

} // namespace layerscope
