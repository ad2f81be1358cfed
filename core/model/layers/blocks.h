// The parts of a model that are checkpointed or sharded as one.
#pragma once

#include "core/model/layers/model.h"

#include <map>

namespace layerscope {

/// Blocks are the outermost numbered layers that have layers of their own, such as "layers.3". In a model with none,
/// its n topmost layers make about √n blocks.
class Blocks {
public:
    explicit Blocks(const LayerTree& tree);

    /// The number of the block that this layer or weight is in.
    std::optional<int> of(std::string_view path) const;
    int count() const { return m_count; }
    /// Whether a block is several layers in a row.
    bool areGroups() const { return m_count < std::ssize(m_byPath); }

private:
    std::map<std::string, int, std::less<>> m_byPath;
    int m_count = 0;
};

} // namespace layerscope
