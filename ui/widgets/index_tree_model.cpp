#include "ui/widgets/index_tree_model.h"

#include "core/base/text.h"

#include <numeric>

namespace layerscope {

void IndexTreeModel::setTree(std::vector<int> parents, const std::vector<int>& order) {
    m_parents = std::move(parents);
    m_children.assign(m_parents.size() + 1, {});
    m_rows.assign(m_parents.size(), -1);
    for (const int place : order) {
        auto& siblings = m_children[m_parents[place] + 1];
        m_rows[place] = static_cast<int>(siblings.size());
        siblings.push_back(place);
    }
}

void IndexTreeModel::setTree(std::vector<int> parents) {
    std::vector<int> order(parents.size());
    std::iota(order.begin(), order.end(), 0);
    setTree(std::move(parents), order);
}

QModelIndex IndexTreeModel::indexOf(int place, int column) const {
    return place < 0 || m_rows.at(place) < 0 ? QModelIndex()
                                             : createIndex(m_rows[place], column, static_cast<quintptr>(place));
}

QModelIndex IndexTreeModel::index(int row, int column, const QModelIndex& parent) const {
    return hasIndex(row, column, parent) ? indexOf(m_children[placeOf(parent) + 1][row], column) : QModelIndex();
}

QModelIndex IndexTreeModel::parent(const QModelIndex& child) const {
    return child.isValid() ? indexOf(m_parents[placeOf(child)]) : QModelIndex();
}

int IndexTreeModel::rowCount(const QModelIndex& parent) const {
    return parent.column() > 0 ? 0 : static_cast<int>(m_children[placeOf(parent) + 1].size());
}

void IndexTreeModel::setWords(const QString& text) {
    beginResetModel();
    m_words.clear();
    for (const QString& word : text.split(' ', Qt::SkipEmptyParts))
        m_words.push_back(lowercase(word.toStdString()));
    arrange();
    endResetModel();
}

void IndexTreeModel::setFilteredTree(std::vector<int> parents, std::vector<int> order,
                                     const std::function<std::string(int)>& textOf) {
    std::vector<bool> shown(parents.size(), m_words.empty());
    for (int place = static_cast<int>(parents.size()); place-- > 0;) {
        if (!shown[place]) {
            const std::string text = lowercase(textOf(place));
            shown[place] =
                std::all_of(m_words.begin(), m_words.end(), [&](const auto& word) { return contains(text, word); });
        }
        if (shown[place] && parents[place] >= 0)
            shown[parents[place]] = true;
    }
    std::erase_if(order, [&](int place) { return !shown[place]; });
    setTree(std::move(parents), order);
}

} // namespace layerscope
