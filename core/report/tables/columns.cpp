#include "core/report/tables/columns.h"

#include "core/analysis/timing/roofline.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <stdexcept>

namespace layerscope {
namespace {

template <typename Value>
Cell unlessEmpty(const Value& value) {
    return value.empty() ? Cell() : Cell(value);
}

/// No clock resolves more than this, and further digits are only noise from the arithmetic.
Cell measured(std::optional<double> value) {
    return value ? Cell(std::round(*value * 1e6) / 1e6) : Cell();
}

template <auto Member>
Cell size(const Row& row) {
    return row.sizes ? Cell((*row.sizes).*Member) : Cell();
}

template <auto Member>
Cell cost(const Row& row) {
    return row.costs && row.costs->hasArithmetic ? Cell((*row.costs).*Member) : Cell();
}

template <auto Member>
Cell traffic(const Row& row) {
    return row.costs && row.costs->hasTraffic ? Cell((*row.costs).*Member) : Cell();
}

template <auto Member>
Cell backwardCost(const Row& row) {
    return row.backward && (!row.costs || row.costs->hasArithmetic) ? Cell((*row.backward).*Member) : Cell();
}

template <auto End>
Cell rangeEnd(const Row& row) {
    return row.time && row.time->range ? measured((*row.time->range).*End) : Cell();
}

template <auto Member>
Cell value(const Row& row) {
    return row.values ? cellOf((*row.values).*Member) : Cell();
}

constexpr unsigned trained = Column::ofTraining | Column::addsUp;
constexpr unsigned indexed = Column::fromIndex;
constexpr unsigned adds = Column::addsUp;

constexpr auto layerColumns = std::to_array<Column>({
    {"path", "Layer", "The layer's dotted path, as in PyTorch", Unit::Text,
     [](const Row& row) { return Cell(row.path); }, indexed},
    {"type", "Type", "The layer's class, or the operator", Unit::Text,
     [](const Row& row) { return unlessEmpty(row.type); }, indexed},
    {"depth", "Depth", "How far down the tree it is; 0 for the whole model", Unit::Count,
     [](const Row& row) { return Cell(std::int64_t{row.depth}); }, indexed},
    {"input_shapes", "Input", "What its first call reads from outside", Unit::Text,
     [](const Row& row) { return unlessEmpty(row.inputs); }},
    {"output_shapes", "Output", "What its first call hands on", Unit::Text,
     [](const Row& row) { return unlessEmpty(row.outputs); }},
    {"calls", "Calls", "How often it is called in one pass", Unit::Count,
     [](const Row& row) { return cellOf(row.calls); }},
    {"params", "Params", "Elements of parameters, frozen ones too, shared ones once", Unit::Count, size<&Sizes::params>,
     indexed | adds},
    {"buffers", "Buffers", "Elements of buffers, such as running statistics", Unit::Count, size<&Sizes::buffers>,
     indexed | adds},
    {"macs", "MACs", "Multiply-accumulates of matrix products, convolutions, attention and recurrent cells",
     Unit::Count, cost<&Costs::macs>, adds},
    {"flops", "FLOPs", "2 × MACs, plus bias, element-wise, normalisation, pooling and resampling work", Unit::Count,
     cost<&Costs::flops>, adds},
    {"activations", "Activations", "Output elements of convolutions and linear layers", Unit::Count,
     traffic<&Costs::activations>, adds},
    {"weight_bytes", "Weights", "Bytes of parameters and buffers", Unit::Bytes, size<&Sizes::weightBytes>,
     indexed | adds},
    {"output_bytes", "Output memory", "Bytes that its operators put out; a view or an in-place result adds none",
     Unit::Bytes, traffic<&Costs::outputBytes>, adds},
    {"read_bytes", "Read", "Bytes that its operators read, weights included", Unit::Bytes, traffic<&Costs::readBytes>,
     adds},
    {"written_bytes", "Written", "Bytes that its operators write", Unit::Bytes, traffic<&Costs::writtenBytes>, adds},
    {"peak_bytes", "Peak memory", "The most tensor memory in use while it ran, all weights and inputs included",
     Unit::Bytes,
     [](const Row& row) { return row.costs && row.costs->peakBytes > 0 ? Cell(row.costs->peakBytes) : Cell(); }},
    {"time_ms", "Time", "The median times of its operators in one pass, added up", Unit::Milliseconds,
     [](const Row& row) { return row.time ? measured(row.time->milliseconds) : Cell(); }, adds},
    {"time_low_ms", "Low", "The low end of the range in which a measurement would probably lie", Unit::Milliseconds,
     rangeEnd<&Interval::low>, Column::ofForecast},
    {"time_high_ms", "High", "The high end of that range", Unit::Milliseconds, rangeEnd<&Interval::high>,
     Column::ofForecast},
    {"time_spread_ms", "Spread", "Interquartile range of its time", Unit::Milliseconds,
     [](const Row& row) { return row.time ? measured(row.time->spread) : Cell(); }},
    {"self_time_ms", "Self time", "Median time without its children", Unit::Milliseconds,
     [](const Row& row) { return measured(row.selfMilliseconds); }},
    {"time_percent", "Share", "Its time over that of the whole model", Unit::Percent,
     [](const Row& row) { return measured(row.timePercent); }},
    {"host_transfers", "To host", "Reads back to the host, such as .item() and .cpu(); on a GPU each one waits",
     Unit::Count, traffic<&Costs::hostTransfers>},
    {"host_transfer_bytes", "Bytes to host", "Bytes read back to the host", Unit::Bytes,
     traffic<&Costs::hostTransferBytes>},
    {"uncounted", "Uncounted", "Operators with no cost rule, whose arithmetic is left out", Unit::Text,
     cost<&Costs::uncounted>},
    {"backward_macs", "Back MACs", "Multiply-accumulates of its backward pass", Unit::Count,
     backwardCost<&BackwardCosts::macs>, trained},
    {"backward_flops", "Back FLOPs", "FLOPs of its backward pass", Unit::Count, backwardCost<&BackwardCosts::flops>,
     trained},
    {"backward_time_ms", "Back time", "Median time of its backward pass", Unit::Milliseconds,
     [](const Row&
            row) { return row.backward && row.backward->time ? measured(row.backward->time->milliseconds) : Cell(); },
     trained},
    {"saved_bytes", "Saved",
     "Bytes that it keeps for the backward pass; a tensor that several layers need counts for the first", Unit::Bytes,
     [](const Row& row) { return row.backward ? cellOf(row.backward->savedBytes) : Cell(); }, trained},
    {"kernels", "All kernels", "GPU kernels that it launched, forward and backward, in all steps together", Unit::Count,
     [](const Row& row) { return row.kernels ? Cell(row.kernels->count) : Cell(); }, Column::ofKernels | adds},
    {"kernel_ms", "All kernel time", "The summed time of its GPU kernels, forward and backward, in all steps together",
     Unit::Milliseconds, [](const Row& row) { return row.kernels ? measured(row.kernels->milliseconds) : Cell(); },
     Column::ofKernels | adds},
    {"bound", "Bound by", "What most of its time goes to: arithmetic, memory, or launching its kernels", Unit::Text,
     [](const Row& row) { return row.bound ? Cell(std::string(nameOf(*row.bound))) : Cell(); }, Column::ofRoof},
    {"intensity", "FLOPs a byte", "Its FLOPs over the bytes that it reads and writes", Unit::Number,
     [](const Row& row) { return row.peakPercent ? measured(intensityOf(row)) : Cell(); }, Column::ofRoof},
    {"peak_percent", "Of peak", "Its FLOPs a second, as a share of the card's peak by its datasheet", Unit::Percent,
     [](const Row& row) { return measured(row.peakPercent); }, Column::ofRoof},
    {"sparsity_percent", "Sparsity",
     "The share of its parameters that masks set to zero, or that sparse tensors leave out", Unit::Percent,
     [](const Row& row) {
         return row.sizes && row.sizes->params > 0
                    ? measured(100.0 * static_cast<double>(row.sizes->pruned) / static_cast<double>(row.sizes->params))
                    : Cell();
     },
     Column::ofPruning | indexed},
    {"error", "Error", "The L2 norm of its output's difference from the reference's, over the norm of that",
     Unit::Error, value<&LayerValues::error>, Column::ofValues},
    {"own_error", "Own error", "The error that it adds by itself, when its inputs are the reference's", Unit::Error,
     value<&LayerValues::ownError>, Column::ofValues},
    {"max_abs", "Largest", "The largest magnitude in the reference's output, apart from masks", Unit::Error,
     value<&LayerValues::largest>, Column::ofValues},
    {"range_percent", "Of range", "That magnitude, as a share of the most that the candidate's type holds",
     Unit::Percent, value<&LayerValues::rangePercent>, Column::ofValues},
    {"nonfinite", "NaN or inf", "The values in the candidate's output that are not finite", Unit::Count,
     value<&LayerValues::notFinite>, Column::ofValues},
});

} // namespace

std::span<const Column> columns() {
    return layerColumns;
}

const Column& column(std::string_view key) {
    for (const auto& candidate : layerColumns) {
        if (candidate.key == key)
            return candidate;
    }
    throw std::out_of_range(fmt::format("no column '{}'", key));
}

int columnIndex(std::string_view key) {
    return static_cast<int>(&column(key) - layerColumns.data());
}

const RowTree& rowsOf(const Run& run, Grouping grouping) {
    if (grouping == Grouping::Kernel)
        return run.kernels;
    return grouping == Grouping::Tree ? run.layers : grouping == Grouping::Layer ? run.flatLayers : run.operators;
}

std::string rowName(const Run& run, const Row& row, Grouping grouping) {
    if (!row.layer)
        return row.path.empty() ? row.type : row.path;
    if (row.path.empty())
        return grouping == Grouping::Tree ? run.subject() : "(top module)";
    return grouping == Grouping::Tree ? std::string(lastName(row.path)) : row.path;
}

} // namespace layerscope
