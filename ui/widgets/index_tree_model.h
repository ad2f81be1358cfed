// An item model over a list in which each item names its parent.
#pragma once

#include <QAbstractItemModel>

#include <functional>
#include <vector>

namespace layerscope {

/// An index's internalId() is its item's place in the list.
class IndexTreeModel : public QAbstractItemModel {
    Q_OBJECT
public:
    using QAbstractItemModel::QAbstractItemModel;

    /// Invalid for -1, and for an item that is not in the tree.
    QModelIndex indexOf(int place, int column = 0) const;
    static int placeOf(const QModelIndex& index) { return index.isValid() ? static_cast<int>(index.internalId()) : -1; }

    /// An item passes if each word is in its text, in any case. Its ancestors pass with it.
    void setWords(const QString& text);
    bool isFiltering() const { return !m_words.empty(); }

    QModelIndex index(int row, int column, const QModelIndex& parent = {}) const override;
    QModelIndex parent(const QModelIndex& child) const override;
    int rowCount(const QModelIndex& parent = {}) const override;

protected:
    /// `parents` has each item's parent, -1 at the top. `order` has the items to show, with siblings in their order.
    /// Call it within a model reset or a layout change.
    void setTree(std::vector<int> parents, const std::vector<int>& order);
    /// Shows all items, in the list's order.
    void setTree(std::vector<int> parents);

    /// Shows only the items that pass the filter words. A parent must come before its children in the list.
    void setFilteredTree(std::vector<int> parents, std::vector<int> order,
                         const std::function<std::string(int)>& textOf);
    /// Sets the tree again, after the words have changed.
    virtual void arrange() {}

private:
    std::vector<std::string> m_words;
    std::vector<int> m_parents;
    /// Shifted by one, so that the first list holds the top rows.
    std::vector<std::vector<int>> m_children{1};
    /// Among its siblings; -1 if it is not shown.
    std::vector<int> m_rows;
};

} // namespace layerscope
