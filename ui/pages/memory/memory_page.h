// The Memory page: memory over epochs as a chart and a table, what takes it within one step, and for a script its time,
// its loss and its output.
#pragma once

#include "ui/pages/page.h"

class QSplitter;
class QStackedWidget;
class QTableView;
class QTabWidget;

namespace layerscope {

class ChartPanel;
class HistoryPanel;
class OutputPane;
class PageOffer;
class ScriptBar;
class SnapshotPanel;
class TableModel;
class TableView;
class Workspace;

class MemoryPage : public Page {
    Q_OBJECT

public:
    /// `offers` are the actions that would fill it.
    MemoryPage(Workspace& workspace, const QList<QAction*>& offers, QWidget* parent = nullptr);

    void showEntries(const RunLibrary& list) override;
    bool suits(const Run& run) const override;
    std::optional<Export> csvExport() const override;
    void selectLayer(const std::string& path) override;
    void showNorms();

signals:
    void logCorrectionRequested(layerscope::Remedy about);

private:
    QWidget* makeCharts();
    QWidget* makeLogBar();
    void showOffer();
    void showRun();
    void showScript();
    void drawNorms();
    void showTable(const Run& run);
    /// For a script, by epoch or by step as the user has chosen.
    View view() const;

    Workspace& m_workspace;
    std::shared_ptr<const Run> m_run;
    /// The file whose table is on show.
    std::string m_tabledFile;
    std::optional<bool> m_isFlat;

    QStackedWidget* m_stack;
    PageOffer* m_offer;
    SnapshotPanel* m_snapshot;
    QWidget* m_charts = nullptr;
    QWidget* m_logBar = nullptr;
    QWidget* m_changeFigure = nullptr;
    ScriptBar* m_scriptBar;
    QSplitter* m_halves = nullptr;
    HistoryPanel* m_history;
    /// Only a script has more than one tab in these two.
    QTabWidget* m_beside;
    QTabWidget* m_below;
    TableModel* m_epochs;
    QTableView* m_table;
    OutputPane* m_output;
    TableView* m_ranks;
    ChartPanel* m_times;
    ChartPanel* m_loss;
    ChartPanel* m_step;
    ChartPanel* m_gradientNorms;
    ChartPanel* m_weightNorms;
};

} // namespace layerscope
