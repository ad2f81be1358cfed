// The forecast for one card: whether the model fits, how quick it is there, and what would save memory.
#pragma once

#include "core/workspace/library/entry.h"

#include <QWidget>

class QLabel;

namespace layerscope {

class ChartPanel;
class ShareBar;
class TableView;

class FitPanel : public QWidget {
    Q_OBJECT

public:
    explicit FitPanel(QWidget* parent = nullptr);

    /// Its run must be a forecast.
    void setEntry(const Entry& entry);

signals:
    /// The user has clicked the row of a change. These are the settings with it.
    void changeChosen(const layerscope::RunSettings& settings);

private:
    void applyOnClick(TableView* table, std::vector<Alternative> Forecast::*changes);
    void showParts(const Run& run);
    void showTables(const Run& run);

    QLabel* m_verdict;
    QLabel* m_details;
    ShareBar* m_parts;
    ChartPanel* m_chart;
    /// Its combinations if it does not fit, or the figures of serving.
    TableView* m_answers;
    TableView* m_alternatives;
    QLabel* m_hint;
    QLabel* m_leftOut;
    std::shared_ptr<const Run> m_run;
};

} // namespace layerscope
