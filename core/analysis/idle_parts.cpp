#include "core/analysis/idle_parts.h"

namespace layerscope {
namespace {

void clearFigures(Row& row) {
    row.costs.reset();
    row.time.reset();
    row.selfMilliseconds.reset();
    row.timePercent.reset();
    row.backward.reset();
    row.bound.reset();
}

bool isCleared(const Row& row) {
    return row.calls == 0 && !row.costs;
}

} // namespace

void clearIdleParts(Run& run) {
    if (!run.model || run.model->kind == FileKind::Live) // a script may call them in a step that was not sampled
        return;
    std::vector<std::int64_t> ownMacs(run.layers.size());
    for (const Row& flat : run.flatLayers)
        ownMacs[flat.layer.place()] = flat.costs ? flat.costs->macs : 0;
    for (Row& row : run.layers) {
        if (!row.parent || row.calls != 0 || row.runOrder)
            continue;
        // A parent may multiply by a layer's weights without calling it, as nn.MultiheadAttention does by out_proj's.
        // That takes at least one MAC for each.
        if (isCleared(run.layers[row.parent]) || row.sizes.value_or(Sizes()).params > ownMacs[row.parent.place()])
            clearFigures(row);
    }
    for (Row& flat : run.flatLayers) {
        if (isCleared(run.layers[flat.layer]))
            clearFigures(flat);
    }
}

std::vector<std::string> idlePartsOf(const Run& run) {
    std::vector<std::string> paths;
    for (std::size_t place = 1; place + 1 < run.layers.size(); ++place) {
        const Row& row = run.layers[place];
        if (isCleared(row) && row.parent && !isCleared(run.layers[row.parent]) &&
            run.layers[place + 1].depth > row.depth)
            paths.push_back(row.path);
    }
    return paths;
}

} // namespace layerscope
