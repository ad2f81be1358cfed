// The values in a file as a tree of names, types and texts.
#pragma once

#include "core/model/layers/file_contents.h"
#include "core/model/tensors/tensor_statistics.h"
#include "ui/widgets/index_tree_model.h"

#include <map>
#include <memory>

namespace layerscope {

/// An item's place is its index in FileContents::values. The root's children are the top rows.
class ValueModel : public IndexTreeModel {
    Q_OBJECT

public:
    using IndexTreeModel::IndexTreeModel;

    void setContents(std::shared_ptr<const FileContents> contents);
    /// Marks them, and puts "not finite" in their text.
    void setFaults(const std::vector<WeightCheck::Fault>& faults);

    int columnCount(const QModelIndex& parent = {}) const override;
    QVariant data(const QModelIndex& index, int role) const override;
    QVariant headerData(int section, Qt::Orientation orientation, int role) const override;

private:
    void arrange() override;
    std::string textOf(int place) const;

    std::shared_ptr<const FileContents> m_contents;
    std::map<int, std::string> m_faults;
};

} // namespace layerscope
