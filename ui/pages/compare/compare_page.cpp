#include "ui/pages/compare/compare_page.h"

#include "core/base/text.h"
#include "core/formats/values/weight_moves.h"
#include "core/jobs/hosts/ssh_command.h"
#include "core/report/compare/comparison_summary.h"
#include "core/report/compare/comparison_tables.h"
#include "core/report/compare/model_changes.h"
#include "core/report/sections/tuning.h"
#include "core/workspace/preferences/card_table.h"
#include "ui/charts/chart_panel.h"
#include "ui/pages/compare/compare_actions.h"
#include "ui/pages/compare/differences_panel.h"
#include "ui/pages/compare/layer_bars_panel.h"
#include "ui/pages/compare/summary_table.h"
#include "ui/pages/compare/sweep_panel.h"
#include "ui/pages/compare/tuning_panel.h"
#include "ui/pages/compare/values_panel.h"
#include "ui/pages/page_offer.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/elided_label.h"
#include "ui/widgets/labelled_fields.h"

namespace layerscope {
namespace {

Runs runsOf(const std::vector<const Entry*>& entries) {
    Runs runs;
    for (const Entry* entry : entries)
        runs.push_back(entry->run);
    return runs;
}

} // namespace

ComparePage::ComparePage(Workspace& workspace, CompareActions& actions, QWidget* parent)
    : Page(parent), m_workspace(workspace), m_baseline(narrowComboBox(20)), m_cost(narrowComboBox(11)),
      m_depth(new QSpinBox), m_order(new QComboBox), m_stack(new QStackedWidget), m_verdict(plainLabel()),
      m_differing(new QHBoxLayout),
      m_offer(new PageOffer("compare", workspace, {actions.devices, actions.faster, actions.sweep, actions.addHost})),
      m_summary(new SummaryTable), m_views(plainTabs("compareViews")), m_bars(new LayerBarsPanel),
      m_differences(new DifferencesPanel), m_sweep(new SweepPanel(actions.sweep)),
      m_history(new ChartPanel("comparedHistory", true)), m_values(new ValuesPanel("errors")),
      m_loneValues(new ValuesPanel("loneErrors")), m_tuning(new TuningPanel) {
    m_history->setContentsMargins(0, 4, 0, 0);
    m_verdict->setObjectName("comparisonVerdict");
    m_verdict->setWordWrap(true);
    m_verdict->setFont(scaledFont(font(), 1.3, QFont::DemiBold));
    m_verdict->setTextInteractionFlags(Qt::TextSelectableByMouse);
    m_views->addTab(m_bars, tr("By layer"));
    m_views->addTab(m_differences, tr("Differences"));
    m_views->addTab(m_sweep, tr("Batch size"));
    m_views->addTab(m_history, tr("Memory"));
    m_views->addTab(m_values, tr("Values"));
    m_views->setCornerWidget(makeLayerControls());
    auto* result = new QWidget;
    auto* resultLayout = new QVBoxLayout(result);
    resultLayout->setContentsMargins(0, 6, 0, 0);
    resultLayout->setSpacing(4);
    resultLayout->addWidget(m_verdict);
    resultLayout->addLayout(makeRunControls(actions));
    resultLayout->addWidget(m_summary);
    resultLayout->addWidget(m_views, 1);
    m_stack->addWidget(m_offer);
    m_stack->addWidget(result);
    m_stack->addWidget(m_loneValues);
    m_stack->addWidget(m_tuning);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(m_stack);

    const auto share = [this](const std::string& path) {
        selectLayer(path);
        emit layerSelected(path);
    };
    connect(m_bars, &LayerBarsPanel::layerSelected, this, share);
    connect(m_differences, &DifferencesPanel::layerSelected, this, share);
    for (const ValuesPanel* panel : {m_values, m_loneValues})
        connect(panel, &ValuesPanel::layerSelected, this, share);
    connect(&workspace, &Workspace::busyChanged, this, &ComparePage::showValues);
    actions.batchSizes = [this] { return m_sweep->batchSizes(); };
    connect(actions.sweep, &QAction::triggered, this, [this] { m_awaitsSweep = m_workspace.comparing(); });
}

QLayout* ComparePage::makeRunControls(const CompareActions& actions) {
    QToolButton* button = actionButton(actions.devices);
    auto* others = new QMenu(button);
    others->addAction(actions.sweep);
    button->setMenu(others);
    button->setPopupMode(QToolButton::MenuButtonPopup);
    auto* bar = new QHBoxLayout;
    bar->addLayout(m_differing);
    bar->addStretch();
    addField(*bar, tr("&Baseline"), m_baseline, "baseline");
    bar->addWidget(actionButton(actions.faster));
    bar->addWidget(button);
    connect(m_baseline, &QComboBox::activated, this,
            [this] { m_workspace.library().setBaseline(EntryId(m_baseline->currentData().toInt())); });
    return bar;
}

QWidget* ComparePage::makeLayerControls() {
    m_order->addItems({tr("model"), tr("largest")});
    m_depth->setToolTip(tr("How far down the tree the layers are taken"));
    auto* controls = new QWidget;
    auto* bar = new QHBoxLayout(controls);
    bar->setContentsMargins(0, 0, 0, 2);
    addField(*bar, tr("Co&st"), m_cost, "comparedCost");
    addField(*bar, tr("Dept&h"), m_depth, "depth");
    addField(*bar, tr("&Order"), m_order, "order");
    connect(m_views, &QTabWidget::currentChanged, controls, [this, controls] {
        controls->setEnabled(m_views->currentWidget() == m_bars || m_views->currentWidget() == m_differences);
    });
    for (QComboBox* box : {m_cost, m_order})
        connect(box, &QComboBox::activated, this, [this] { rebuild(false); });
    connect(m_depth, &QSpinBox::valueChanged, this, [this] {
        m_depthChosen = true;
        rebuild(false);
    });
    return controls;
}

void ComparePage::showEntries(const RunLibrary& list) {
    const Runs runs = runsOf(list.compared());
    // Until all have their times, the verdict would be that they cannot be compared.
    const bool isWaiting =
        m_workspace.comparing() && std::ranges::any_of(runs, [](const auto& it) { return !it->passTime(); });
    m_tuned = list.current()->run->tuning ? list.current()->run : nullptr;
    if (!list.comparesCurrent() || isWaiting || m_tuned || m_workspace.tuning())
        m_shown.reset();
    else if (!m_shown || m_shown->runs() != runs)
        rebuild(true);
    const bool isLone = !m_shown && list.current()->run->values && !m_workspace.comparing();
    m_loneValues->setRun(isLone ? list.current()->run : nullptr, {});
    m_stack->setCurrentIndex(m_shown ? 1 : m_tuned ? 3 : isLone ? 2 : 0);
    if (m_tuned)
        m_tuning->setRun(m_tuned);
    else if (!m_shown && !isLone)
        showOffer(list);
}

void ComparePage::showOffer(const RunLibrary& list) {
    if (m_workspace.comparing() && m_workspace.workingOnCurrent())
        return m_offer->showWaiting(tr("Making the runs to compare…"));
    if (m_workspace.tuning() && m_workspace.workingOnCurrent())
        return m_offer->showWaiting(tr("Timing the model as it is…"));
    const Run& current = *list.current()->run;
    const QString ticking = list.compared().size() > 1
                                ? tr("This is none of the ticked runs. Tick it to add it, or select one of those.")
                                : tr("Or tick two or more runs in the list.");
    if (!current.runnable())
        return m_offer->offer(tr("Tick two or more runs in the list to compare them"),
                              list.compared().size() > 1
                                  ? ticking
                                  : tr("Drop another recording, log, trace or saved run to set against this one."));
    const DeviceList& devices = m_workspace.devices();
    const QString noGpu = devices.devices.empty() || devices.accelerator()
                              ? QString()
                              : tr("\nThere is no GPU here, so the CPU is set against a forecast for the %1, or for "
                                   "the card that you choose under Device.")
                                    .arg(cardTitle(usualCard()));
    const QString inputs = current.settings.inputs.empty()
                               ? QString()
                               : " --input " + shellWord(qtText(inputsText(current.settings.inputs)));
    m_offer->offer(tr("What do you want to compare?"),
                   ticking + noGpu +
                       tr("\n\nFor a machine that ssh cannot reach, run this there and drop the file here:"),
                   QStringLiteral("layerscope-cli profile %1%2 --device cuda:0 --save gpu.lsrun")
                       .arg(shellWord(qtText(fileName(current.file))), inputs));
}

std::shared_ptr<const Comparison> ComparePage::comparison() const {
    return m_shown ? std::shared_ptr<const Comparison>(m_shown, &m_shown->comparison) : nullptr;
}

void ComparePage::showView(ComparisonVerdict::Subject subject) {
    m_views->setCurrentWidget(
        std::array<QWidget*, 4>{m_bars, m_history, m_sweep, m_values}.at(static_cast<std::size_t>(subject)));
}

void ComparePage::showVerdict() {
    const ComparisonVerdict verdict = verdictOn(m_shown->comparison);
    m_verdict->setProperty("sentence", qtText(verdict.finding.title));
    showValues();
    std::vector<std::string> ids;
    for (const auto& run : m_shown->runs())
        ids.push_back(run->label.id);
    std::ranges::sort(ids);
    const std::pair judged(ids, std::exchange(m_awaitsSweep, false) ? ComparisonVerdict::Subject::BatchSizes
                                                                    : verdict.subject);
    if (judged.first != m_judged.first ||
        (judged.second != m_judged.second && m_judged.second != ComparisonVerdict::Subject::BatchSizes))
        showView((m_judged = judged).second);
}

void ComparePage::showValues() {
    if (!m_shown)
        return;
    const Runs& runs = m_shown->runs();
    const auto checked =
        std::find_if(runs.rbegin(), runs.rend(), [](const auto& it) { return it->values.has_value(); });
    const bool isChecking = checked == runs.rend() && m_workspace.checkingValues();
    const bool hasForecast = std::ranges::any_of(runs, [](const auto& it) { return it->forecast.has_value(); });
    m_verdict->setText(m_verdict->property("sentence").toString() +
                       (isChecking ? tr(" Its values are being checked…") : QString()));
    m_values->setRun(checked == runs.rend() ? nullptr : *checked,
                     isChecking ? tr("The values are being checked…")
                     : hasForecast
                         ? tr("A forecast computes no values, so these cannot be checked.\nRun > Compare Precisions "
                              "checks those of 16 bits on the CPU.")
                         : tr("Compare CPU with GPU, and Compare Precisions in the Run menu, check the values too."));
}

void ComparePage::showDifferences() {
    while (const QLayoutItem* item = m_differing->takeAt(0)) {
        delete item->widget();
        delete item;
    }
    QStringList texts;
    for (const auto& [what, values] : differences(m_shown->runs())) {
        if (what != "origin") // the table says so
            texts << qtText(what + ": " + join(values, " \u2192 "));
    }
    constexpr qsizetype most = 4;
    if (texts.size() > most)
        texts = texts.first(most - 1) << texts.sliced(most - 1).join('\n');
    for (const QString& text : texts.isEmpty() ? QStringList(tr("same settings")) : texts) {
        auto* label = new ElidedLabel(text);
        label->setObjectName("difference");
        label->setToolTip(toolTipText(text));
        label->setContentsMargins(6, 0, 6, 0);
        label->setAutoFillBackground(true);
        label->setBackgroundRole(QPalette::Base);
        m_differing->addWidget(label);
    }
}

/// The costs that some run has, and the depths that the tree has.
void ComparePage::offerChoices(const Comparison& comparison) {
    const QString chosen = m_cost->property("chosen").toString();
    m_cost->clear();
    for (const Column& cost : columns()) {
        const auto known = [&](const auto& run) {
            return !run->layers.empty() && numberIn(cost.cell(run->layers[0])).has_value();
        };
        if (cost.has(Column::addsUp) && std::any_of(comparison.runs.begin(), comparison.runs.end(), known))
            m_cost->addItem(qtText(cost.title), qtText(cost.key));
    }
    for (const QString& key : {qtText(sharedCostOf(comparison.runs).key), chosen})
        m_cost->setCurrentIndex(m_cost->findData(key) >= 0 ? m_cost->findData(key) : m_cost->currentIndex());
    const QSignalBlocker quiet(m_depth);
    m_depth->setRange(1, std::max(1, comparison.deepest()));
    if (!m_depthChosen)
        m_depth->setValue(suggestedDepth(comparison));
}

void ComparePage::weigh(const Runs& runs) {
    if (std::exchange(m_weighed, runs) == runs)
        return;
    m_weightMoves.clear();
    m_weighing.cancel();
    m_weighing.start(
        [this, runs](const Background::Ticket& ticket) {
            auto moves = weightMovesOf(runs, [&](double /*done*/) { return !ticket.cancelled(); });
            if (std::ranges::all_of(moves, &std::vector<WeightMove>::empty))
                return;
            ticket.post([this, moves] {
                m_weightMoves = moves;
                if (m_shown && runsOf(m_workspace.library().compared()) == m_weighed) {
                    rebuild(true);
                    emit comparisonChanged();
                }
            });
        },
        [this](const Notice& why) { m_workspace.notices().advise(why); });
}

void ComparePage::rebuild(bool newRuns) {
    const auto entries = m_workspace.library().compared();
    std::vector<Colour> colours(entries.size());
    std::ranges::transform(entries, colours.begin(), [](const Entry* entry) { return colourOf(*entry); });
    auto shown = std::make_shared<ShownComparison>(
        ShownComparison{compareRuns(runsOf(entries)), ChartedRuns(runsOf(entries), colours)});
    weigh(shown->runs());
    shown->comparison.weightMoves = m_weightMoves;
    if (newRuns)
        offerChoices(shown->comparison);
    else if (sender() == m_cost)
        m_cost->setProperty("chosen", m_cost->currentData());
    m_baseline->clear();
    for (const auto& label : shown->charted.labels) {
        const Entry& entry = *entries[shown->labels.size()];
        shown->labels << qtText(label);
        shown->colours << runColour(entry);
        m_baseline->addItem(swatch(shown->colours.last()), shown->labels.last(), entry.id.place());
    }
    shown->cost = &column(m_cost->count() > 0 ? m_cost->currentData().toString().toStdString() : "params");
    shown->layers = layersAtDepth(shown->comparison, m_depth->value());
    if (m_order->currentIndex() == 1)
        sortLargestFirst(shown->layers, *shown->cost);
    m_shown = shown;

    m_bars->setComparison(m_shown);
    m_differences->setComparison(m_shown, m_depth->value());
    selectLayer(m_selected);
    if (!newRuns)
        return;
    m_summary->setComparison(*m_shown);
    showVerdict();
    showDifferences();
    m_sweep->setComparison(*m_shown);
    m_history->setChart(historiesChart(m_shown->charted),
                        tr("Training runs and logs are overlaid here.\nTick two of them in the list."));
}

void ComparePage::selectLayer(const std::string& path) {
    m_selected = path;
    m_loneValues->selectLayer(path);
    if (!m_shown)
        return;
    m_bars->selectLayer(path);
    m_differences->selectLayer(path);
    m_values->selectLayer(path);
}

std::optional<Export> ComparePage::csvExport() const {
    if (m_tuned)
        return csvOf(qtText(m_tuned->file), "trials", [run = m_tuned] { return trialsTable(run->tuning.value()); });
    if (!m_shown)
        return std::nullopt;
    const QString file = qtText(m_shown->runs()[0]->file);
    if (m_views->currentWidget() == m_sweep)
        return csvOf(file, "batches", [shown = m_shown] { return sweepSection(shown->runs()).table; });
    if (m_views->currentWidget() == m_values && m_values->run())
        return csvOf(m_values->run(), "values", {View::Tree});
    if (m_views->currentWidget() == m_history)
        return csvOf(file, "memory", [shown = m_shown] { return historiesTable(shown->runs()); });
    return csvOf(file, "comparison", [shown = m_shown] { return comparisonTable(shown->comparison); });
}

} // namespace layerscope
