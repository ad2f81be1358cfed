#include "ui/pages/memory/history_panel.h"

#include "core/report/comparison_summary.h"
#include "core/report/summary.h"
#include "ui/charts/history_chart.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QMenu>
#include <QToolButton>

namespace layerscope {
namespace {

QString lineLabel(const MemoryLine& line) {
    if (!line.series || line.run->script)
        return qtText(line.meaning());
    const MemoryHistory& history = *line.run->history;
    const MemorySeries& series = *line.series;
    if (epochFigureOf(series) == &Epoch::heldBytes)
        return HistoryPanel::tr("held at the epoch's end");
    const auto alike = std::count_if(history.series.begin(), history.series.end(),
                                     [&](const auto& other) { return other.measures == series.measures; });
    const bool needsName = alike > 1 || series.measures == Measures::Unknown;
    return needsName ? QStringLiteral("%1 (%2)").arg(qtText(series.name).right(40), qtText(seriesText(series)))
                     : qtText(seriesText(series));
}

} // namespace

HistoryPanel::HistoryPanel() : HistoryPanel(new HistoryChart) {}

HistoryPanel::HistoryPanel(HistoryChart* chart)
    : ChartPanel(chart, Qt::Horizontal, true), m_chart(chart), m_menu(new QMenu(this)) {
    auto* chooser = new QToolButton;
    chooser->setObjectName("series");
    chooser->setText(tr("Runs and series") + "  ");
    chooser->setMenu(m_menu);
    chooser->setPopupMode(QToolButton::InstantPopup);
    addControl(chooser);
    connect(m_menu, &QMenu::aboutToShow, this, &HistoryPanel::fillMenu);
}

void HistoryPanel::setEntries(const std::vector<Entry>& entries, const Entry& current) {
    const auto hasSeries = [](const Entry& entry) { return !memoryLinesOf(entry.run).empty(); };
    // Runs from earlier launches of the application stay out of the chart until they are selected or ticked.
    const auto isRecent = [&](const Entry& entry) {
        return hasSeries(entry) && (&entry == &current || entry.compared || !entry.earlier);
    };
    const Entry* main = hasSeries(current) ? &current : nullptr;
    const auto ticked =
        std::ranges::find_if(entries, [&](const Entry& entry) { return entry.compared && hasSeries(entry); });
    const Entry* first = main || ticked == entries.end() ? main : &*ticked;
    m_xUnit = first && first->run->history ? first->run->history->series[0].xUnit : XUnit::Epoch;
    const bool several = std::count_if(entries.begin(), entries.end(), isRecent) > 1 || main != &current;
    std::vector<const Entry*> listed;
    Runs runs;
    for (const Entry& entry : entries) {
        if (isRecent(entry)) {
            listed.push_back(&entry);
            runs.push_back(entry.run);
        }
    }
    const auto labels = runLabels(runs);
    m_choices.clear();
    for (std::size_t place = 0; place < listed.size(); ++place) {
        const Entry& entry = *listed[place];
        for (const MemoryLine& line : memoryLinesOf(entry.run)) {
            const QString label =
                several || !line.series ? qtText(labels[place]) + ": " + lineLabel(line) : lineLabel(line);
            m_choices.push_back(
                {line, entry.id, runColour(entry), label, &entry == main || (line.place == 0 && entry.compared)});
        }
    }
    const Run& run = *current.run;
    m_whyEmpty =
        main          ? tr("No series is ticked under Runs and series.")
        : run.trace   ? tr("This trace has no totals of memory. Record it on a GPU with profile_memory=True.")
        : run.script  ? tr("Each step appears here as it ends.")
        : !run.model  ? tr("This log has no memory series.")
        : run.history ? tr("Each epoch appears here as it ends.")
        : run.runnable()
            ? tr("Press Train to chart this model's memory over epochs,\nor drop the log of your own training.")
            : tr("This file has no graph to train.\nDrop the log of your own training to chart its memory.");
    setSource(first ? first->run : nullptr, "memory");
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
        QAction* action = m_menu->addAction(mnemonicFree(choice.label) + other, this,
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
    std::vector<HistoryChart::Curve> curves;
    for (const Choice& choice : m_choices) {
        if (isShown(choice))
            curves.push_back({choice.line, choice.label, choice.colour});
    }
    m_chart->setCurves(std::move(curves), m_whyEmpty);
}

} // namespace layerscope
