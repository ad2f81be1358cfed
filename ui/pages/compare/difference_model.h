// The tree of a comparison: the baseline's cost, and for each other run its cost, the change and the speed-up.
#pragma once

#include "ui/pages/compare/shown_comparison.h"
#include "ui/widgets/index_tree_model.h"

namespace layerscope {

class DifferenceModel : public IndexTreeModel {
    Q_OBJECT
public:
    using IndexTreeModel::IndexTreeModel;

    void setComparison(std::shared_ptr<const ShownComparison> shown);

    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    QVariant changeData(const ComparedLayer& layer, std::size_t run, int role) const;

    std::shared_ptr<const ShownComparison> m_shown;
    double m_largestChange = 0;
};

} // namespace layerscope
