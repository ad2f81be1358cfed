#include "ui/pages/compare/compare_page.h"

#include "core/base/text.h"
#include "core/report/compare/comparison_summary.h"
#include "core/report/compare/comparison_tables.h"
#include "ui/charts/chart_panel.h"
#include "ui/pages/compare/compare_actions.h"
#include "ui/pages/compare/compare_offer.h"
#include "ui/pages/compare/differences_panel.h"
#include "ui/pages/compare/layer_bars_panel.h"
#include "ui/pages/compare/summary_table.h"
#include "ui/pages/compare/sweep_panel.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"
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
      m_depth(new QSpinBox), m_order(new QComboBox), m_stack(new QStackedWidget),
      m_offer(new CompareOffer({actions.devices, actions.addHost, actions.precisions, actions.threads, actions.sweep})),
      m_summary(new SummaryTable), m_notes(plainLabel()), m_views(new QTabWidget), m_bars(new LayerBarsPanel),
      m_differences(new DifferencesPanel), m_sweep(new SweepPanel(actions.sweep)),
      m_history(new ChartPanel("comparedHistory", Qt::Horizontal, true)) {
    m_history->setContentsMargins(0, 4, 0, 0);
    m_notes->setObjectName("comparisonNotes");
    m_notes->setWordWrap(true);
    m_notes->setAlignment(Qt::AlignTop);
    m_notes->setMaximumHeight(3 * fontMetrics().lineSpacing() + 2); // the tooltip has the rest
    m_views->setObjectName("compareViews");
    m_views->setDocumentMode(true);
    m_views->addTab(m_bars, tr("By layer"));
    m_views->addTab(m_differences, tr("Differences"));
    m_views->addTab(m_sweep, tr("Batch size"));
    m_views->addTab(m_history, tr("Memory over epochs"));
    auto* result = new QWidget;
    auto* resultLayout = new QVBoxLayout(result);
    resultLayout->setContentsMargins(0, 6, 0, 0);
    resultLayout->addLayout(makeControls(actions));
    resultLayout->addWidget(m_summary);
    resultLayout->addWidget(m_notes);
    resultLayout->addWidget(m_views, 1);
    m_stack->addWidget(m_offer);
    m_stack->addWidget(result);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(m_stack);

    const auto share = [this](const std::string& path) {
        selectLayer(path);
        emit layerSelected(path);
    };
    connect(m_bars, &LayerBarsPanel::layerSelected, this, share);
    connect(m_differences, &DifferencesPanel::layerSelected, this, share);
    actions.batchSizes = [this] { return m_sweep->batchSizes(); };
    connect(actions.sweep, &QAction::triggered, this, [this] { m_views->setCurrentWidget(m_sweep); });
    const auto refresh = [this] {
        if (isVisible() && m_workspace.library().current())
            showEntries(m_workspace.library());
    };
    connect(&workspace, &Workspace::busyChanged, this, refresh);
    connect(&workspace.library(), &RunLibrary::navigated, this, refresh);
}

QLayout* ComparePage::makeControls(const CompareActions& actions) {
    QToolButton* button = actionButton(actions.devices);
    auto* others = new QMenu(button);
    others->addActions({actions.precisions, actions.threads, actions.sweep});
    button->setMenu(others);
    button->setPopupMode(QToolButton::MenuButtonPopup);
    m_order->addItems({tr("as in the model"), tr("largest first")});
    m_depth->setToolTip(tr("How far down the tree the layers are taken"));
    auto* bar = new QHBoxLayout;
    bar->addWidget(button);
    bar->addSpacing(8);
    addField(*bar, tr("&Baseline"), m_baseline, "baseline");
    bar->addStretch();
    addField(*bar, tr("Co&st"), m_cost, "comparedCost");
    addField(*bar, tr("Dept&h"), m_depth, "depth");
    addField(*bar, tr("&Order"), m_order, "order");
    connect(m_baseline, &QComboBox::activated, this,
            [this] { m_workspace.library().setBaseline(EntryId(m_baseline->currentData().toInt())); });
    for (QComboBox* box : {m_cost, m_order})
        connect(box, &QComboBox::activated, this, [this] { rebuild(false); });
    connect(m_depth, &QSpinBox::valueChanged, this, [this] {
        m_depthChosen = true;
        rebuild(false);
    });
    return bar;
}

void ComparePage::showEntries(const RunLibrary& list) {
    const Runs runs = runsOf(list.compared());
    const bool enough = runs.size() > 1 || (runs.size() == 1 && !runs[0]->sweep.empty());
    if (!enough)
        m_shown.reset();
    else if (!m_shown || m_shown->runs() != runs)
        rebuild(true);
    m_offer->setSituation(*list.current()->run, m_workspace.devices(), m_workspace.comparing());
    m_stack->setCurrentIndex(m_shown ? 1 : 0);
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
    for (const QString& key : {QStringLiteral("flops"), QStringLiteral("time_ms"), chosen})
        m_cost->setCurrentIndex(m_cost->findData(key) >= 0 ? m_cost->findData(key) : m_cost->currentIndex());
    const QSignalBlocker quiet(m_depth);
    m_depth->setRange(1, std::max(1, comparison.deepest()));
    if (!m_depthChosen)
        m_depth->setValue(suggestedDepth(comparison));
}

void ComparePage::rebuild(bool newRuns) {
    const auto entries = m_workspace.library().compared();
    std::vector<Colour> colours(entries.size());
    std::ranges::transform(entries, colours.begin(), [](const Entry* entry) { return colourOf(*entry); });
    auto shown = std::make_shared<ShownComparison>(
        ShownComparison{compareRuns(runsOf(entries)), ChartedRuns(runsOf(entries), colours)});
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
    m_notes->setText(qtText(join(comparisonNotes(m_shown->comparison), " ")));
    m_notes->setToolTip(toolTipText(m_notes->text()));
    m_sweep->setComparison(*m_shown);
    m_history->setChart(historiesChart(m_shown->charted), tr("Training runs and logs are overlaid here.\nTrain on the "
                                                             "Memory page or drop a log, and tick it in the list."));
    if (std::ranges::all_of(m_shown->runs(), [](const auto& run) { return run->layers.empty(); }))
        m_views->setCurrentWidget(m_history); // the others would be empty
}

void ComparePage::selectLayer(const std::string& path) {
    m_selected = path;
    if (!m_shown)
        return;
    m_bars->selectLayer(path);
    m_differences->selectLayer(path);
}

std::optional<Export> ComparePage::csvExport() const {
    if (!m_shown)
        return std::nullopt;
    const QString file = qtText(m_shown->runs()[0]->file);
    if (m_views->currentWidget() == m_sweep)
        return csvOf(file, "batches", [shown = m_shown] { return sweepSection(shown->runs()).table; });
    if (m_views->currentWidget() == m_history)
        return csvOf(file, "memory", [shown = m_shown] { return historiesTable(shown->runs()); });
    return csvOf(file, "comparison", [shown = m_shown] { return comparisonTable(shown->comparison); });
}

} // namespace layerscope
