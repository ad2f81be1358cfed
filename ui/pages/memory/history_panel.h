// The chart of memory over epochs, with the choice of which series of which runs it overlays.
#pragma once

#include "core/report/charts/history_chart.h"
#include "core/workspace/library/run_library.h"
#include "ui/charts/chart_panel.h"

#include <map>

class QMenu;

namespace layerscope {

class HistoryPanel : public ChartPanel {
    Q_OBJECT

public:
    HistoryPanel();

    /// By default shows every series of `current`, and if that is ticked, the first of each run that is ticked with it.
    /// `unit` chooses between a script's epochs and steps.
    void setEntries(const std::vector<Entry>& entries, const Entry& current, std::optional<XUnit> unit);

private:
    struct Choice {
        MemoryLine line;
        EntryId entry;
        /// It goes before the label where several runs share the chart.
        std::string run;
        bool byDefault;
    };

    bool isShown(const Choice& choice) const;
    bool fits(const Choice& choice) const;
    void fillMenu();
    void redraw();

    QMenu* m_menu;
    std::vector<Choice> m_choices;
    /// The run that an export is named after, and whose conditions it gives.
    std::shared_ptr<const Run> m_about;
    EntryId m_current;
    XUnit m_xUnit = XUnit::Epoch;
    QString m_whyEmpty;
    /// What the user has ticked or unticked, by entry and by the place of a line.
    std::map<std::pair<EntryId, std::size_t>, bool> m_chosen;
};

} // namespace layerscope
