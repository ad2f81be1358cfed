#include "ui/widgets/table_model.h"

#include "core/base/text.h"
#include "ui/style/qt_text.h"

#include <algorithm>
#include <limits>
#include <numeric>
#include <tuple>

namespace layerscope {

void TableModel::setTable(Table table, TableExtras extras) {
    beginResetModel();
    m_table = forPeople(std::move(table));
    m_extras = std::move(extras);
    sortRows();
    filterRows();
    endResetModel();
}

void TableModel::updateTable(Table table, TableExtras extras) {
    table = forPeople(std::move(table));
    if (table.rows != m_table.rows || table.columns.size() != m_table.columns.size())
        return setTable(std::move(table), std::move(extras));
    changeLayout([&] {
        m_table = std::move(table);
        m_extras = std::move(extras);
    });
}

void TableModel::sort(int column, Qt::SortOrder order) {
    if (column >= 0 && (column != m_sortColumn || order != m_sortOrder))
        changeLayout([&] { std::tie(m_sortColumn, m_sortOrder) = std::pair(column, order); });
}

void TableModel::changeLayout(const std::function<void()>& change) {
    emit layoutAboutToBeChanged({}, VerticalSortHint);
    change();
    sortRows();
    filterRows();
    const QModelIndexList before = persistentIndexList();
    QModelIndexList after;
    for (const QModelIndex& index : before)
        after << indexOf(placeOf(index), index.column());
    changePersistentIndexList(before, after);
    emit layoutChanged({}, VerticalSortHint);
}

void TableModel::sortRows() {
    const bool ascends = m_sortOrder == Qt::AscendingOrder;
    m_sorted = m_extras.order;
    if (m_sorted.empty()) {
        m_sorted.resize(m_table.rows);
        std::iota(m_sorted.begin(), m_sorted.end(), 0);
    }
    if (m_sortColumn == 0 && !ascends)
        std::ranges::reverse(m_sorted);
    if (m_sortColumn == 0 || m_sortColumn >= columnCount())
        return;

    const TableColumn& source = m_table.columns[m_sortColumn];
    const auto sortBy = [&](const auto& keys) {
        std::ranges::stable_sort(m_sorted,
                                 [&](int a, int b) { return ascends ? keys[a] < keys[b] : keys[b] < keys[a]; });
    };
    const double last = (ascends ? 1 : -1) * std::numeric_limits<double>::infinity();
    std::vector<double> numbers(m_table.rows, last);
    for (std::size_t row = 0; source.unit != Unit::Text && row < m_table.rows; ++row)
        numbers[row] = numberIn(source.cell(row)).value_or(last);
    if (std::ranges::count(numbers, last) < std::ssize(numbers))
        return sortBy(numbers);
    std::vector<std::string> texts(m_table.rows);
    for (std::size_t row = 0; row < m_table.rows; ++row)
        texts[row] = rawText(source.cell(row));
    sortBy(texts);
}

void TableModel::setWords(const QString& text) {
    beginResetModel();
    m_words.clear();
    for (const QString& word : text.split(' ', Qt::SkipEmptyParts))
        m_words.push_back(lowercase(word.toStdString()));
    filterRows();
    endResetModel();
}

void TableModel::filterRows() {
    std::vector<bool> shown(m_table.rows, m_words.empty() || !m_extras.searched);
    for (int place = static_cast<int>(m_table.rows); place-- > 0;) {
        if (!shown[place]) {
            const std::string text = lowercase(m_extras.searched(place));
            shown[place] = std::ranges::all_of(m_words, [&](const auto& word) { return contains(text, word); });
        }
        if (shown[place] && parentOf(place) >= 0)
            shown[parentOf(place)] = true;
    }
    m_children.assign(m_extras.parents.size() + 1, {});
    m_positions.assign(m_table.rows, -1);
    for (const int place : m_sorted) {
        if (auto& siblings = m_children[parentOf(place) + 1]; shown[place]) {
            m_positions[place] = static_cast<int>(siblings.size());
            siblings.push_back(place);
        }
    }
}

QModelIndex TableModel::indexOf(int place, int column) const {
    return place < 0 || m_positions.at(place) < 0
               ? QModelIndex()
               : createIndex(m_positions[place], column, static_cast<quintptr>(place));
}

QModelIndex TableModel::index(int row, int column, const QModelIndex& parent) const {
    return hasIndex(row, column, parent) ? indexOf(m_children[placeOf(parent) + 1][row], column) : QModelIndex();
}

QModelIndex TableModel::parent(const QModelIndex& child) const {
    return child.isValid() ? indexOf(parentOf(placeOf(child))) : QModelIndex();
}

int TableModel::rowCount(const QModelIndex& parent) const {
    const int list = placeOf(parent) + 1;
    return parent.column() > 0 || list >= std::ssize(m_children) ? 0 : static_cast<int>(m_children[list].size());
}

int TableModel::columnCount(const QModelIndex& /*parent*/) const {
    return static_cast<int>(m_table.columns.size());
}

QVariant TableModel::data(const QModelIndex& index, int role) const {
    return index.isValid() ? dataAt(placeOf(index), index.column(), role) : QVariant();
}

QVariant TableModel::headerData(int section, Qt::Orientation orientation, int role) const {
    return orientation == Qt::Horizontal && section >= 0 && section < columnCount() ? dataAt(-1, section, role)
                                                                                    : QVariant();
}

QVariant TableModel::dataAt(int place, int column, int role) const {
    if (const QVariant extra = m_extras.data ? m_extras.data(place, column, role) : QVariant(); extra.isValid())
        return extra;
    const TableColumn& source = m_table.columns[column];
    switch (role) {
    case Qt::DisplayRole:
    case Qt::EditRole:
        return qtText(place < 0 ? source.title : source.text(place)).simplified();
    case Qt::ToolTipRole:
        return toolTipText(qtText(place < 0 ? source.title : exactText(source.cell(place), source.unit)));
    case Qt::TextAlignmentRole:
        return QVariant::fromValue(Qt::AlignVCenter | (source.unit == Unit::Text ? Qt::AlignLeft : Qt::AlignRight));
    default:
        return {};
    }
}

Qt::ItemFlags TableModel::flags(const QModelIndex& index) const {
    return QAbstractItemModel::flags(index).setFlag(Qt::ItemIsEditable,
                                                    index.isValid() && index.column() == m_extras.editable);
}

bool TableModel::setData(const QModelIndex& index, const QVariant& value, int role) {
    if (role != Qt::EditRole || !flags(index).testFlag(Qt::ItemIsEditable))
        return false;
    if (value != data(index, role))
        emit edited(placeOf(index), value.toString());
    return true;
}

} // namespace layerscope
