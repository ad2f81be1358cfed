// Sorts a RowModel by raw value, and filters it by path and type.
#pragma once

#include "ui/layers/row_model.h"

#include <QSortFilterProxyModel>

namespace layerscope {

class RowFilter : public QSortFilterProxyModel {
    Q_OBJECT

public:
    explicit RowFilter(RowModel& rows, QObject* parent = nullptr);

    /// A row passes if each word is in its path or its type, in any case. Its ancestors pass with it.
    void setWords(const QString& text);
    bool isFiltering() const { return !m_words.isEmpty(); }

protected:
    bool filterAcceptsRow(int row, const QModelIndex& parent) const override;

private:
    const RowModel& m_rows;
    QStringList m_words;
};

} // namespace layerscope
