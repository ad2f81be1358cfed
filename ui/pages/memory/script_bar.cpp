#include "ui/pages/memory/script_bar.h"

#include "core/report/sections/script.h"
#include "core/workspace/following/running_scripts.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/elided_label.h"

#include <QComboBox>
#include <QHBoxLayout>
#include <QToolButton>

namespace layerscope {

ScriptBar::ScriptBar(QWidget* parent)
    : QWidget(parent), m_state(new ElidedLabel), m_rank(new QComboBox), m_unit(new QComboBox), m_stop(new QToolButton) {
    m_state->setObjectName("scriptState");
    m_state->setTextInteractionFlags(Qt::TextSelectableByMouse);
    m_unit->setObjectName("chartedBy");
    m_unit->setAccessibleName(tr("Charts by"));
    m_unit->addItems({tr("by epoch"), tr("by step")});
    m_rank->setObjectName("shownRank");
    m_rank->setAccessibleName(tr("Rank"));
    m_rank->setToolTip(tr("The rank, or the run of the recording, whose times, loss and layers are shown"));
    m_rank->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    m_stop->setObjectName("stopScript");
    setMinimumHeight(m_unit->sizeHint().height()); // so that the charts do not jump when a control goes
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(4, 0, 0, 0);
    layout->addWidget(m_state, 1);
    for (QWidget* control : std::initializer_list<QWidget*>{m_unit, m_rank, m_stop})
        layout->addWidget(control);

    connect(m_unit, &QComboBox::activated, this, [this](int place) {
        m_chosenUnit = place == 0 ? XUnit::Epoch : XUnit::Step;
        emit unitChosen();
    });
    connect(m_rank, &QComboBox::textActivated, this,
            [this](const QString& name) { emit rankChosen(name.toStdString()); });
    connect(m_stop, &QToolButton::clicked, this, &ScriptBar::stopScript);
}

void ScriptBar::setRun(std::shared_ptr<const Run> run) {
    m_run = std::move(run);
    const Script& script = m_run->script.value();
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
    m_unit->setCurrentIndex(unit() == XUnit::Epoch ? 0 : 1);
    showRanks(script);
}

XUnit ScriptBar::unit() const {
    const Script& script = m_run->script.value();
    return script.epochs.empty() ? XUnit::Step : m_chosenUnit.value_or(script.hasEpochs() ? XUnit::Epoch : XUnit::Step);
}

void ScriptBar::showRanks(const Script& script) {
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

void ScriptBar::stopScript() {
    RunningScripts::stop(*m_run, std::exchange(m_interrupted, m_run->file) == m_run->file ? StopRequest::Kill
                                                                                          : StopRequest::Interrupt);
    setRun(m_run);
}

} // namespace layerscope
