#include "core/report/icicle.h"

namespace layerscope {

std::vector<IcicleBlock> icicleBlocks(const Run& run, const Column& cost) {
    const std::size_t count = run.layers.size();
    IndexedList<RowIndex, double> own(count);
    IndexedList<RowIndex, Family> ownFamily(count, Family::Other);
    for (const auto& row : run.flatLayers) {
        own[row.layer] = numberIn(cost.cell(row)).value_or(0);
        ownFamily[row.layer] = row.family;
    }
    IndexedList<RowIndex, double> ofChildren(count);
    for (std::size_t i = count; i-- > 1;)
        ofChildren[run.layers[i].parent] += own[i] + ofChildren[i];

    std::vector<IcicleBlock> blocks;
    IndexedList<RowIndex, double> nextStart(count);
    for (std::size_t i = 0; i < count; ++i) {
        const Row& row = run.layers[i];
        const double width = own[i] + ofChildren[i];
        if (width <= 0)
            continue;
        const double start = row.parent ? nextStart[row.parent] : 0;
        if (row.parent)
            nextStart[row.parent] += width;
        nextStart[i] = start;
        const bool isLeaf = ofChildren[i] <= 0;
        blocks.push_back(
            {row.layer, false, row.depth, start, width, isLeaf ? std::optional(ownFamily[i]) : std::nullopt});
        if (!isLeaf && own[i] > 0)
            blocks.push_back({row.layer, true, row.depth + 1, start + ofChildren[i], own[i], ownFamily[i]});
    }
    return blocks;
}

} // namespace layerscope
