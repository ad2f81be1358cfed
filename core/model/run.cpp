#include "core/model/run.h"

#include <algorithm>

namespace layerscope {

Costs& Costs::operator+=(const Costs& other) {
    macs += other.macs;
    flops += other.flops;
    activations += other.activations;
    outputBytes += other.outputBytes;
    readBytes += other.readBytes;
    writtenBytes += other.writtenBytes;
    peakBytes = std::max(peakBytes, other.peakBytes);
    hostTransfers += other.hostTransfers;
    hostTransferBytes += other.hostTransferBytes;
    uncounted.insert(other.uncounted.begin(), other.uncounted.end());
    return *this;
}

std::optional<std::int64_t> Run::peakBytes() const {
    if (forecast)
        return forecast->peaks.allocatedBytes;
    if (history)
        return history->highestBytes();
    const auto& costs = layers.at(0).costs;
    return costs && costs->peakBytes > 0 ? std::optional(costs->peakBytes) : std::nullopt;
}

std::shared_ptr<const Run> renamed(Run run, std::string name) {
    run.label.name = std::move(name);
    return std::make_shared<const Run>(std::move(run));
}

RowIndex Run::layerAt(std::string_view path) const {
    const auto found = std::find_if(layers.begin(), layers.end(), [&](const Row& row) { return row.path == path; });
    return found == layers.end() ? RowIndex() : found->layer;
}

} // namespace layerscope
