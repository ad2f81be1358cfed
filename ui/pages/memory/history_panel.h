// The chart of memory over epochs, with the choice of which series of which runs it overlays.
#pragma once

#include "core/report/memory_lines.h"
#include "core/workspace/library/run_library.h"
#include "ui/charts/chart_panel.h"

#include <map>

class QMenu;

namespace layerscope {

class HistoryChart;

class HistoryPanel : public ChartPanel {
    Q_OBJECT

public:
    HistoryPanel();

    /// By default shows every series of `current`, and the first series of each log, ticked run and other run of the
    /// same model.
    void setEntries(const std::vector<Entry>& entries, const Entry& current);

private:
    struct Choice {
        MemoryLine line;
        EntryId entry;
        QColor colour;
        QString label;
        bool byDefault;
    };

    explicit HistoryPanel(HistoryChart* chart);
    bool isShown(const Choice& choice) const;
    bool fits(const Choice& choice) const;
    void fillMenu();
    void redraw();

    HistoryChart* m_chart;
    QMenu* m_menu;
    std::vector<Choice> m_choices;
    XUnit m_xUnit = XUnit::Epoch;
    QString m_whyEmpty;
    /// What the user has ticked or unticked, by entry and by the place of a line.
    std::map<std::pair<EntryId, std::size_t>, bool> m_chosen;
};

} // namespace layerscope
