// The Compare page: the ticked runs against a baseline, as a verdict, charts and a tree of differences.
#pragma once

#include "core/report/compare/verdict.h"
#include "core/workspace/workspace.h"
#include "ui/pages/compare/shown_comparison.h"
#include "ui/pages/page.h"

class QComboBox;
class QHBoxLayout;
class QLabel;
class QSpinBox;
class QStackedWidget;
class QTabWidget;

namespace layerscope {

class ChartPanel;
class CompareActions;
class DifferencesPanel;
class LayerBarsPanel;
class PageOffer;
class SummaryTable;
class SweepPanel;
class TuningPanel;
class ValuesPanel;

class ComparePage : public Page {
    Q_OBJECT
public:
    ComparePage(Workspace& workspace, CompareActions& actions, QWidget* parent = nullptr);

    void showEntries(const RunLibrary& list) override;
    std::optional<Export> csvExport() const override;
    void selectLayer(const std::string& path) override;

    /// Null while it shows none.
    std::shared_ptr<const Comparison> comparison() const;
    void showView(ComparisonVerdict::Subject subject);

signals:
    /// It has more to say of the same runs.
    void comparisonChanged();

private:
    QLayout* makeRunControls(const CompareActions& actions);
    QWidget* makeLayerControls();
    void showOffer(const RunLibrary& list);
    void showDifferences();
    void showVerdict();
    void showValues();
    void offerChoices(const Comparison& comparison);
    void weigh(const Runs& runs);
    void rebuild(bool newRuns);

    Workspace& m_workspace;
    /// Null while there is too little to compare.
    std::shared_ptr<const ShownComparison> m_shown;
    /// The ids of the runs and the view of the last verdict, so that a later stage leaves the user's view alone.
    std::pair<std::vector<std::string>, ComparisonVerdict::Subject> m_judged;
    bool m_awaitsSweep = false;
    bool m_depthChosen = false;
    std::string m_selected;

    QComboBox* m_baseline;
    QComboBox* m_cost;
    QSpinBox* m_depth;
    QComboBox* m_order;
    QStackedWidget* m_stack;
    QLabel* m_verdict;
    /// Short labels for what differs between the runs.
    QHBoxLayout* m_differing;
    PageOffer* m_offer;
    SummaryTable* m_summary;
    QTabWidget* m_views;
    LayerBarsPanel* m_bars;
    DifferencesPanel* m_differences;
    SweepPanel* m_sweep;
    ChartPanel* m_history;
    ValuesPanel* m_values;
    /// For a run that is only a check of values.
    ValuesPanel* m_loneValues;
    TuningPanel* m_tuning;
    /// Null unless that is on show.
    std::shared_ptr<const Run> m_tuned;
    /// The runs whose weights have been asked for, and the answer once it has come.
    Runs m_weighed;
    std::vector<std::vector<WeightMove>> m_weightMoves;
    Background m_weighing;
};

} // namespace layerscope
