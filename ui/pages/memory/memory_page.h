// The Memory page: training settings, memory over epochs as a chart and a table, and what takes it within one step.
#pragma once

#include "ui/pages/page.h"

#include <QWidget>

class QTableView;

namespace layerscope {

class ChartPanel;
class HistoryPanel;
class SnapshotPanel;
class TableModel;
class TrainBar;

class MemoryPage : public Page {
    Q_OBJECT

public:
    explicit MemoryPage(QAction* train, QWidget* parent = nullptr);

    void showEntries(const RunLibrary& list) override;
    std::optional<Export> csvExport() const override;
    void selectLayer(const std::string& path) override;
    void showSettings(const Entry& entry);
    /// Turns `settings` into those of a training run.
    void addTraining(RunSettings& settings) const;

signals:

    void logCorrectionRequested(layerscope::Remedy about);

private:
    QWidget* makeLogBar();
    void showTable(const Run& run);

    TrainBar* m_trainBar;
    QWidget* m_logBar = nullptr;
    QWidget* m_changeFigure = nullptr;
    HistoryPanel* m_history;
    TableModel* m_epochs;
    QTableView* m_table;
    ChartPanel* m_step;
    /// A snapshot is shown in place of the charts above.
    QWidget* m_charts = nullptr;
    SnapshotPanel* m_snapshot;
    std::shared_ptr<const Run> m_run;
};

} // namespace layerscope
