// A run's layers or operators as an item model, with every column that any run can have.
#pragma once

#include "core/report/tables/columns.h"
#include "ui/widgets/table_model.h"

namespace layerscope {

class RowModel : public TableModel {
    Q_OBJECT
public:
    RowModel();

    /// Sorting by the first column then gives the order in which the layers ran, or else the model's own.
    void setRun(std::shared_ptr<const Run> run, Grouping grouping);
    /// Null before the first is set.
    const Run* run() const { return m_run.get(); }
    Grouping grouping() const { return m_grouping; }
    const RowTree& tree() const;
    const Row& rowAt(const QModelIndex& index) const { return tree().at(index.internalId()); }

private:
    std::shared_ptr<const Run> m_run;
    Grouping m_grouping = Grouping::Tree;
};

} // namespace layerscope
