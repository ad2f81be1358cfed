#include "ui/layers/row_filter.h"

#include "ui/qt_text.h"

namespace layerscope {

RowFilter::RowFilter(RowModel& rows, QObject* parent) : QSortFilterProxyModel(parent), m_rows(rows) {
    setSourceModel(&rows);
    setSortRole(RowModel::SortRole);
    setRecursiveFilteringEnabled(true);
}

void RowFilter::setWords(const QString& text) {
    m_words = text.split(' ', Qt::SkipEmptyParts);
    invalidate();
}

bool RowFilter::filterAcceptsRow(int row, const QModelIndex& parent) const {
    if (m_words.isEmpty())
        return true;
    const Row& candidate = m_rows.rowAt(m_rows.index(row, 0, parent));
    const QString text = qtText(candidate.path + " " + candidate.type);
    return std::all_of(m_words.begin(), m_words.end(),
                       [&](const QString& word) { return text.contains(word, Qt::CaseInsensitive); });
}

} // namespace layerscope
