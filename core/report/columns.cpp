#include "core/report/columns.h"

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
    return row.costs ? Cell((*row.costs).*Member) : Cell();
}

constexpr unsigned shownInProfile = Column::shownByDefault;
constexpr unsigned shown = shownInProfile | Column::shownInTraining;
constexpr unsigned trained = Column::ofTraining | Column::addsUp;
constexpr unsigned indexed = Column::fromIndex;
constexpr unsigned adds = Column::addsUp;

constexpr auto table = std::to_array<Column>({
    {"path", "Layer", "The layer's dotted path, as in PyTorch", Unit::Text,
     [](const Row& row) { return Cell(row.path); }, shown | indexed},
    {"type", "Type", "The layer's class, or the operator", Unit::Text,
     [](const Row& row) { return unlessEmpty(row.type); }, shown | indexed},
    {"depth", "Depth", "How far down the tree it is; 0 for the whole model", Unit::Count,
     [](const Row& row) { return Cell(std::int64_t{row.depth}); }, indexed},
    {"input_shapes", "Input", "What its first call reads from outside", Unit::Text,
     [](const Row& row) { return unlessEmpty(row.inputs); }},
    {"output_shapes", "Output", "What its first call hands on", Unit::Text,
     [](const Row& row) { return unlessEmpty(row.outputs); }, shownInProfile},
    {"calls", "Calls", "How often it is called in one pass", Unit::Count,
     [](const Row& row) { return cellOf(row.calls); }},
    {"params", "Params", "Elements of parameters, frozen ones too, shared ones once", Unit::Count, size<&Sizes::params>,
     shown | indexed | adds},
    {"buffers", "Buffers", "Elements of buffers, such as running statistics", Unit::Count, size<&Sizes::buffers>,
     indexed | adds},
    {"macs", "MACs", "Multiply-accumulates of matrix products, convolutions, attention and recurrent cells",
     Unit::Count, cost<&Costs::macs>, shownInProfile | adds},
    {"flops", "FLOPs", "2 × MACs, plus bias, element-wise, normalisation, pooling and resampling work", Unit::Count,
     cost<&Costs::flops>, shown | adds},
    {"activations", "Activations", "Output elements of convolutions and linear layers", Unit::Count,
     cost<&Costs::activations>, adds},
    {"weight_bytes", "Weights", "Bytes of parameters and buffers", Unit::Bytes, size<&Sizes::weightBytes>,
     indexed | adds},
    {"output_bytes", "Output memory", "Bytes that its operators put out; a view or an in-place result adds none",
     Unit::Bytes, cost<&Costs::outputBytes>, shownInProfile | adds},
    {"read_bytes", "Read", "Bytes that its operators read, weights included", Unit::Bytes, cost<&Costs::readBytes>,
     adds},
    {"written_bytes", "Written", "Bytes that its operators write", Unit::Bytes, cost<&Costs::writtenBytes>, adds},
    {"peak_bytes", "Peak memory", "The most tensor memory in use while it ran, all weights and inputs included",
     Unit::Bytes,
     [](const Row& row) { return row.costs && row.costs->peakBytes > 0 ? Cell(row.costs->peakBytes) : Cell(); }},
    {"time_ms", "Time", "Median time in one pass", Unit::Milliseconds,
     [](const Row& row) { return row.time ? measured(row.time->milliseconds) : Cell(); }, shown | adds},
    {"time_spread_ms", "Spread", "Interquartile range of its time", Unit::Milliseconds,
     [](const Row& row) { return row.time ? measured(row.time->spread) : Cell(); }},
    {"self_time_ms", "Self time", "Median time without its children", Unit::Milliseconds,
     [](const Row& row) { return measured(row.selfMilliseconds); }},
    {"time_percent", "Share", "Its share of the whole model's time", Unit::Percent,
     [](const Row& row) { return measured(row.timePercent); }, shownInProfile},
    {"host_transfers", "To host", "Reads back to the host, such as .item() and .cpu(); on a GPU each one waits",
     Unit::Count, cost<&Costs::hostTransfers>},
    {"host_transfer_bytes", "Bytes to host", "Bytes read back to the host", Unit::Bytes,
     cost<&Costs::hostTransferBytes>},
    {"uncounted", "Uncounted", "Operators with no cost rule, whose arithmetic is left out", Unit::Text,
     cost<&Costs::uncounted>},
    {"backward_macs", "Back MACs", "Multiply-accumulates of its backward pass", Unit::Count,
     [](const Row& row) { return row.backward ? Cell(row.backward->macs) : Cell(); }, trained},
    {"backward_flops", "Back FLOPs", "FLOPs of its backward pass", Unit::Count,
     [](const Row& row) { return row.backward ? Cell(row.backward->flops) : Cell(); },
     trained | Column::shownInTraining},
    {"backward_time_ms", "Back time", "Median time of its backward pass", Unit::Milliseconds,
     [](const Row&
            row) { return row.backward && row.backward->time ? measured(row.backward->time->milliseconds) : Cell(); },
     trained | Column::shownInTraining},
    {"saved_bytes", "Saved",
     "Bytes that it keeps for the backward pass; a tensor that several layers need counts for the first", Unit::Bytes,
     [](const Row& row) { return row.backward ? cellOf(row.backward->savedBytes) : Cell(); },
     trained | Column::shownInTraining},
});

std::string specsText(const std::vector<TensorSpec>& specs) {
    std::vector<std::string> parts;
    parts.reserve(specs.size());
    for (const auto& spec : specs)
        parts.push_back(fmt::format("{}:{}", shapeText(spec.shape), dtypeName(spec.dtype)));
    return join(parts, " ");
}

} // namespace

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
        if (candidate.has(Column::ofTraining) ? run.training() != nullptr
                                              : run.execution || candidate.has(Column::fromIndex))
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

const Table& tableOf(const Run& run, Grouping grouping) {
    return grouping == Grouping::Tree ? run.layers : grouping == Grouping::Layer ? run.flatLayers : run.operators;
}

std::string rowName(const Run& run, const Row& row, Grouping grouping) {
    if (!row.layer)
        return row.type;
    if (row.path.empty())
        return grouping == Grouping::Tree ? fileName(run.file) : "(top module)";
    return grouping == Grouping::Tree ? std::string(lastName(row.path)) : row.path;
}

} // namespace layerscope
