#include "ui/pages/script/script_page.h"

#include "core/jobs/hosts/host_path.h"
#include "core/report/charts/history_chart.h"
#include "core/report/charts/script_charts.h"
#include "core/report/kinds/kind.h"
#include "core/report/sections/script.h"
#include "core/workspace/following/running_scripts.h"
#include "core/workspace/library/script_recording.h"
#include "ui/charts/chart_panel.h"
#include "ui/pages/script/findings_pane.h"
#include "ui/pages/script/output_pane.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/remembered_splitter.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QFile>
#include <QLabel>
#include <QSplitter>
#include <QToolButton>

namespace layerscope {

ScriptPage::ScriptPage(QWidget* parent)
    : Page(parent), m_state(plainLabel()), m_rank(new QComboBox), m_unit(new QComboBox), m_stop(new QToolButton),
      m_memory(new ChartPanel("scriptMemory", Qt::Horizontal, true)),
      m_times(new ChartPanel("stepTimes", Qt::Horizontal, false)),
      m_loss(new ChartPanel("loss", Qt::Horizontal, false)), m_findings(new FindingsPane), m_output(new OutputPane) {
    m_memory->addControl(plainLabel(tr("Memory")));
    m_memory->addControl(m_unit);
    m_memory->addControl(m_rank);
    m_times->addControl(plainLabel(tr("Where the time goes")));
    m_loss->addControl(plainLabel(tr("Loss")));
    auto* below = rememberedSplitter("timesAndLoss", Qt::Horizontal, {m_times, 450, true}, {m_loss, 320, true});
    auto* charts = rememberedSplitter("memoryAndTimes", Qt::Vertical, {m_memory, 290, true}, {below, 270, true});
    auto* texts = rememberedSplitter("findingsAndOutput", Qt::Vertical, {m_findings, 290, true}, {m_output, 270});
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 6, 0, 0);
    layout->addWidget(makeBar());
    layout->addWidget(rememberedSplitter("chartsAndFindings", Qt::Horizontal, {charts, 770, true}, {texts, 380}), 1);

    m_unit->setObjectName("chartedBy");
    m_unit->setAccessibleName(tr("Charts by"));
    m_unit->addItems({tr("by epoch"), tr("by step")});
    connect(m_unit, &QComboBox::activated, this, [this](int place) {
        m_chosenUnit = place == 0 ? XUnit::Epoch : XUnit::Step;
        showCharts();
    });
    m_rank->setObjectName("shownRank");
    m_rank->setAccessibleName(tr("Rank"));
    m_rank->setToolTip(tr("The rank, or the run of the recording, whose times, loss and layers are shown"));
    m_rank->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    connect(m_rank, &QComboBox::textActivated, this,
            [this](const QString& name) { emit rankChosen(name.toStdString()); });
}

QWidget* ScriptPage::makeBar() {
    m_state->setObjectName("scriptState");
    m_state->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    m_state->setTextInteractionFlags(Qt::TextSelectableByMouse);
    m_stop->setObjectName("stopScript");
    connect(m_stop, &QToolButton::clicked, this, &ScriptPage::stopScript);
    auto* bar = new QWidget;
    bar->setMinimumHeight(m_stop->sizeHint().height()); // so that the charts do not jump when the button goes
    auto* layout = new QHBoxLayout(bar);
    layout->setContentsMargins(4, 0, 0, 0);
    layout->addWidget(m_state, 1);
    layout->addWidget(m_stop);
    return bar;
}

void ScriptPage::showEntries(const RunLibrary& list) {
    const auto run = list.current()->run;
    if (run == m_run || !run->script)
        return;
    m_run = run;
    showBar(*run->script);
    showCharts();
    m_findings->setRun(run);
    const QString output = qtText(outputPathOf(run->file));
    m_output->setVisible(QFile::exists(output));
    m_output->follow(output);
}

XUnit ScriptPage::unit() const {
    if (!m_run->script || m_run->script->epochs.empty())
        return XUnit::Step;
    return m_chosenUnit.value_or(m_run->script->hasEpochs() ? XUnit::Epoch : XUnit::Step);
}

void ScriptPage::showBar(const Script& script) {
    const std::string command = commandText(script);
    const auto original = originalOf(m_run->file);
    m_state->setText(qtText(scriptStateText(script) + (original ? " \u00b7 on " + original->host : "") +
                            (command.empty() ? "" : " \u00b7 " + command))
                         .simplified());
    m_state->setToolTip(toolTipText(
        tr("%1\nIn %2\nRecorded to %3")
            .arg(qtText(command), qtText(script.folder), original ? original->text() : qtText(m_run->file))));
    m_stop->setVisible(RunningScripts::canStop(*m_run));
    m_stop->setText(m_interrupted == m_run->file ? tr("Kill Script") : tr("Stop Script"));
    m_stop->setToolTip(m_interrupted == m_run->file ? tr("Ends it at once") : tr("Interrupts it, as Ctrl+C would"));
    m_unit->setVisible(!script.epochs.empty());

    QStringList ranks;
    for (std::size_t place = 0; script.ranks.size() > 1 && place < script.ranks.size(); ++place)
        ranks << qtText(script.rankName(place));
    const int shown = ranks.isEmpty() ? script.shownRun - 1 : static_cast<int>(script.shownRank);
    for (int number = 1; script.runs > 1 && number <= script.runs; ++number)
        ranks << QStringLiteral("run %1").arg(number);
    if (m_rank->property("ranks") != ranks) { // refilling it would close its list
        m_rank->setProperty("ranks", ranks);
        m_rank->clear();
        m_rank->addItems(ranks);
    }
    m_rank->setCurrentIndex(shown);
    m_rank->setVisible(ranks.size() > 1);
}

void ScriptPage::showCharts() {
    m_unit->setCurrentIndex(unit() == XUnit::Epoch ? 0 : 1);
    const bool hasEnded = m_run->script && m_run->script->state == ScriptState::Ended;
    const QString whyEmpty = hasEnded ? tr("No step was recorded.") : tr("Waiting for the first step…");
    m_memory->setChart(historyChart(m_run, unit()), whyEmpty);
    m_times->setChart(stepTimeChart(m_run, unit()), whyEmpty);
    m_loss->setChart(lossChart(m_run, unit()),
                     m_times->view()->chart().empty() ? whyEmpty : tr("No loss could be read."));
}

void ScriptPage::stopScript() {
    RunningScripts::stop(*m_run, std::exchange(m_interrupted, m_run->file) == m_run->file ? StopRequest::Kill
                                                                                          : StopRequest::Interrupt);
    if (m_run->script)
        showBar(*m_run->script);
}

std::optional<Export> ScriptPage::csvExport() const {
    return unit() == XUnit::Epoch ? csvOf(m_run, "epochs", {View::Epoch}) : csvOf(m_run, "steps", {View::Step});
}

} // namespace layerscope
