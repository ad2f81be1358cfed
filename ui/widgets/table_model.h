// The item model of every Table that the window shows.
#pragma once

#include "core/report/tables/table.h"

#include <QAbstractItemModel>

#include <functional>

namespace layerscope {

/// What a Table does not say about itself. Its rows keep their numbers, however they are sorted or filtered.
struct TableExtras {
    /// What the table reads from, which is kept alive with it.
    std::shared_ptr<const void> source;
    /// For a tree: each row's parent, which comes before it, or -1 at the top.
    std::vector<int> parents;
    /// The rows to show, as sorting by the first column orders them. Empty for all, as they come.
    std::vector<int> order;
    /// What the filter looks for its words in.
    std::function<std::string(int row)> searched;
    /// Icons, bars and the like. The header is row -1. It returns nothing to leave a role as it is.
    std::function<QVariant(int row, int column, int role)> data;
    /// The column that can be typed into; -1 for none.
    int editable = -1;
};

/// It has the columns that are for people. It sorts and filters by itself, because QSortFilterProxyModel takes seconds
/// over 100,000 rows.
class TableModel : public QAbstractItemModel {
    Q_OBJECT
public:
    using QAbstractItemModel::QAbstractItemModel;

    void setTable(Table table, TableExtras extras = {});
    /// If it has as many rows and columns as the last, the selection and an open editor stay.
    void updateTable(Table table, TableExtras extras);
    const Table& table() const { return m_table; }

    /// Invalid for -1, and for a row that is not shown.
    QModelIndex indexOf(int place, int column = 0) const;
    /// Its row in the table; -1 for none.
    static int placeOf(const QModelIndex& index) { return index.isValid() ? static_cast<int>(index.internalId()) : -1; }

    /// A row passes if each word is in its text, in any case. Its ancestors pass with it.
    void setWords(const QString& text);
    bool isFiltering() const { return !m_words.empty(); }
    /// Numbers go by their values, and those that are unknown come last.
    void sort(int column, Qt::SortOrder order) override;

    QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    QModelIndex parent(const QModelIndex& child) const override;
    int rowCount(const QModelIndex& parent = {}) const override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    Qt::ItemFlags flags(const QModelIndex& index) const override;
    bool setData(const QModelIndex& index, const QVariant& value, int role) override;

signals:
    /// The table itself stays as it is.
    void edited(int place, const QString& text);

private:
    int parentOf(int place) const { return m_extras.parents.empty() ? -1 : m_extras.parents[place]; }
    QVariant dataAt(int place, int column, int role) const;
    void changeLayout(const std::function<void()>& change);
    void sortRows();
    void filterRows();

    Table m_table;
    TableExtras m_extras;
    std::vector<std::string> m_words;
    int m_sortColumn = 0;
    Qt::SortOrder m_sortOrder = Qt::AscendingOrder;
    std::vector<int> m_sorted;
    /// Shifted by one, so that the first list holds the top rows.
    std::vector<std::vector<int>> m_children{1};
    /// Each row's place among its siblings; -1 if it is not shown.
    std::vector<int> m_positions;
};

} // namespace layerscope
