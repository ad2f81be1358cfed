// The Layers page: the tree or the graph, the details of the selected row, and the charts, kept in step.
#pragma once

#include "core/report/tables/columns.h"
#include "ui/pages/page.h"

#include <QWidget>

class QButtonGroup;
class QLineEdit;
class QMenu;
class QStackedWidget;
class QTabWidget;

namespace layerscope {

class DetailsPane;
class ChartPanel;
class GraphPanel;
class IciclePanel;
class RowView;
class Workspace;

class LayersPage : public Page {
    Q_OBJECT

public:
    explicit LayersPage(Workspace& workspace, QWidget* parent = nullptr);

    void showEntries(const RunLibrary& list) override;
    bool suits(const Run& run) const override { return !run.layers.empty(); }
    std::optional<Export> csvExport() const override;
    void selectLayer(const std::string& path) override;
    QLineEdit* filter() const override { return m_filter; }

    /// Adds this page's commands to the window's menus.
    void fillMenus(QMenu& edit, QMenu& view);
    void showOperators();

signals:
    void exportRequested(const layerscope::Export& what);

private:
    QLayout* makeControls();
    Grouping grouping() const;
    /// By its index in Run::layers.
    void selectRow(RowIndex layer);
    bool showsGraph() const;
    void connectGraph();
    void regroup();
    void showCurrentRow();

    const Workspace& m_workspace;
    /// It shows while the tree waits for its costs.
    QWidget* m_progress;
    std::shared_ptr<const Run> m_run;
    QLineEdit* m_filter;
    QButtonGroup* m_groupings;
    RowView* m_rows;
    GraphPanel* m_graph;
    QStackedWidget* m_views;
    QWidget* m_columnChooser = nullptr;
    DetailsPane* m_details;
    IciclePanel* m_icicle;
    ChartPanel* m_roofline;
    /// Its tabs show only for a run that has a roofline.
    QTabWidget* m_charts;
};

} // namespace layerscope
