// The result of Make It Faster: its trials, their chart, the code of the best, and what that gains.
#pragma once

#include "core/model/run.h"

#include <QWidget>

class QLabel;
class QTabWidget;

namespace layerscope {

class ChartPanel;
class CodeView;
class TableView;

class TuningPanel : public QWidget {
    Q_OBJECT
public:
    explicit TuningPanel(QWidget* parent = nullptr);

    /// It has a tuning.
    void setRun(const std::shared_ptr<const Run>& run);

private:
    std::shared_ptr<const Run> m_run;
    QLabel* m_verdict;
    TableView* m_trials;
    ChartPanel* m_chart;
    QTabWidget* m_details;
    CodeView* m_code;
    TableView* m_layers;
    TableView* m_batches;
};

} // namespace layerscope
