// The Memory page of a snapshot: its history, and for one moment what is alive and how fragmented the rest is.
#pragma once

#include "core/analysis/memory/snapshot_analysis.h"
#include "core/jobs/launch/background.h"
#include "ui/widgets/export.h"

#include <QWidget>

class QCheckBox;
class QLabel;
class QPlainTextEdit;

namespace layerscope {

class ChartPanel;
class ShareBar;
class TableView;

class SnapshotPanel : public QWidget {
    Q_OBJECT

public:
    explicit SnapshotPanel(QWidget* parent = nullptr);

    /// It starts at the peak.
    void setRun(std::shared_ptr<const Run> run);
    /// The table, as it is shown.
    Export csvExport() const;

private:
    QWidget* makeMomentPane();
    void drawChart();
    void goTo(std::size_t moment);
    void showState(MemoryState state);
    void showStack();

    ChartPanel* m_chart;
    QCheckBox* m_byTime;
    QLabel* m_momentLabel;
    ShareBar* m_fragmentation;
    TableView* m_lines;
    QPlainTextEdit* m_stack;
    std::shared_ptr<const Run> m_run;
    /// Null if the run has kept only its peaks.
    std::shared_ptr<const Snapshot> m_snapshot;
    std::size_t m_peakMoment = 0;
    MemoryState m_state;
    Background m_background;
};

} // namespace layerscope
