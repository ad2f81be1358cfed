#include "core/report/columns.h"

#include "core/analysis/timing/roofline.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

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

constexpr unsigned shownInProfile = Column::shownByDefault;
constexpr unsigned foreseen = Column::shownInForecast;
constexpr unsigned shown = shownInProfile | Column::shownInTraining | foreseen;
constexpr unsigned trained = Column::ofTraining | Column::addsUp;
constexpr unsigned indexed = Column::fromIndex;
constexpr unsigned adds = Column::addsUp;
constexpr unsigned traced = Column::inTraces;
constexpr unsigned shownTraced = Column::inTraces | Column::shownInTraces;

constexpr auto table = std::to_array<Column>({
    {"path", "Layer", "The layer's dotted path, as in PyTorch", Unit::Text,
     [](const Row& row) { return Cell(row.path); }, shown | indexed | shownTraced},
    {"type", "Type", "The layer's class, or the operator", Unit::Text,
     [](const Row& row) { return unlessEmpty(row.type); }, shown | indexed | shownTraced},
    {"depth", "Depth", "How far down the tree it is; 0 for the whole model", Unit::Count,
     [](const Row& row) { return Cell(std::int64_t{row.depth}); }, indexed | traced},
    {"input_shapes", "Input", "What its first call reads from outside", Unit::Text,
     [](const Row& row) { return unlessEmpty(row.inputs); }, traced},
    {"output_shapes", "Output", "What its first call hands on", Unit::Text,
     [](const Row& row) { return unlessEmpty(row.outputs); }, shownInProfile | traced},
    {"calls", "Calls", "How often it is called in one pass", Unit::Count,
     [](const Row& row) { return cellOf(row.calls); }, shownTraced},
    {"params", "Params", "Elements of parameters, frozen ones too, shared ones once", Unit::Count, size<&Sizes::params>,
     shown | indexed | adds},
    {"buffers", "Buffers", "Elements of buffers, such as running statistics", Unit::Count, size<&Sizes::buffers>,
     indexed | adds},
    {"macs", "MACs", "Multiply-accumulates of matrix products, convolutions, attention and recurrent cells",
     Unit::Count, cost<&Costs::macs>, shownInProfile | adds | traced},
    {"flops", "FLOPs", "2 × MACs, plus bias, element-wise, normalisation, pooling and resampling work", Unit::Count,
     cost<&Costs::flops>, shown | adds | shownTraced},
    {"activations", "Activations", "Output elements of convolutions and linear layers", Unit::Count,
     traffic<&Costs::activations>, adds},
    {"weight_bytes", "Weights", "Bytes of parameters and buffers", Unit::Bytes, size<&Sizes::weightBytes>,
     indexed | adds},
    {"output_bytes", "Output memory", "Bytes that its operators put out; a view or an in-place result adds none",
     Unit::Bytes, traffic<&Costs::outputBytes>, shownInProfile | adds},
    {"read_bytes", "Read", "Bytes that its operators read, weights included", Unit::Bytes, traffic<&Costs::readBytes>,
     adds},
    {"written_bytes", "Written", "Bytes that its operators write", Unit::Bytes, traffic<&Costs::writtenBytes>, adds},
    {"peak_bytes", "Peak memory", "The most tensor memory in use while it ran, all weights and inputs included",
     Unit::Bytes,
     [](const Row& row) { return row.costs && row.costs->peakBytes > 0 ? Cell(row.costs->peakBytes) : Cell(); },
     traced},
    {"time_ms", "Time", "The median times of its operators in one pass, added up", Unit::Milliseconds,
     [](const Row& row) { return row.time ? measured(row.time->milliseconds) : Cell(); }, shown | adds | shownTraced},
    {"time_low_ms", "Low", "The low end of the range in which a measurement would probably lie", Unit::Milliseconds,
     rangeEnd<&Interval::low>, Column::ofForecast | foreseen},
    {"time_high_ms", "High", "The high end of that range", Unit::Milliseconds, rangeEnd<&Interval::high>,
     Column::ofForecast | foreseen},
    {"time_spread_ms", "Spread", "Interquartile range of its time", Unit::Milliseconds,
     [](const Row& row) { return row.time ? measured(row.time->spread) : Cell(); }},
    {"self_time_ms", "Self time", "Median time without its children", Unit::Milliseconds,
     [](const Row& row) { return measured(row.selfMilliseconds); }, traced},
    {"time_percent", "Share", "Its time over that of the whole model", Unit::Percent,
     [](const Row& row) { return measured(row.timePercent); }, shownInProfile | shownTraced},
    {"host_transfers", "To host", "Reads back to the host, such as .item() and .cpu(); on a GPU each one waits",
     Unit::Count, traffic<&Costs::hostTransfers>},
    {"host_transfer_bytes", "Bytes to host", "Bytes read back to the host", Unit::Bytes,
     traffic<&Costs::hostTransferBytes>},
    {"uncounted", "Uncounted", "Operators with no cost rule, whose arithmetic is left out", Unit::Text,
     cost<&Costs::uncounted>, traced},
    {"backward_macs", "Back MACs", "Multiply-accumulates of its backward pass", Unit::Count,
     backwardCost<&BackwardCosts::macs>, trained | traced},
    {"backward_flops", "Back FLOPs", "FLOPs of its backward pass", Unit::Count, backwardCost<&BackwardCosts::flops>,
     trained | Column::shownInTraining | traced},
    {"backward_time_ms", "Back time", "Median time of its backward pass", Unit::Milliseconds,
     [](const Row&
            row) { return row.backward && row.backward->time ? measured(row.backward->time->milliseconds) : Cell(); },
     trained | Column::shownInTraining | shownTraced | foreseen},
    {"saved_bytes", "Saved",
     "Bytes that it keeps for the backward pass; a tensor that several layers need counts for the first", Unit::Bytes,
     [](const Row& row) { return row.backward ? cellOf(row.backward->savedBytes) : Cell(); },
     trained | Column::shownInTraining},
    {"kernels", "All kernels", "GPU kernels that it launched, forward and backward, in all steps together", Unit::Count,
     [](const Row& row) { return row.kernels ? Cell(row.kernels->count) : Cell(); },
     Column::ofKernels | shownTraced | adds},
    {"kernel_ms", "All kernel time", "The summed time of its GPU kernels, forward and backward, in all steps together",
     Unit::Milliseconds, [](const Row& row) { return row.kernels ? measured(row.kernels->milliseconds) : Cell(); },
     Column::ofKernels | traced | adds},
    {"bound", "Bound by", "What most of its time goes to: arithmetic, memory, or launching its kernels", Unit::Text,
     [](const Row& row) { return row.bound ? Cell(std::string(nameOf(*row.bound))) : Cell(); }, Column::ofRoof | shown},
    {"intensity", "FLOPs a byte", "Its FLOPs over the bytes that it reads and writes", Unit::Number,
     [](const Row& row) { return row.peakPercent ? measured(intensityOf(row)) : Cell(); }, Column::ofRoof},
    {"peak_percent", "Of peak", "Its FLOPs a second, as a share of the card's peak by its datasheet", Unit::Percent,
     [](const Row& row) { return measured(row.peakPercent); }, Column::ofRoof | shownInProfile | shownTraced},
    {"sparsity_percent", "Sparsity",
     "The share of its parameters that masks set to zero, or that sparse tensors leave out", Unit::Percent,
     [](const Row& row) {
         return row.sizes && row.sizes->params > 0
                    ? measured(100.0 * static_cast<double>(row.sizes->pruned) / static_cast<double>(row.sizes->params))
                    : Cell();
     },
     Column::ofPruning | indexed | shown},
});

bool isKnownIn(const Run& run, const Column& candidate) {
    if (candidate.has(Column::ofPruning))
        return !run.layers.empty() && run.layers[topRow].sizes.value_or(Sizes()).pruned > 0;
    if (candidate.has(Column::ofRoof | Column::ofForecast))
        return run.roof && (run.forecast || candidate.has(Column::ofRoof)) &&
               (!run.trace || candidate.has(Column::inTraces));
    if (candidate.has(Column::ofKernels))
        return run.hasKernelTimes();
    if (run.trace)
        return candidate.has(Column::inTraces) && (run.hasBackward() || !candidate.has(Column::ofTraining));
    return candidate.has(Column::ofTraining) ? run.training() != nullptr
                                             : run.execution || candidate.has(Column::fromIndex);
}

bool isTimeOfPass(const Column& source) {
    return isOneOf(source.key, "time_ms self_time_ms backward_time_ms");
}

std::string specsText(const std::vector<TensorSpec>& specs) {
    std::vector<std::string> parts;
    parts.reserve(specs.size());
    for (const auto& spec : specs)
        parts.push_back(fmt::format("{}:{}", shapeText(spec.shape), dtypeName(spec.dtype)));
    return join(parts, " ");
}

} // namespace

std::string Column::titleFor(const Run& run) const {
    if (run.forecast && run.roof && isTimeOfPass(*this))
        return std::string(title) + " (forecast)";
    if (key == "time_percent" && sharesBothPasses(run))
        return "Share, both passes";
    if (!run.trace || !isTimeOfPass(*this))
        return std::string(title);
    return (run.hasKernelTimes() ? "GPU " : "CPU ") + lowercase(title);
}

std::string Column::meaningFor(const Run& run) const {
    if (run.forecast && isTimeOfPass(*this))
        return "A forecast of how much it adds to the time on this card. It is no measurement";
    if (key == "time_percent" && sharesBothPasses(run))
        return "Its time and its back time together, over those of the whole";
    if ((!run.trace && !run.range) || !isTimeOfPass(*this))
        return std::string(meaning);
    const std::string_view part = key == "backward_time_ms" ? " in the backward pass"
                                  : key == "self_time_ms"   ? ", without its children"
                                  : run.hasBackward()       ? ", apart from the backward pass"
                                                            : "";
    return fmt::format("The summed time of its {}{}, in {}", run.hasKernelTimes() ? "GPU kernels" : "operators", part,
                       run.range ? "the chosen range" : run.trace.value_or(TraceSummary()).pass);
}

bool sharesBothPasses(const Run& run) {
    return (run.trace || run.range) && run.hasBackward();
}

std::span<const Column> columns() {
    return table;
}

const Column& column(std::string_view key) {
    for (const auto& candidate : table) {
        if (candidate.key == key)
            return candidate;
    }
    throw std::out_of_range(fmt::format("no column '{}'", key));
}

int columnIndex(std::string_view key) {
    return static_cast<int>(&column(key) - table.data());
}

std::vector<const Column*> columnsOf(const Run& run) {
    std::vector<const Column*> known;
    for (const auto& candidate : table) {
        if (isKnownIn(run, candidate))
            known.push_back(&candidate);
    }
    return known;
}

std::optional<double> numberIn(const Cell& cell) {
    if (const auto* whole = std::get_if<std::int64_t>(&cell))
        return static_cast<double>(*whole);
    if (const auto* real = std::get_if<double>(&cell))
        return *real;
    return std::nullopt;
}

std::string quantityText(double value, Unit unit) {
    switch (unit) {
    case Unit::Bytes:
        return bytesText(value);
    case Unit::Milliseconds:
        return timeText(value);
    case Unit::Rate:
        return rateText(value);
    case Unit::Ratio:
        return ratioText(value);
    case Unit::Percent:
        return percentText(value);
    case Unit::Seconds:
        return value < 60 ? timeText(1000 * value) : longTimeText(value);
    case Unit::Number:
        return std::abs(value) < 1000 && value != std::floor(value) ? fmt::format("{:#.4g}", value)
                                                                    : fmt::format("{:.0f}", value);
    default:
        return countText(value);
    }
}

std::string displayText(const Cell& cell, Unit unit) {
    if (const auto number = numberIn(cell))
        return quantityText(*number, unit);
    if (const auto* specs = std::get_if<std::vector<TensorSpec>>(&cell))
        return shapesText(*specs);
    return std::holds_alternative<std::monostate>(cell) ? std::string(unknownText) : rawText(cell);
}

std::string exactText(const Cell& cell, Unit unit) {
    if (const auto* whole = std::get_if<std::int64_t>(&cell))
        return groupedText(*whole) + (unit == Unit::Bytes ? " bytes" : "");
    if (std::holds_alternative<double>(cell))
        return rawText(cell) + (unit == Unit::Percent        ? "%"
                                : unit == Unit::Milliseconds ? " ms"
                                : unit == Unit::Seconds      ? " s"
                                                             : "");
    return rawText(cell);
}

std::string rawText(const Cell& cell) {
    if (const auto* whole = std::get_if<std::int64_t>(&cell))
        return std::to_string(*whole);
    if (const auto* real = std::get_if<double>(&cell))
        return *real != 0 && std::abs(*real) < 1e-4 ? fmt::format("{:g}", *real) : fmt::format("{:.6f}", *real);
    if (const auto* specs = std::get_if<std::vector<TensorSpec>>(&cell))
        return specsText(*specs);
    if (const auto* names = std::get_if<std::set<std::string>>(&cell))
        return join({names->begin(), names->end()}, " ");
    const auto* text = std::get_if<std::string>(&cell);
    return text ? *text : "";
}

const RowTree& tableOf(const Run& run, Grouping grouping) {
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
