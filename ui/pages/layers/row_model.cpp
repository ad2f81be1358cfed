#include "ui/pages/layers/row_model.h"

#include "core/base/text.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/cost_bar_delegate.h"

#include <QApplication>
#include <QStyle>

#include <numeric>

namespace layerscope {
namespace {

QVariant alignmentOf(const Column& source) {
    return QVariant::fromValue(Qt::AlignVCenter |
                               (source.unit == Unit::Text && source.key != "bound" ? Qt::AlignLeft : Qt::AlignRight));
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

/// A layer that never ran stays behind the one that comes before it in the model.
void sortByRunOrder(std::vector<int>& places, const RowTree& table, bool isTree) {
    std::vector<std::int64_t> orders;
    std::map<RowIndex, std::int64_t> lastByParent;
    for (const Row& row : table) {
        std::int64_t& last = lastByParent[isTree ? row.parent : RowIndex()];
        orders.push_back(last = row.runOrder.value_or(last));
    }
    std::ranges::stable_sort(places, {}, [&](int place) { return orders[place]; });
}

} // namespace

void RowModel::setRun(std::shared_ptr<const Run> run, Grouping grouping) {
    beginResetModel();
    m_run = std::move(run);
    m_grouping = grouping;
    sortRows();
    arrange();
    m_largest.assign(columns().size(), 0);
    for (const Row& row : table()) {
        for (std::size_t i = 0; !row.parent && i < columns().size(); ++i) {
            if (columns()[i].has(Column::addsUp))
                m_largest[i] = std::max(m_largest[i], numberIn(columns()[i].cell(row)).value_or(0));
        }
    }
    endResetModel();
}

void RowModel::sort(int column, Qt::SortOrder order) {
    if (column < 0 || (column == m_sortColumn && order == m_sortOrder))
        return;
    emit layoutAboutToBeChanged({}, VerticalSortHint);
    m_sortColumn = column;
    m_sortOrder = order;
    sortRows();
    arrange();
    const QModelIndexList before = persistentIndexList();
    QModelIndexList after;
    for (const QModelIndex& index : before)
        after << indexOf(placeOf(index), index.column());
    changePersistentIndexList(before, after);
    emit layoutChanged({}, VerticalSortHint);
}

void RowModel::sortRows() {
    const Column& source = columns()[m_sortColumn];
    m_sorted.resize(table().size());
    std::iota(m_sorted.begin(), m_sorted.end(), 0);
    const auto sortBy = [this](const auto& keyOf) {
        std::vector<decltype(keyOf(table()[0]))> keys;
        for (const Row& row : table())
            keys.push_back(keyOf(row));
        std::stable_sort(m_sorted.begin(), m_sorted.end(), [&](int a, int b) {
            return m_sortOrder == Qt::AscendingOrder ? keys[a] < keys[b] : keys[b] < keys[a];
        });
    };
    if (m_sortColumn == 0 && m_grouping <= Grouping::Layer)
        sortByRunOrder(m_sorted, table(), m_grouping == Grouping::Tree);
    if (m_sortColumn == 0 && m_sortOrder == Qt::DescendingOrder)
        std::reverse(m_sorted.begin(), m_sorted.end());
    else if (m_sortColumn > 0 && source.unit == Unit::Text)
        sortBy([&](const Row& row) { return rawText(source.cell(row)); });
    else if (m_sortColumn > 0)
        sortBy([&](const Row& row) { return numberIn(source.cell(row)); }); // unknown values sort below all numbers
}

void RowModel::arrange() {
    const RowTree& rows = table();
    std::vector<int> parents(rows.size());
    std::transform(rows.begin(), rows.end(), parents.begin(), [](const Row& row) { return row.parent.place(); });
    setFilteredTree(std::move(parents), m_sorted, [&](int place) { return rows[place].path + " " + rows[place].type; });
}

const RowTree& RowModel::table() const {
    static const RowTree none;
    return m_run ? tableOf(*m_run, m_grouping) : none;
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
    case CostBarDelegate::HatchedRole:
        return source.isForecastIn(*m_run);
    case CostBarDelegate::BarRole:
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
        return section == 0 && m_grouping >= Grouping::Operator
                   ? tr("Operator")
                   : qtText(m_run ? source.titleFor(*m_run) : source.title);
    case Qt::ToolTipRole:
        return toolTipText(qtText(m_run ? source.meaningFor(*m_run) : source.meaning));
    case Qt::TextAlignmentRole:
        return alignmentOf(source);
    case Qt::InitialSortOrderRole:
        return source.unit == Unit::Text ? Qt::AscendingOrder : Qt::DescendingOrder;
    default:
        return {};
    }
}

} // namespace layerscope
