// One of a run's tables as an item model, with a column for each in core's column table.
#pragma once

#include "core/report/columns.h"
#include "ui/widgets/index_tree_model.h"

namespace layerscope {

/// It sorts and filters by itself, because QSortFilterProxyModel takes seconds over 100,000 rows.
class RowModel : public IndexTreeModel {
    Q_OBJECT
public:
    using IndexTreeModel::IndexTreeModel;

    void setRun(std::shared_ptr<const Run> run, Grouping grouping);

    const Run* run() const { return m_run.get(); }
    Grouping grouping() const { return m_grouping; }
    const RowTree& table() const;
    const Row& rowAt(const QModelIndex& index) const { return table().at(index.internalId()); }

    /// Sorts by raw value. Sorting by the first column gives the order in which the layers ran, or else the model's
    /// own.
    void sort(int column, Qt::SortOrder order) override;
    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    void sortRows();
    void arrange() override;
    QVariant nameData(const QModelIndex& index, int role) const;

    std::shared_ptr<const Run> m_run;
    Grouping m_grouping = Grouping::Tree;

    int m_sortColumn = 0;
    Qt::SortOrder m_sortOrder = Qt::AscendingOrder;
    /// Every place in table(), sorted.
    std::vector<int> m_sorted;
    std::vector<double> m_largest;
};

} // namespace layerscope
