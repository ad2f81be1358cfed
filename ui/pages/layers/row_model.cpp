#include "ui/pages/layers/row_model.h"

#include "core/report/kinds/layer_table.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/cost_bar_delegate.h"

#include <QApplication>
#include <QStyle>

#include <algorithm>
#include <map>

namespace layerscope {
namespace {

const Run noRun;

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
std::vector<int> inRunOrder(const RowTree& rows, bool isTree) {
    std::vector<int> places;
    std::vector<std::int64_t> orders;
    std::map<RowIndex, std::int64_t> lastByParent;
    for (const Row& row : rows) {
        std::int64_t& last = lastByParent[isTree ? row.parent : RowIndex()];
        places.push_back(static_cast<int>(orders.size()));
        orders.push_back(last = row.runOrder.value_or(last));
    }
    std::ranges::stable_sort(places, {}, [&](int place) { return orders[place]; });
    return places;
}

/// For each column that adds up, the largest value among the top rows, which fills a bar.
std::vector<double> largestValues(const RowTree& rows) {
    std::vector<double> largest(columns().size());
    for (const Row& row : rows) {
        for (std::size_t i = 0; !row.parent && i < columns().size(); ++i) {
            if (columns()[i].has(Column::addsUp))
                largest[i] = std::max(largest[i], numberIn(columns()[i].cell(row)).value_or(0));
        }
    }
    return largest;
}

QVariant layerHeaderData(const Run& run, const Column& source, int role) {
    if (role == Qt::InitialSortOrderRole)
        return source.unit == Unit::Text ? Qt::AscendingOrder : Qt::DescendingOrder;
    return role == Qt::ToolTipRole ? toolTipText(qtText(columnMeaning(run, source))) : QVariant();
}

QVariant layerNameData(const Run& run, const Row& row, Grouping grouping, int role) {
    if (role == Qt::ToolTipRole)
        return toolTipText(
            (qtText(row.path.empty() ? rowName(run, row, grouping) : row.path) + '\n' + flagsOf(row)).trimmed());
    if (role == Qt::DecorationRole && !flagsOf(row).isEmpty())
        return QApplication::style()->standardIcon(QStyle::SP_MessageBoxWarning);
    return {};
}

} // namespace

RowModel::RowModel() {
    setRun(nullptr, Grouping::Tree);
}

const RowTree& RowModel::tree() const {
    return rowsOf(m_run ? *m_run : noRun, m_grouping);
}

void RowModel::setRun(std::shared_ptr<const Run> run, Grouping grouping) {
    m_run = std::move(run);
    m_grouping = grouping;
    const Run& shown = m_run ? *m_run : noRun;
    const RowTree& rows = tree();

    TableExtras extras{m_run};
    for (const Row& row : rows)
        extras.parents.push_back(row.parent.place());
    if (grouping <= Grouping::Layer)
        extras.order = inRunOrder(rows, grouping == Grouping::Tree);
    extras.searched = [&rows](int place) { return rows[place].path + " " + rows[place].type; };
    extras.data = [&shown, &rows, grouping, largest = largestValues(rows)](int place, int section,
                                                                           int role) -> QVariant {
        const Column& source = columns()[section];
        if (role == Qt::TextAlignmentRole && source.key == "bound") // it stands among numbers
            return QVariant::fromValue(Qt::AlignVCenter | Qt::AlignRight);
        if (place < 0)
            return layerHeaderData(shown, source, role);
        if (section == 0)
            return layerNameData(shown, rows[place], grouping, role);
        if (role == CostBarDelegate::BarRole && largest[section] > 0)
            return std::min(1.0, numberIn(source.cell(rows[place])).value_or(0) / largest[section]);
        return role == CostBarDelegate::HatchedRole ? source.isForecastIn(shown) : QVariant();
    };

    std::vector<const Column*> all;
    for (const Column& each : columns())
        all.push_back(&each);
    setTable(layerTable(shown, grouping, all), std::move(extras));
}

} // namespace layerscope
