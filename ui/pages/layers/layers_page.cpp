#include "ui/pages/layers/layers_page.h"

#include "core/analysis/compare/likeness.h"
#include "core/report/charts/layer_charts.h"
#include "core/report/kinds/kind.h"
#include "core/workspace/workspace.h"
#include "ui/graph/graph_panel.h"
#include "ui/pages/layers/details_pane.h"
#include "ui/pages/layers/icicle_panel.h"
#include "ui/pages/layers/row_view.h"
#include "ui/pages/page_offer.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/job_status.h"
#include "ui/widgets/labelled_fields.h"
#include "ui/widgets/remembered_splitter.h"

#include <QButtonGroup>
#include <QLineEdit>
#include <QMenu>
#include <QSplitter>
#include <QStackedWidget>
#include <QTabBar>
#include <QTabWidget>
#include <QToolButton>
#include <QVBoxLayout>

namespace layerscope {
namespace {

/// Among the buttons of the groupings.
constexpr int graphButton = static_cast<int>(Grouping::Kernel) + 1;

/// The first other ticked run whose layers have times.
std::shared_ptr<const Run> baselineFor(const RunLibrary& list) {
    for (const Entry* entry : list.comparesCurrent() ? list.compared() : std::vector<const Entry*>()) {
        if (entry != list.current() && !entry->run->layers.empty() && entry->run->layers[topRow].time &&
            likenessOf(*entry->run, *list.current()->run).comparesLayers())
            return entry->run;
    }
    return nullptr;
}

} // namespace

LayersPage::LayersPage(Workspace& workspace, QWidget* parent)
    : Page(parent), m_workspace(workspace), m_progress(pageProgress("layersProgress", workspace)),
      m_filter(filterField("filter", tr("Filter by path or type (Ctrl+F)"))), m_groupings(new QButtonGroup(this)),
      m_rows(new RowView), m_graph(new GraphPanel), m_views(new QStackedWidget), m_details(new DetailsPane),
      m_icicle(new IciclePanel), m_roofline(new ChartPanel("roofline", true)), m_charts(new QTabWidget) {
    m_charts->setObjectName("layerCharts");
    m_charts->setDocumentMode(true);
    m_charts->setTabPosition(QTabWidget::West);
    m_charts->addTab(m_icicle, tr("Icicle"));
    m_charts->addTab(m_roofline, tr("Roofline"));
    m_charts->tabBar()->hide();
    auto* table = new QWidget;
    auto* tableLayout = new QVBoxLayout(table);
    tableLayout->setContentsMargins({});
    tableLayout->setSpacing(4);
    tableLayout->addLayout(makeControls());
    tableLayout->addWidget(m_views, 1);
    tableLayout->addWidget(m_progress, 0, Qt::AlignHCenter);
    m_views->addWidget(m_rows);
    m_views->addWidget(m_graph);

    auto* beside = rememberedSplitter("tableAndDetails", Qt::Horizontal, {table, 800, true}, {m_details, 220});
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 6, 0, 0);
    layout->addWidget(rememberedSplitter("tableAndChart", Qt::Vertical, {beside, 400, true}, {m_charts, 150}));
    setFocusProxy(m_rows);

    connect(m_filter, &QLineEdit::textChanged, this,
            [this](const QString& text) { showsGraph() ? m_graph->setSearch(text) : m_rows->setFilter(text); });
    connect(m_filter, &QLineEdit::returnPressed, this,
            [this] { showsGraph() ? m_graph->findNext() : m_rows->setFocus(); });
    connectGraph();
    connect(m_groupings, &QButtonGroup::idClicked, this, &LayersPage::regroup);
    connect(m_rows, &RowView::currentRowChanged, this, &LayersPage::showCurrentRow);
    for (const ChartView* chart : {m_icicle->view(), m_roofline->view()})
        connect(chart, &ChartView::itemClicked, this, [this](int layer) { selectRow(RowIndex(layer)); });
    connect(m_charts, &QTabWidget::tabBarClicked, this, [this](int tab) {
        constexpr int rooflineHeight = 270; // it has two axes to show
        auto* splitter = qobject_cast<QSplitter*>(m_charts->parentWidget());
        if (tab == 1 && m_charts->height() < rooflineHeight)
            splitter->setSizes({splitter->height() - rooflineHeight, rooflineHeight});
    });
}

void LayersPage::connectGraph() {
    connect(m_graph, &GraphPanel::layerChosen, this, &LayersPage::selectRow);
    connect(m_graph, &GraphPanel::loaded, this, &LayersPage::showCurrentRow);
    connect(m_graph, &GraphPanel::exportRequested, this, &LayersPage::exportRequested);
    connect(m_details, &DetailsPane::layerChosen, this, &LayersPage::selectRow);
}

QLayout* LayersPage::makeControls() {
    auto* controls = new QHBoxLayout;
    controls->setSpacing(2);
    controls->addWidget(m_filter, 1);
    controls->addSpacing(8);

    const auto addGrouping = [&](auto id, const QString& text, const QString& meaning) {
        auto* button = new QToolButton;
        button->setObjectName(text);
        button->setText(text);
        button->setToolTip(meaning);
        button->setCheckable(true);
        // Fusion marks a checked button too faintly to see in the dark theme.
        connect(button, &QToolButton::toggled, button, [this, button](bool checked) {
            QPalette marked;
            if (checked) {
                marked.setColor(QPalette::Button, palette().color(QPalette::Highlight));
                marked.setColor(QPalette::ButtonText, palette().color(QPalette::HighlightedText));
            }
            button->setPalette(marked);
        });
        button->setChecked(m_groupings->buttons().isEmpty());
        m_groupings->addButton(button, static_cast<int>(id));
        controls->addWidget(button);
    };
    addGrouping(Grouping::Tree, tr("Tree"), tr("A parent includes its children"));
    addGrouping(graphButton, tr("Graph"), tr("How data flows from layer to layer"));
    addGrouping(Grouping::Layer, tr("By layer"), tr("A flat list, each layer without its children"));
    addGrouping(Grouping::Operator, tr("By operator"), tr("Each kind of operator, with the layers that call it"));
    addGrouping(Grouping::Kernel, tr("By kernel"), tr("Each kind of operator, with the GPU kernels that it launches"));

    auto* chooser = new QToolButton;
    chooser->setObjectName("columns");
    chooser->setText(tr("Columns") + "  ");
    chooser->setMenu(m_rows->columnMenu());
    chooser->setPopupMode(QToolButton::InstantPopup);
    controls->addSpacing(8);
    controls->addWidget(m_columnChooser = chooser);
    return controls;
}

void LayersPage::fillMenus(QMenu& edit, QMenu& view) {
    QAction* copy = edit.addAction(tr("&Copy Rows"), QKeySequence::Copy, m_rows, &RowView::copyRows);
    for (QAbstractButton* button : m_groupings->buttons()) {
        view.addAction(button->text(), QKeyCombination(Qt::CTRL, Qt::Key(Qt::Key_1 + m_groupings->id(button))), button,
                       &QAbstractButton::click);
    }
    view.addSeparator();
    view.addMenu(m_rows->columnMenu());
    QMenu* sort = view.addMenu(tr("&Sort By"));
    connect(sort, &QMenu::aboutToShow, this, [this, sort] { m_rows->fillSortMenu(*sort); });
    QAction* expand = view.addAction(tr("&Expand All"), {Qt::CTRL | Qt::Key_Right}, m_rows, &QTreeView::expandAll);
    QAction* collapse = view.addAction(tr("C&ollapse All"), {Qt::CTRL | Qt::Key_Left}, this, [this] {
        if (grouping() == Grouping::Tree)
            m_rows->expandToDepth(0);
        else
            m_rows->collapseAll();
    });
    m_rows->setContextMenuPolicy(Qt::ActionsContextMenu);
    m_rows->addActions({copy, expand, collapse});
}

void LayersPage::showEntries(const RunLibrary& list) {
    auto run = list.current()->shown();
    m_progress->setVisible(run->kind() == RunKind::Index && m_workspace.workingOnCurrent());
    m_graph->setBaseline(baselineFor(list));
    // A running script has a new stage twice a second, and its layers change only with its samples.
    const bool hasSameLayers = m_run && run->kind() == RunKind::Script && !run->range && !m_run->range &&
                               run->model == m_run->model && run->recording == m_run->recording;
    if (run == m_run || hasSameLayers)
        return;
    if (m_run && m_run->file != run->file)
        m_filter->clear();
    m_run = std::move(run);
    m_groupings->button(static_cast<int>(Grouping::Kernel))->setVisible(m_run->hasKernelTimes());
    m_groupings->button(static_cast<int>(Grouping::Kernel))->setEnabled(m_run->hasKernelTimes());
    if (grouping() >= Grouping::Operator && rowsOf(*m_run, grouping()).empty() &&
        (!m_run->runnable() || grouping() == Grouping::Kernel))
        m_groupings->button(static_cast<int>(Grouping::Tree))->setChecked(true);
    if (showsGraph() && m_run->kind() == RunKind::Trace)
        m_groupings->button(static_cast<int>(Grouping::Tree))->setChecked(true);
    m_graph->setRun(m_run);
    m_icicle->setRun(m_run);
    m_roofline->setChart(rooflineChart(m_run), {});
    const bool hasRoofline = !m_roofline->view()->chart().empty();
    m_charts->tabBar()->setVisible(hasRoofline);
    if (!hasRoofline)
        m_charts->setCurrentWidget(m_icicle);
    regroup();
}

std::optional<Export> LayersPage::csvExport() const {
    const QString subject = grouping() == Grouping::Kernel     ? "kernels"
                            : grouping() == Grouping::Operator ? "operators"
                                                               : "layers";
    return csvOf(m_run, subject, {static_cast<View>(grouping())});
}

void LayersPage::selectLayer(const std::string& path) {
    const Row* current = m_rows->currentRow();
    if (const RowIndex layer = m_run->layerAt(path); layer && (!current || current->layer != layer))
        selectRow(layer);
}

Grouping LayersPage::grouping() const {
    return showsGraph() ? Grouping::Tree : static_cast<Grouping>(m_groupings->checkedId());
}

bool LayersPage::showsGraph() const {
    return m_groupings->checkedId() == graphButton;
}

void LayersPage::showOperators() {
    m_groupings->button(static_cast<int>(Grouping::Operator))->click();
}

/// Behind the graph the tree is still there, unfiltered, and holds the selection.
void LayersPage::regroup() {
    const bool leavesGraph = !showsGraph() && m_views->currentWidget() == m_graph;
    if (QWidget* view = showsGraph() ? static_cast<QWidget*>(m_graph) : m_rows; view != m_views->currentWidget()) {
        m_rows->setFilter(showsGraph() ? QString() : m_filter->text());
        m_graph->setSearch(m_filter->text());
        m_filter->setPlaceholderText(showsGraph() ? tr("Search by path or type (Ctrl+F). Enter goes to the next.")
                                                  : tr("Filter by path or type (Ctrl+F)"));
        m_charts->setVisible(!showsGraph());
        m_columnChooser->setEnabled(!showsGraph());
        m_views->setCurrentWidget(view);
        setFocusProxy(view);
        view->setFocus();
    }
    m_rows->setRun(m_run, grouping());
    if (leavesGraph && grouping() == Grouping::Tree)
        m_rows->scrollTo(m_rows->currentIndex());
}

void LayersPage::showCurrentRow() {
    const Row* row = m_rows->currentRow();
    const bool isInnerLayer = row && row->layer > topRow && grouping() < Grouping::Operator;
    m_details->showRow(m_run, row, grouping(), isInnerLayer ? m_graph->neighbours(row->layer) : std::nullopt);
    m_graph->showLayer(row ? row->layer : RowIndex());
    for (ChartView* chart : {m_icicle->view(), m_roofline->view()})
        chart->highlight(row ? row->layer.place() : -1);
    if (row && row->layer)
        emit layerSelected(row->path);
}

/// Goes back to the whole tree if the filter or a flat view hides the layer.
void LayersPage::selectRow(RowIndex layer) {
    if (m_rows->selectLayer(layer))
        return;
    m_filter->clear();
    if (m_rows->selectLayer(layer))
        return;
    m_groupings->button(static_cast<int>(Grouping::Tree))->click();
    m_rows->selectLayer(layer);
}

} // namespace layerscope
