// The Compare page: the ticked runs against a baseline, in headlines, charts and a tree of differences.
#pragma once

#include "core/workspace/workspace.h"
#include "ui/pages/compare/shown_comparison.h"
#include "ui/pages/page.h"

class QComboBox;
class QLabel;
class QSpinBox;
class QStackedWidget;
class QTabWidget;

namespace layerscope {

class ChartPanel;
class CompareActions;
class CompareOffer;
class DifferencesPanel;
class LayerBarsPanel;
class SummaryTable;
class SweepPanel;

class ComparePage : public Page {
    Q_OBJECT
public:
    ComparePage(Workspace& workspace, CompareActions& actions, QWidget* parent = nullptr);

    void showEntries(const RunLibrary& list) override;
    std::optional<Export> csvExport() const override;
    void selectLayer(const std::string& path) override;

private:
    QLayout* makeControls(const CompareActions& actions);
    void offerChoices(const Comparison& comparison);
    void rebuild(bool newRuns);

    Workspace& m_workspace;
    /// Null while there is too little to compare.
    std::shared_ptr<const ShownComparison> m_shown;
    bool m_depthChosen = false;
    std::string m_selected;

    QComboBox* m_baseline;
    QComboBox* m_cost;
    QSpinBox* m_depth;
    QComboBox* m_order;
    QStackedWidget* m_stack;
    CompareOffer* m_offer;
    SummaryTable* m_summary;
    QLabel* m_notes;
    QTabWidget* m_views;
    LayerBarsPanel* m_bars;
    DifferencesPanel* m_differences;
    SweepPanel* m_sweep;
    ChartPanel* m_history;
};

} // namespace layerscope
