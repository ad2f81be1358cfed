// The Memory page: training settings, memory over epochs as a chart and a table, and what takes it within one step.
#pragma once

#include "ui/workspace.h"

#include <QWidget>

class QTableView;

namespace layerscope {

class ChartPanel;
class HistoryModel;
class HistoryPanel;
class StepChart;
class TrainBar;

class MemoryPage : public QWidget {
    Q_OBJECT

public:
    explicit MemoryPage(QAction* train, QWidget* parent = nullptr);

    void setEntries(const std::vector<Entry>& entries, const Entry& current);
    void showSettings(const Entry& entry);
    /// Makes them the settings of a training run.
    void addTraining(RunSettings& settings) const;
    void highlightLayer(int layer);

signals:
    void layerClicked(int layer);
    void unitChangeRequested();
    /// One of the two is empty.
    void exported(const QString& path, const QString& error);

private:
    QWidget* makeLogBar();
    void showTable(const Run& run);

    TrainBar* m_trainBar;
    QWidget* m_logBar = nullptr;
    QWidget* m_changeUnit = nullptr;
    HistoryPanel* m_history;
    HistoryModel* m_epochs;
    QTableView* m_table;
    StepChart* m_step;
    ChartPanel* m_stepPanel;
    std::shared_ptr<const Run> m_run;
};

} // namespace layerscope
