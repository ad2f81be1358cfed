#include "core/model/layers/blocks.h"

#include "core/base/text.h"

#include <cmath>

namespace layerscope {

Blocks::Blocks(const LayerTree& tree) {
    const Layers& layers = tree.layers();
    IndexedList<LayerIndex, std::vector<LayerIndex>> children(layers.size());
    for (std::size_t place = 1; place < layers.size(); ++place)
        children[layers[place].parent].emplace_back(place);
    for (std::size_t place = 1; place < layers.size(); ++place) {
        const Layer& layer = layers[place];
        const bool isList = isOneOf(layer.type, "ModuleList ModuleDict") || layer.type.empty(); // it is never called
        if (parseInteger(lastName(layer.path)) && !children[place].empty() && !isList && !of(layer.path))
            m_byPath[layer.path] = m_count++;
    }
    if (m_count > 0)
        return;
    std::vector<LayerIndex> row;
    for (const LayerIndex top : children[topLayer]) {
        const auto& inner = children[top];
        const bool isNumbered = !inner.empty() && parseInteger(lastName(layers[inner[0]].path));
        row.insert(row.end(), isNumbered ? inner.data() : &top, isNumbered ? inner.data() + inner.size() : &top + 1);
    }
    const auto size = static_cast<std::size_t>(std::ceil(std::sqrt(row.size())));
    for (std::size_t place = 0; place < row.size(); ++place) {
        m_count += place % size == 0 ? 1 : 0;
        m_byPath[layers[row[place]].path] = m_count - 1;
    }
}

std::optional<int> Blocks::of(std::string_view path) const {
    for (; !path.empty(); path = parentPath(path)) {
        if (const auto found = m_byPath.find(path); found != m_byPath.end())
            return found->second;
    }
    return std::nullopt;
}

} // namespace layerscope
