#include "ui/pages/memory/history_panel.h"

#include "core/report/compare/comparison_summary.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QMenu>

namespace layerscope {
namespace {

QString whyNoHistory(const Run& run) {
    switch (run.kind()) {
    case RunKind::Script:
        return HistoryPanel::tr("Each step appears here as it ends.");
    case RunKind::Log:
        return HistoryPanel::tr("This log has no memory series.");
    default:
        return HistoryPanel::tr("Each epoch appears here as it ends.");
    }
}

} // namespace

HistoryPanel::HistoryPanel() : ChartPanel("history", true), m_menu(new QMenu(tr("Runs and Series"), this)) {
    m_menu->setObjectName("series");
    menu().insertMenu(menu().actions().first(), m_menu);
    connect(m_menu, &QMenu::aboutToShow, this, &HistoryPanel::fillMenu);
}

void HistoryPanel::setEntries(const std::vector<Entry>& entries, const Entry& current, std::optional<XUnit> unit) {
    constexpr std::size_t mostOfOneRun = 10; // a job may have hundreds of ranks
    const auto own = memoryLinesOf(current.run, unit);
    m_xUnit = own.empty() || !own[0].series ? XUnit::Epoch : own[0].series->xUnit;
    std::vector<const Entry*> listed;
    Runs runs;
    for (const Entry& entry : entries) {
        // Runs from earlier starts stay out of the menu until they are selected or ticked.
        if ((&entry == &current || entry.compared || !entry.earlier) && !memoryLinesOf(entry.run).empty()) {
            listed.push_back(&entry);
            runs.push_back(entry.run);
        }
    }
    const auto labels = runLabels(runs);
    m_choices.clear();
    for (std::size_t place = 0; place < listed.size(); ++place) {
        const Entry& entry = *listed[place];
        const bool isTickedWithIt = entry.compared && current.compared;
        for (MemoryLine& line : memoryLinesOf(entry.run, m_xUnit)) {
            line.colour = colourOf(entry);
            m_choices.push_back({line, entry.id, labels[place],
                                 &entry == &current ? line.place < mostOfOneRun : line.place == 0 && isTickedWithIt});
        }
    }
    m_whyEmpty = own.empty() ? whyNoHistory(*current.run) : tr("No series is ticked in the chart's menu.");
    if (std::exchange(m_current, current.id) != current.id)
        m_chosen.clear();
    m_about = current.run;
    redraw();
}

bool HistoryPanel::fits(const Choice& choice) const {
    return !choice.line.series || choice.line.series->xUnit == m_xUnit;
}

bool HistoryPanel::isShown(const Choice& choice) const {
    const auto chosen = m_chosen.find({choice.entry, choice.line.place});
    return fits(choice) && (chosen == m_chosen.end() ? choice.byDefault : chosen->second);
}

void HistoryPanel::fillMenu() {
    m_menu->clear();
    for (const Choice& choice : m_choices) {
        const QString other =
            fits(choice) ? QString()
                         : tr(" (by %1; select its run to see it)").arg(qtText(nameOf(choice.line.series->xUnit)));
        QAction* action = m_menu->addAction(mnemonicFree(qtText(choice.run + ": " + choice.line.label)) + other, this,
                                            [this, key = std::pair(choice.entry, choice.line.place)](bool checked) {
                                                m_chosen[key] = checked;
                                                redraw();
                                            });
        action->setCheckable(true);
        action->setChecked(isShown(choice));
        action->setEnabled(fits(choice));
    }
    if (m_choices.empty())
        m_menu->addAction(tr("Training runs and logs are listed here"))->setEnabled(false);
}

void HistoryPanel::redraw() {
    std::vector<MemoryLine> lines;
    const bool isAlone =
        std::ranges::none_of(m_choices, [this](const Choice& it) { return isShown(it) && it.entry != m_current; });
    for (const Choice& choice : m_choices) {
        if (!isShown(choice))
            continue;
        MemoryLine& line = lines.emplace_back(choice.line);
        line.label = isAlone ? line.label + (line.run->forecast ? " (forecast)" : "") : choice.run + ": " + line.label;
        line.colour = isAlone ? Colour::ofSeries(line.place) : line.colour;
    }
    setChart(historyChart(*m_about, lines), m_whyEmpty);
}

} // namespace layerscope
