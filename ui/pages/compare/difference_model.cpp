#include "ui/pages/compare/difference_model.h"

#include "ui/style/qt_text.h"
#include "ui/widgets/cost_bar_delegate.h"

namespace layerscope {
namespace {

enum class Figure { Cost, Change, Speedup };

/// After the names: the baseline's cost, and three columns for each other run.
std::pair<std::size_t, Figure> meaningOf(int column) {
    if (column == 1)
        return {0, Figure::Cost};
    return {(column + 1) / 3, static_cast<Figure>((column + 1) % 3)};
}

QVariant alignmentOf(int column) {
    return QVariant::fromValue(Qt::AlignVCenter | (column == 0 ? Qt::AlignLeft : Qt::AlignRight));
}

} // namespace

void DifferenceModel::setComparison(std::shared_ptr<const ShownComparison> shown) {
    beginResetModel();
    m_shown = std::move(shown);
    m_largestChange = 0;
    std::vector<int> parents;
    for (const auto& layer : m_shown->comparison.layers) {
        parents.push_back(layer.parent);
        for (std::size_t run = 1; run < layer.rows.size(); ++run)
            m_largestChange = std::max(m_largestChange, std::abs(changeIn(layer, *m_shown->cost, run).value_or(0)));
    }
    setTree(std::move(parents));
    endResetModel();
}

int DifferenceModel::columnCount(const QModelIndex& /*parent*/) const {
    return m_shown ? 3 * static_cast<int>(m_shown->runs().size()) - 1 : 0;
}

QVariant DifferenceModel::changeData(const ComparedLayer& layer, std::size_t run, int role) const {
    const auto change = changeIn(layer, *m_shown->cost, run);
    if (role == CostBarDelegate::SignedBarRole)
        return change && m_largestChange > 0 ? QVariant(*change / m_largestChange) : QVariant();
    return role == Qt::DisplayRole ? qtText(changeText(change, m_shown->cost->unit)) : QVariant();
}

QVariant DifferenceModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const ComparedLayer& layer = m_shown->comparison.layers[placeOf(index)];
    if (role == Qt::TextAlignmentRole)
        return alignmentOf(index.column());
    if (index.column() == 0) {
        const QString name =
            qtText(layer.path.empty() ? layerLabel(layer) : layer.path.substr(layer.path.rfind('.') + 1));
        return role == Qt::DisplayRole   ? name
               : role == Qt::ToolTipRole ? toolTipText(qtText(layer.path + "\n" + layer.type).trimmed())
                                         : QVariant();
    }
    const auto [run, figure] = meaningOf(index.column());
    if (figure == Figure::Change)
        return changeData(layer, run, role);
    if (figure == Figure::Speedup)
        return role == Qt::DisplayRole ? qtText(layerSpeedupText(layer, run)) : QVariant();
    if (!layer.rows[run])
        return role == Qt::DisplayRole ? tr("absent") : QVariant();
    const Cell cell = m_shown->cost->cell(*layer.rows[run]);
    return role == Qt::DisplayRole   ? qtText(displayText(cell, m_shown->cost->unit))
           : role == Qt::ToolTipRole ? toolTipText(qtText(exactText(cell, m_shown->cost->unit)))
                                     : QVariant();
}

QVariant DifferenceModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount())
        return {};
    if (role == Qt::TextAlignmentRole)
        return alignmentOf(section);
    if (section == 0)
        return role == Qt::DisplayRole ? tr("Layer") : QVariant();
    const auto [run, figure] = meaningOf(section);
    const QString label = m_shown->labels.at(static_cast<qsizetype>(run));
    if (role == Qt::DecorationRole && figure == Figure::Cost)
        return m_shown->colours.at(static_cast<qsizetype>(run));
    if (role == Qt::ToolTipRole)
        return toolTipText(label);
    if (role != Qt::DisplayRole)
        return {};
    return figure == Figure::Cost ? label : figure == Figure::Change ? tr("Change") : tr("Speed-up");
}

} // namespace layerscope
