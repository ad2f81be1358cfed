#include "ui/graph/graph_panel.h"

#include "core/base/error.h"
#include "core/report/graph/dot.h"
#include "core/report/graph/svg.h"
#include "core/report/kinds/kind.h"
#include "core/workspace/graphs.h"
#include "ui/graph/graph_view.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/cost_choices.h"
#include "ui/widgets/elided_label.h"
#include "ui/widgets/labelled_fields.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QToolButton>

namespace layerscope {
namespace {

constexpr const char* speedupKey = "speedup";

/// So that a box is the same box in both, as in a dry run and the timed one after it.
bool haveSameBoxes(const ModelGraph& one, const ModelGraph& other) {
    const auto outline = [](const Box& box) { return std::tuple(box.kind, box.first, box.end, box.layer); };
    return one.run->file == other.run->file && std::ranges::equal(one.boxes.all, other.boxes.all, {}, outline, outline);
}

} // namespace

GraphPanel::GraphPanel(QWidget* parent)
    : QWidget(parent), m_view(new GraphView), m_colour(new QComboBox), m_legend(new ElidedLabel) {
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(4);
    layout->addWidget(m_view, 1);
    layout->addLayout(makeControls());
    setFocusProxy(m_view);

    connect(m_view, &GraphView::nodeChosen, this, [this](int node) {
        m_layer = std::max(m_view->picture()->nodes.at(node).layer, topRow);
        updateButtons();
        emit layerChosen(m_layer);
    });
    connect(m_view, &GraphView::toggleRequested, this, &GraphPanel::toggle);
    connect(m_view, &GraphView::closeRequested, this, &GraphPanel::closeAround);
    connect(m_view, &GraphView::unfoldRequested, this, &GraphPanel::unfold);
    connect(m_colour, &QComboBox::activated, this, [this] {
        m_preferredColour = m_colour->currentData().toString();
        layOut();
    });
}

QLayout* GraphPanel::makeControls() {
    auto* controls = new QHBoxLayout;
    controls->setSpacing(3);
    m_colour->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    addField(*controls, tr("Colo&ur"), m_colour, "graphColour");
    m_legend->setForegroundRole(QPalette::PlaceholderText);
    controls->addWidget(m_legend, 1);
    const auto add = [&](const char* name, const QString& text, const QString& meaning,
                         const std::function<void()>& act) {
        QAction* action = addAction(text, this, act);
        action->setObjectName(name);
        action->setToolTip(meaning);
        controls->addWidget(actionButton(action));
        return action;
    };
    m_unfold = add("graphUnfold", tr("Unfold"), tr("Show each round of the selected repeat (U)"),
                   [this] { unfold(m_view->selected()); });
    add("graphShallower", tr("Less"), tr("Close the innermost boxes"), [this] { changeDepth(false); });
    add("graphDeeper", tr("More"), tr("Open the next level of layers"), [this] { changeDepth(true); });
    add("graphZoomOut", "\u2212", tr("Zoom out (\u2212, or Ctrl and the wheel)"), [this] { m_view->zoomBy(0.8); });
    add("graphZoomIn", "+", tr("Zoom in (+, or Ctrl and the wheel)"), [this] { m_view->zoomBy(1.25); });
    add("graphFit", tr("Whole"), tr("Show the whole graph (0)"), [this] { m_view->fit(false); });
    add("graphExport", tr("Export…"), tr("As SVG, PNG or DOT (Ctrl+Shift+E)"), [this] {
        exportGraph();
    })->setShortcut({Qt::CTRL | Qt::SHIFT | Qt::Key_E});
    updateButtons();
    return controls;
}

void GraphPanel::updateButtons() {
    for (QAction* action : actions())
        action->setEnabled(m_view->picture() != nullptr);
    m_unfold->setEnabled(m_view->selected() >= 0 && m_view->picture()->graph.items.at(m_view->selected()).repeat);
}

void GraphPanel::setRun(std::shared_ptr<const Run> run) {
    const auto earlier = std::exchange(m_run, std::move(run));
    // Training has a new stage with each epoch, and the same layers.
    if (earlier && m_run->history && !m_run->trace && earlier->recording == m_run->recording &&
        earlier->model == m_run->model && (m_isLoading || m_model))
        return;
    m_loading.cancel();
    m_layout.cancel();
    m_isLoading = m_isLayingOut = false;
    m_isOutdated = true;
    m_layer = {};
    if (!mayHaveGraph(*m_run) || !earlier || earlier->file != m_run->file) {
        m_model.reset();
        m_legend->clear();
        m_view->setMessage(mayHaveGraph(*m_run) ? tr("Laying out…") : qtText(whyNoGraph(*m_run)));
        updateButtons();
    }
    fillColours();
    if (isVisible())
        load();
}

void GraphPanel::setBaseline(std::shared_ptr<const Run> baseline) {
    if (std::exchange(m_baseline, std::move(baseline)) == m_baseline || !m_run)
        return;
    fillColours();
    if (m_preferredColour == speedupKey)
        layOut();
}

void GraphPanel::fillColours() {
    listCosts(*m_colour, *m_run);
    for (const Column* error : {&column("error"), &column("own_error")}) {
        if (m_run->values)
            m_colour->addItem(qtText(error->title), qtText(error->key));
    }
    m_colour->setCurrentIndex(std::max(0, m_colour->findData(qtText(usualCostOf(*m_run).key))));
    if (m_baseline && m_run->layers[topRow].time)
        m_colour->addItem(tr("Speed-up"), speedupKey);
    if (const int preferred = m_colour->findData(m_preferredColour); preferred >= 0)
        m_colour->setCurrentIndex(preferred);
}

bool GraphPanel::isLoaded() const {
    return m_model && (m_model->run == m_run || (m_run->history && m_model->run->recording == m_run->recording &&
                                                 m_model->run->model == m_run->model));
}

void GraphPanel::showEvent(QShowEvent* event) {
    QWidget::showEvent(event);
    if (!isLoaded())
        load();
    else if (m_isOutdated && !m_isLayingOut)
        layOut();
}

void GraphPanel::load() {
    if (!m_run || !mayHaveGraph(*m_run) || std::exchange(m_isLoading, true))
        return;
    m_loading.start([this, run = m_run](const Background::Ticket& ticket) {
        try {
            const auto model = std::make_shared<const ModelGraph>(foldedGraph(run, *loadOperatorLog(*run)));
            ticket.post([this, model, fitting = fittingOpening(*model)] { adopt(model, fitting); });
        } catch (const std::exception& error) {
            ticket.post([this, text = qtText(error.what())] {
                m_isLoading = false;
                m_view->setMessage(text);
                updateButtons();
            });
        }
    });
}

void GraphPanel::adopt(std::shared_ptr<const ModelGraph> model, const Opening& fitting) {
    m_isLoading = false;
    if (!m_model || !haveSameBoxes(*m_model, *model)) {
        m_opening = fitting;
        m_needsFitting = true;
        m_view->setMessage(tr("Laying out…"));
        updateButtons();
    }
    m_model = std::move(model);
    if (isVisible() && m_layer > topRow)
        reveal(*m_model, m_layer, m_opening);
    layOut();
    emit loaded();
}

std::optional<Neighbours> GraphPanel::neighbours(RowIndex layer) {
    if (isLoaded())
        return neighboursOf(m_model->flow, m_run->layers, layer);
    load();
    return std::nullopt;
}

void GraphPanel::layOut(BoxIndex kept) {
    m_layout.cancel();
    m_isOutdated = true;
    m_isLayingOut = isVisible() && isLoaded();
    if (!m_isLayingOut)
        return;
    const std::string key = m_colour->currentData().toString().toStdString();
    const Shading shading = key == speedupKey ? Shading{.baseline = m_baseline} : Shading{&column(key)};
    m_view->setCursor(Qt::BusyCursor);
    m_layout.start([this, kept, shading, model = m_model, opening = m_opening](const Background::Ticket& ticket) {
        try {
            const auto picture = std::make_shared<const Picture>(
                laidOut(pictureOf(*model, opening, shading), [&ticket] { return ticket.cancelled(); }));
            ticket.post([this, picture, kept] { showPicture(picture, kept); });
        } catch (const std::exception& error) {
            ticket.post([this, text = qtText(error.what())] {
                m_isLayingOut = false;
                m_opening = fittingOpening(*m_model);
                m_view->unsetCursor();
                m_view->setMessage(text);
                updateButtons();
            });
        }
    });
}

void GraphPanel::showPicture(std::shared_ptr<const Picture> picture, BoxIndex kept) {
    m_isLayingOut = m_isOutdated = false;
    m_view->unsetCursor();
    m_legend->setText(qtText(picture->legend));
    m_legend->setToolTip(toolTipText(m_legend->text()));
    m_view->setPicture(std::move(picture), kept);
    if (std::exchange(m_needsFitting, false))
        m_view->fit(true);
    if (!kept && m_layer)
        m_view->select(nodeShowing(*m_model, m_view->picture()->graph, m_layer));
    markFound();
    updateButtons();
}

void GraphPanel::showLayer(RowIndex layer) {
    if (std::exchange(m_layer, layer) == layer && isVisible() && m_view->selected() >= 0)
        return;
    if (!layer || !isLoaded() || !isVisible())
        return m_view->select(-1);
    const Opening before = m_opening;
    reveal(*m_model, layer, m_opening);
    if (m_opening != before)
        layOut();
    else if (!m_isOutdated)
        m_view->select(nodeShowing(*m_model, m_view->picture()->graph, layer));
    updateButtons();
}

void GraphPanel::toggle(int node) {
    if (m_isOutdated)
        return;
    const Graph::Item& item = m_view->picture()->graph.items.at(node);
    const BoxIndex box = item.boxes[0];
    if (m_opening.erase(box) > 0)
        return layOut(box);
    if (!m_view->picture()->nodes[node].canOpen)
        return unfold(node);
    m_opening.insert(box);
    layOut(box);
}

void GraphPanel::closeAround(int node) {
    for (; node >= 0 && !m_isOutdated; node = m_view->picture()->graph.items[node].parent) {
        if (m_opening.contains(m_view->picture()->graph.items.at(node).boxes[0]))
            return toggle(node);
    }
}

void GraphPanel::unfold(int node) {
    if (const BoxIndex repeat =
            node < 0 || m_isOutdated ? BoxIndex() : m_view->picture()->graph.items.at(node).repeat) {
        m_opening.insert(repeat);
        layOut(repeat);
    }
}

void GraphPanel::changeDepth(bool deeper) {
    if (m_isOutdated)
        return;
    m_opening = deeper ? openedFurther(*m_model, m_opening) : closedFurther(*m_model, m_opening);
    m_needsFitting = true;
    layOut();
}

bool GraphPanel::isFound(const std::string& text) const {
    const QString searched = qtText(text);
    return !m_words.isEmpty() && std::ranges::all_of(m_words, [&](const QString& word) {
        return searched.contains(word, Qt::CaseInsensitive);
    });
}

void GraphPanel::setSearch(const QString& text) {
    m_words = text.split(' ', Qt::SkipEmptyParts);
    markFound();
}

void GraphPanel::markFound() {
    std::set<int> found;
    for (int node = 0; m_view->picture() && node < std::ssize(m_view->picture()->nodes); ++node) {
        if (isFound(m_view->picture()->nodes[node].description))
            found.insert(node);
    }
    m_view->markFound(std::move(found));
}

void GraphPanel::findNext() {
    const RowTree& layers = m_run->layers;
    for (std::size_t tried = 1; tried <= layers.size(); ++tried) {
        const Row& row = layers[(std::max(m_layer, topRow).place() + tried) % layers.size()];
        if (row.calls > 0 && isFound(row.path + ' ' + row.type)) {
            showLayer(row.layer);
            return emit layerChosen(row.layer);
        }
    }
}

void GraphPanel::exportGraph() {
    const std::string caption = m_run->name() + " \u00b7 " + conditionsText(*m_run);
    const auto render = [caption, picture = m_view->picture(), colours = palette()](const QString& extension) {
        if (extension == "png")
            return picturePng(*picture, colours, qtText(caption));
        return qtText(extension == "dot" || extension == "gv" ? dotText(*picture) : svgText(*picture, caption))
            .toStdString();
    };
    emit exportRequested({tr("Export Graph"),
                          {tr("SVG image (*.svg)"), tr("PNG image (*.png)"), tr("Graphviz (*.dot)")},
                          qtText(m_run->file),
                          "graph",
                          render});
}

} // namespace layerscope
