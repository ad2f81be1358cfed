#include "ui/pages/compare/differences_panel.h"

#include "core/base/text.h"
#include "core/report/compare/comparison_summary.h"
#include "core/report/compare/comparison_tables.h"
#include "core/report/compare/model_changes.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/cost_bar_delegate.h"
#include "ui/widgets/remembered_splitter.h"
#include "ui/widgets/table_view.h"

#include <QHeaderView>
#include <QVBoxLayout>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

// After the names come the baseline's cost, and then the cost, the change and the speed-up of each other run.

int runInColumn(int column) {
    return (column + 1) / 3;
}

bool isCostColumn(int column) {
    return column == 1 || column % 3 == 2;
}

TableExtras differenceExtras(const std::shared_ptr<const ShownComparison>& shown) {
    TableExtras extras{shown};
    double largestChange = 0;
    for (const ComparedLayer& layer : shown->comparison.layers) {
        extras.parents.push_back(layer.parent);
        for (std::size_t run = 1; run < layer.rows.size(); ++run)
            largestChange = std::max(largestChange, std::abs(changeIn(layer, *shown->cost, run).value_or(0)));
    }
    extras.data = [shown, largestChange](int place, int column, int role) -> QVariant {
        if (place < 0)
            return role == Qt::DecorationRole && isCostColumn(column) ? shown->colours[runInColumn(column)]
                                                                      : QVariant();
        const ComparedLayer& layer = shown->comparison.layers[place];
        if (column == 0 && role == Qt::DisplayRole && !layer.path.empty())
            return qtText(lastName(layer.path));
        if (column == 0 && role == Qt::ToolTipRole)
            return toolTipText(qtText(layer.path + "\n" + layer.type).trimmed());
        if (column > 0 && column % 3 == 0 && role == CostBarDelegate::SignedBarRole && largestChange > 0)
            return changeIn(layer, *shown->cost, runInColumn(column)).value_or(0) / largestChange;
        return {};
    };
    return extras;
}

} // namespace

DifferencesPanel::DifferencesPanel(QWidget* parent)
    : QWidget(parent), m_tree(new TableView("differences", tr("Differences"))),
      m_least(new TableView("gainLeast", tr("Layers that gain least"))) {
    m_least->setTextElideMode(Qt::ElideLeft);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 4, 0, 0);
    layout->addWidget(rememberedSplitter("differencesAndLeast", Qt::Horizontal, {m_tree, 740, true}, {m_least, 320}));

    connect(m_tree->selectionModel(), &QItemSelectionModel::currentRowChanged, this, [this](const QModelIndex& index) {
        if (index.isValid() && m_tree->hasFocus())
            emit layerSelected(m_shown->comparison.layers[TableModel::placeOf(index)].path);
    });
    connect(m_least->selectionModel(), &QItemSelectionModel::currentRowChanged, this, [this](const QModelIndex& index) {
        if (index.isValid() && !m_leastPaths.empty())
            emit layerSelected(m_leastPaths[index.row()]);
    });
}

void DifferencesPanel::setComparison(std::shared_ptr<const ShownComparison> shown, int depth) {
    m_shown = std::move(shown);
    m_tree->rows().setTable(
        differenceTable({m_shown, &m_shown->comparison.layers}, runLabels(m_shown->runs()), *m_shown->cost, true),
        differenceExtras(m_shown));
    m_tree->expandToDepth(depth - 1);
    const int digit = fontMetrics().horizontalAdvance('0');
    m_tree->setColumnWidth(0, 25 * digit);
    for (int section = 1; section < m_tree->rows().columnCount(); ++section)
        m_tree->setColumnWidth(section, isCostColumn(section) ? std::clamp(m_tree->header()->sectionSizeHint(section),
                                                                           11 * digit, 20 * digit)
                                                              : 19 * digit);
    listLeastGaining();
}

void DifferencesPanel::listLeastGaining() {
    std::vector<NamedValue> layers;
    QList<int> runs;
    m_leastPaths.clear();
    if (const Table moves = weightMovesTable(m_shown->comparison, m_shown->runs().size() - 1); moves.rows > 0) {
        for (std::size_t row = 0; row < moves.rows; ++row)
            m_leastPaths.push_back(std::get<std::string>(moves.columns[0].cell(row)));
        return m_least->showList(moves);
    }
    const int others = static_cast<int>(m_shown->runs().size()) - 1;
    for (int run = 1; run <= others; ++run) {
        for (const auto& layer : gainingLeast(m_shown->layers, run, std::max(4, 12 / others))) {
            layers.push_back({layerLabel(layer), speedupText(layer.speedup(run))});
            runs << run;
            m_leastPaths.push_back(layer.path);
        }
    }
    if (layers.empty())
        layers.push_back({tr("No layer has a speed-up.").toStdString()});
    const auto data = [shown = m_shown, layers, runs](int place, int column, int role) -> QVariant {
        if (place < 0 || place >= runs.size() || column > 0)
            return {};
        if (role == Qt::ToolTipRole)
            return toolTipText(tr("%1 in %2").arg(qtText(layers[place].name), shown->labels[runs[place]]));
        return role == Qt::DecorationRole ? swatch(shown->colours[runs[place]]) : QVariant();
    };
    m_least->showList(namedValues("Layers that gain least", speedupTitle, layers), {.data = data});
}

void DifferencesPanel::selectLayer(const std::string& path) {
    const auto& layers = m_shown->comparison.layers;
    const auto found = std::ranges::find(layers, path, &ComparedLayer::path);
    if (const auto place = static_cast<int>(found - layers.begin());
        found != layers.end() && place != TableModel::placeOf(m_tree->currentIndex()))
        m_tree->setCurrentIndex(m_tree->rows().indexOf(place));
}

} // namespace layerscope
