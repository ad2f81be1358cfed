// One of a run's tables as an item model, with a column for each in core's column table.
#pragma once

#include "core/report/columns.h"

#include <QAbstractItemModel>

namespace layerscope {

class RowModel : public QAbstractItemModel {
    Q_OBJECT

public:
    enum Role {
        /// The raw number, or the text. For the first column, the place in the model's own order.
        SortRole = Qt::UserRole,
        /// From 0 to 1, of the largest value in the column. Invalid for a column without cost bars.
        BarRole,
    };

    using QAbstractItemModel::QAbstractItemModel;

    void setRun(std::shared_ptr<const Run> run, Grouping grouping);
    const Run* run() const { return m_run.get(); }
    Grouping grouping() const { return m_grouping; }
    const Table& table() const;
    const Row& rowAt(const QModelIndex& index) const { return table().at(index.internalId()); }
    /// By its place in table().
    QModelIndex indexOf(int place, int column = 0) const;

    QModelIndex index(int row, int column, const QModelIndex& parent) const override;
    QModelIndex parent(const QModelIndex& child) const override;
    int rowCount(const QModelIndex& parent) const override;
    int columnCount(const QModelIndex& parent) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    const std::vector<int>& childrenOf(const QModelIndex& parent) const;
    QVariant nameData(const QModelIndex& index, int role) const;

    std::shared_ptr<const Run> m_run;
    Grouping m_grouping = Grouping::Tree;
    /// Shifted by one, so that the first list holds the top rows.
    std::vector<std::vector<int>> m_children{1};
    std::vector<int> m_placeAmongSiblings;
    std::vector<double> m_largest;
};

} // namespace layerscope
