#include "ui/memory/history_model.h"

#include "ui/qt_text.h"

namespace layerscope {

void HistoryModel::setHistory(const MemoryHistory& history) {
    beginResetModel();
    m_table = historyTable(history);
    m_shown = m_table.columnsWithValues();
    endResetModel();
}

int HistoryModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_table.rows.size());
}

int HistoryModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(m_shown.size());
}

QVariant HistoryModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid())
        return {};
    const std::size_t column = m_shown[index.column()];
    const Cell& cell = m_table.rows[index.row()][column];
    switch (role) {
    case Qt::DisplayRole:
        return qtText(displayText(cell, m_table.columns[column].unit));
    case Qt::ToolTipRole:
        return toolTipText(qtText(exactText(cell, m_table.columns[column].unit)));
    case Qt::TextAlignmentRole:
        return QVariant::fromValue(Qt::AlignRight | Qt::AlignVCenter);
    default:
        return {};
    }
}

QVariant HistoryModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount({}))
        return {};
    const QString title = qtText(m_table.columns[m_shown[section]].title);
    if (role == Qt::ToolTipRole)
        return toolTipText(title);
    if (role == Qt::TextAlignmentRole)
        return QVariant::fromValue(Qt::AlignRight | Qt::AlignBottom);
    if (role != Qt::DisplayRole)
        return {};
    // On two lines, and of a long name only the end, which is the part that differs.
    constexpr qsizetype longest = 26;
    QString brief = title.size() > longest ? "…" + title.right(longest - 1) : title;
    const auto space = brief.lastIndexOf(' ', brief.size() * 2 / 3);
    return space > 0 ? brief.replace(space, 1, '\n') : brief;
}

} // namespace layerscope
