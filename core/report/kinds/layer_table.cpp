#include "core/report/kinds/layer_table.h"

#include "core/base/text.h"
#include "core/base/units.h"

#include <algorithm>
#include <array>
#include <functional>
#include <iterator>
#include <limits>

namespace layerscope {
namespace {

/// In the order of ColumnSet.
constexpr auto usualKeys = std::to_array<std::string_view>({
    "path type output_shapes params macs flops output_bytes time_ms time_percent bound peak_percent sparsity_percent "
    "error own_error",
    "path type params flops time_ms backward_flops backward_time_ms saved_bytes bound sparsity_percent",
    "path type params flops time_ms time_low_ms time_high_ms backward_time_ms bound sparsity_percent",
    "path type calls flops time_ms time_percent backward_time_ms kernels peak_percent",
    "path type error own_error max_abs range_percent nonfinite",
});

bool hasSectionFor(const Run& run, const Column& candidate) {
    if (candidate.has(Column::ofValues))
        return run.values.has_value();
    if (candidate.has(Column::ofPruning))
        return !run.layers.empty() && run.layers[topRow].sizes.value_or(Sizes()).pruned > 0;
    if (candidate.has(Column::ofRoof | Column::ofForecast))
        return run.roof && (run.forecast || candidate.has(Column::ofRoof));
    if (candidate.has(Column::ofKernels))
        return run.hasKernelTimes();
    return !candidate.has(Column::ofTraining) || run.hasBackward();
}

bool isTimeOfPass(const Column& source) {
    return isOneOf(source.key, "time_ms self_time_ms backward_time_ms");
}

std::vector<const Column*> columnsForPeople(const Run& run, Grouping grouping) {
    const auto known = columnsOf(run);
    const bool areFew = std::ranges::all_of(known, [](const Column* each) { return each->has(Column::fromIndex); });
    const ColumnSet usual = kindOf(run)->usualColumns();
    const std::string_view unwanted = grouping == Grouping::Kernel     ? "depth type calls flops"
                                      : grouping == Grouping::Operator ? "depth type output_shapes params"
                                                                       : "depth";
    std::vector<const Column*> shown;
    std::ranges::copy_if(known, std::back_inserter(shown), [&](const Column* each) {
        return !isOneOf(each->key, unwanted) &&
               (areFew || isUsual(*each, usual) || (grouping == Grouping::Operator && each->key == "calls"));
    });
    return shown;
}

/// A page can be searched, so it has whole paths. A kernel's name can have thousands of characters.
std::string reportedName(const Run& run, const Row& row, Grouping grouping, Detail detail) {
    constexpr std::size_t longestKernelName = 90;
    if (grouping == Grouping::Kernel && row.path.size() > longestKernelName)
        return row.path.substr(0, longestKernelName - 1) + "\u2026";
    return detail == Detail::Summary || row.path.empty() ? rowName(run, row, grouping) : row.path;
}

std::string outputsText(const std::vector<TensorSpec>& outputs) {
    if (outputs.size() > 2)
        return shapesText({outputs[0]}) + " +" + std::to_string(outputs.size() - 1);
    return outputs.empty() ? std::string(unknownText) : shapesText(outputs);
}

} // namespace

std::vector<const Column*> columnsOf(const Run& run) {
    const auto kind = kindOf(run);
    std::vector<const Column*> known;
    for (const Column& candidate : columns()) {
        if (hasSectionFor(run, candidate) && !kind->lacks(candidate))
            known.push_back(&candidate);
    }
    return known;
}

bool isUsual(const Column& candidate, ColumnSet set) {
    return isOneOf(candidate.key, usualKeys.at(static_cast<std::size_t>(set)));
}

std::string columnTitle(const Run& run, const Column& source) {
    if (source.key == "time_percent" && sharesBothPasses(run))
        return "Share, both passes";
    return isTimeOfPass(source) ? kindOf(run)->timeTitle(source) : std::string(source.title);
}

std::string columnMeaning(const Run& run, const Column& source) {
    if (source.key == "time_percent" && sharesBothPasses(run))
        return "Its time and its back time together, over those of the whole";
    return isTimeOfPass(source) ? kindOf(run)->timeMeaning(source) : std::string(source.meaning);
}

bool sharesBothPasses(const Run& run) {
    return run.hasBackward() && kindOf(run)->summedOver();
}

Table layerTable(const Run& run, Grouping grouping, const std::vector<const Column*>& chosen) {
    const RowTree& rows = rowsOf(run, grouping);
    Table table{rows.size()};
    for (const Column* each : chosen) {
        table.columns.push_back({std::string(each->key), columnTitle(run, *each), each->unit,
                                 [&rows, each](std::size_t row) { return each->cell(rows[row]); }});
        if (each->key == "path") {
            table.columns.back().title = grouping >= Grouping::Operator ? "Operator" : each->title;
            table.columns.back().shown = [&run, &rows, grouping](std::size_t row) {
                return rowName(run, rows[row], grouping);
            };
        }
    }
    table.depth = [&rows](std::size_t row) { return rows[row].depth; };
    return table;
}

Section layerSection(const Run& run, Grouping grouping, std::optional<int> depth, Detail detail) {
    const RowTree& rows = rowsOf(run, grouping);
    Table table = layerTable(run, grouping, columnsForPeople(run, grouping));
    for (TableColumn& each : table.columns) {
        if (each.key == "path")
            each.shown = [&run, &rows, grouping, detail](std::size_t row) {
                return reportedName(run, rows[row], grouping, detail);
            };
        else if (each.key == "output_shapes")
            each.shown = [&rows](std::size_t row) { return outputsText(rows[row].outputs); };
    }
    if (grouping == Grouping::Layer)
        table.depth = nullptr;

    const int deepest = depth.value_or(grouping == Grouping::Operator ? 0 : std::numeric_limits<int>::max());
    std::vector<std::size_t> shown;
    for (std::size_t row = 0; row < rows.size(); ++row) {
        if (rows[row].depth <= deepest)
            shown.push_back(row);
    }
    if (grouping == Grouping::Operator && deepest == 0 && detail != Detail::Summary) // without times they stay by FLOPs
        std::ranges::stable_sort(shown, std::greater(), [&](std::size_t row) { return rows[row].timePercent; });
    return {.heading = grouping == Grouping::Kernel     ? "Kernels"
                       : grouping == Grouping::Operator ? "Operators"
                                                        : "Layers",
            .table = withRows(std::move(table), std::move(shown))};
}

} // namespace layerscope
