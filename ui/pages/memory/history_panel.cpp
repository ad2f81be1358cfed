#include "ui/pages/memory/history_panel.h"

#include "core/report/compare/comparison_summary.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QMenu>
#include <QToolButton>

namespace layerscope {
namespace {

QString whyNoHistory(const Run& run) {
    switch (run.kind()) {
    case RunKind::Trace:
        return HistoryPanel::tr("This trace has no totals of memory. Record it on a GPU with profile_memory=True.");
    case RunKind::Script:
        return HistoryPanel::tr("Each step appears here as it ends.");
    case RunKind::Log:
        return HistoryPanel::tr("This log has no memory series.");
    case RunKind::Training:
        return HistoryPanel::tr("Each epoch appears here as it ends.");
    default:
        return run.runnable()
                   ? HistoryPanel::tr(
                         "Press Train to chart this model's memory over epochs,\nor drop the log of your own training.")
                   : HistoryPanel::tr(
                         "This file has no graph to train.\nDrop the log of your own training to chart its memory.");
    }
}

} // namespace

HistoryPanel::HistoryPanel() : ChartPanel("history", Qt::Horizontal, true), m_menu(new QMenu(this)) {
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
        for (MemoryLine& line : memoryLinesOf(entry.run)) {
            if (several || !line.series)
                line.label = labels[place] + ": " + line.label;
            line.colour = colourOf(entry);
            m_choices.push_back({line, entry.id, &entry == main || (line.place == 0 && entry.compared)});
        }
    }
    m_whyEmpty = main ? tr("No series is ticked under Runs and series.") : whyNoHistory(*current.run);
    m_about = first ? first->run : current.run;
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
        QAction* action = m_menu->addAction(mnemonicFree(qtText(choice.line.label)) + other, this,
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
    for (const Choice& choice : m_choices) {
        if (isShown(choice))
            lines.push_back(choice.line);
    }
    setChart(historyChart(*m_about, lines), m_whyEmpty);
}

} // namespace layerscope
