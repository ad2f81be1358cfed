#include "ui/layers/row_model.h"

#include "ui/qt_text.h"

#include <QApplication>
#include <QStyle>

namespace layerscope {
namespace {

QVariant alignmentOf(const Column& source) {
    return QVariant::fromValue(Qt::AlignVCenter | (source.unit == Unit::Text ? Qt::AlignLeft : Qt::AlignRight));
}

/// What a user should know about this row's figures.
QString flagsOf(const Row& row) {
    QStringList flags;
    if (row.costs && !row.costs->uncounted.empty())
        flags << RowModel::tr("Not counted: %1").arg(qtText(rawText(row.costs->uncounted)));
    if (row.costs && row.costs->hostTransfers > 0)
        flags << RowModel::tr("Reads back to the host: %1").arg(row.costs->hostTransfers);
    return flags.join('\n');
}

} // namespace

void RowModel::setRun(std::shared_ptr<const Run> run, Grouping grouping) {
    beginResetModel();
    m_run = std::move(run);
    m_grouping = grouping;
    m_children.assign(table().size() + 1, {});
    m_placeAmongSiblings.clear();
    for (const Row& row : table()) {
        auto& siblings = m_children[row.parent + 1];
        siblings.push_back(static_cast<int>(m_placeAmongSiblings.size()));
        m_placeAmongSiblings.push_back(static_cast<int>(siblings.size()) - 1);
    }
    m_largest.assign(columns().size(), 0);
    for (std::size_t i = 0; i < columns().size(); ++i) {
        if (!columns()[i].has(Column::addsUp))
            continue;
        for (const int top : m_children[0])
            m_largest[i] = std::max(m_largest[i], numberIn(columns()[i].cell(table()[top])).value_or(0));
    }
    endResetModel();
}

const Table& RowModel::table() const {
    static const Table none;
    return m_run ? tableOf(*m_run, m_grouping) : none;
}

QModelIndex RowModel::indexOf(int place, int column) const {
    return place < 0 ? QModelIndex()
                     : createIndex(m_placeAmongSiblings.at(place), column, static_cast<quintptr>(place));
}

const std::vector<int>& RowModel::childrenOf(const QModelIndex& parent) const {
    return m_children[parent.isValid() ? parent.internalId() + 1 : 0];
}

QModelIndex RowModel::index(int row, int column, const QModelIndex& parent) const {
    return hasIndex(row, column, parent) ? indexOf(childrenOf(parent)[row], column) : QModelIndex();
}

QModelIndex RowModel::parent(const QModelIndex& child) const {
    return child.isValid() ? indexOf(rowAt(child).parent) : QModelIndex();
}

int RowModel::rowCount(const QModelIndex& parent) const {
    return parent.column() > 0 ? 0 : static_cast<int>(childrenOf(parent).size());
}

int RowModel::columnCount(const QModelIndex& /*parent*/) const {
    return static_cast<int>(columns().size());
}

QVariant RowModel::nameData(const QModelIndex& index, int role) const {
    const Row& row = rowAt(index);
    switch (role) {
    case Qt::DisplayRole:
        return qtText(rowName(*m_run, row, m_grouping));
    case Qt::ToolTipRole:
        return toolTipText(
            (qtText(row.path.empty() ? rowName(*m_run, row, m_grouping) : row.path) + '\n' + flagsOf(row)).trimmed());
    case Qt::DecorationRole:
        return flagsOf(row).isEmpty() ? QVariant() : QApplication::style()->standardIcon(QStyle::SP_MessageBoxWarning);
    case SortRole:
        return static_cast<double>(index.internalId());
    default:
        return {};
    }
}

QVariant RowModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    if (index.column() == 0)
        return nameData(index, role);
    const Column& source = columns()[index.column()];
    const auto cell = [&] { return source.cell(rowAt(index)); };
    switch (role) {
    case Qt::DisplayRole:
        return qtText(displayText(cell(), source.unit));
    case Qt::ToolTipRole:
        return toolTipText(qtText(exactText(cell(), source.unit)));
    case Qt::TextAlignmentRole:
        return alignmentOf(source);
    case SortRole:
        if (source.unit == Unit::Text)
            return qtText(rawText(cell()));
        return numberIn(cell()).value_or(-1); // unknown goes below zero
    case BarRole:
        if (const double largest = m_largest[index.column()]; largest > 0)
            return std::min(1.0, numberIn(cell()).value_or(0) / largest);
        return {};
    default:
        return {};
    }
}

QVariant RowModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount({}))
        return {};
    const Column& source = columns()[section];
    switch (role) {
    case Qt::DisplayRole:
        return section == 0 && m_grouping == Grouping::Operator ? tr("Operator") : qtText(source.title);
    case Qt::ToolTipRole:
        return toolTipText(qtText(source.meaning));
    case Qt::TextAlignmentRole:
        return alignmentOf(source);
    case Qt::InitialSortOrderRole:
        return source.unit == Unit::Text ? Qt::AscendingOrder : Qt::DescendingOrder;
    default:
        return {};
    }
}

} // namespace layerscope
