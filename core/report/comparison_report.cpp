#include "core/report/comparison_report.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/comparison_summary.h"
#include "core/report/csv.h"
#include "core/report/forecast_report.h"
#include "core/report/json_values.h"
#include "core/report/recorded_json.h"
#include "core/report/summary.h"
#include "core/report/text_table.h"

namespace layerscope {
namespace {

constexpr std::size_t leastGainingShown = 5;
constexpr auto comparedColumns = std::to_array<std::string_view>(
    {"time_ms", "time_spread_ms", "params", "macs", "flops", "output_bytes", "peak_bytes"});

Cell cellIn(const ComparedLayer& layer, std::size_t run, std::string_view key) {
    return layer.rows[run] ? column(key).cell(*layer.rows[run]) : Cell();
}

/// "_a" to "_z", and then numbers.
std::string suffixOf(std::size_t run) {
    return "_" + (run < 26 ? std::string(1, static_cast<char>('a' + run)) : std::to_string(run + 1));
}

/// What says where a run's figures come from.
std::vector<Cell> sourceCells(const Run& run, const std::string& label) {
    if (const auto& trace = run.trace)
        return {label, std::string(nameOf(Origin::Trace)), trace->device.id,
                trace->precision ? Cell(std::string(dtypeName(*trace->precision))) : Cell()};
    if (!run.execution)
        return {label, run.origin ? Cell(std::string(nameOf(*run.origin))) : Cell(), Cell(), Cell()};
    const Conditions& conditions = run.execution->conditions;
    return {label, std::string(nameOf(*run.origin)), conditions.device.id, dtypeText(run)};
}

std::string layerLines(const std::vector<ComparedLayer>& layers, const std::vector<std::string>& labels) {
    std::vector<TextLine> lines{{"Layer"}};
    for (std::size_t run = 0; run < labels.size(); ++run) {
        lines[0].push_back(labels[run]);
        if (run > 0)
            lines[0].emplace_back("Speed-up");
    }
    for (const auto& layer : layers) {
        TextLine& line = lines.emplace_back(TextLine{layerLabel(layer)});
        for (std::size_t run = 0; run < labels.size(); ++run) {
            line.push_back(displayText(cellIn(layer, run, "time_ms"), Unit::Milliseconds));
            if (run > 0)
                line.push_back(layerSpeedupText(layer, run));
        }
    }
    return alignedAfterNames(lines, 1);
}

void addSpeedup(Json& object, const Comparison& comparison, const ComparedLayer& layer, std::size_t run) {
    const auto speedup = comparison.speedup(layer, run);
    object["speedup"] = speedup ? Json(speedup->ratio) : Json();
    object["speedup_spread"] = speedup ? orNull(speedup->spread) : Json();
    if (speedup && speedup->range)
        object.update({{"speedup_low", speedup->range->low}, {"speedup_high", speedup->range->high}});
    object["within_noise"] = speedup && speedup->spread ? Json(speedup->withinNoise) : Json();
    if (const auto perSample = layer.isWholeModel() ? speedupPerSample(comparison, run) : std::nullopt)
        object["speedup_per_sample"] = *perSample;
    if (const std::string warning = speedupWarning(comparison, layer, run); !warning.empty())
        object["speedup_warning"] = warning;
}

/// The columns that go with a speed-up, and the times that the whole model's is made from. They end a line of the CSV.
std::vector<Cell> qualifyingKeys(std::size_t runs) {
    std::vector<Cell> keys;
    for (std::size_t run = 1; run < runs; ++run) {
        for (const char* key : {"speedup_low", "speedup_high", "speedup_per_sample", "speedup_warning"})
            keys.emplace_back(key + (run == 1 ? "" : suffixOf(run)));
    }
    for (std::size_t run = 0; run < runs; ++run)
        keys.emplace_back("latency_ms" + suffixOf(run));
    return keys;
}

std::vector<Cell> qualifyingCells(const Comparison& comparison, const ComparedLayer& layer) {
    std::vector<Cell> cells;
    for (std::size_t run = 1; run < comparison.runs.size(); ++run) {
        const auto range = comparison.speedup(layer, run).value_or(Speedup()).range;
        cells.insert(cells.end(), {range ? Cell(range->low) : Cell(), range ? Cell(range->high) : Cell(),
                                   layer.isWholeModel() ? cellOf(speedupPerSample(comparison, run)) : Cell(),
                                   speedupWarning(comparison, layer, run)});
    }
    for (const auto& run : comparison.runs) {
        const auto time = layer.isWholeModel() ? run->passTime() : std::nullopt;
        cells.push_back(time ? Cell(time->milliseconds) : Cell());
    }
    return cells;
}

Json comparedRunJson(const Comparison& comparison, std::size_t index, const std::string& label) {
    const Run& run = *comparison.runs[index];
    Json object{{"label", label}};
    addSource(object, run);
    if (run.execution)
        addExecution(object, run);
    if (run.trace)
        addTrace(object, run, *run.trace);
    object["peak_bytes"] = orNull(run.peakBytes());
    addSpeedup(object, comparison, comparison.layers.at(0), index);
    object["unmatched_layers"] = unmatchedLayers(comparison, index);
    // No reference into the object is held, since a new key may move its values.
    object["gain_least"] = Json::array();
    object["overtakings"] = Json::array();
    if (index == 0)
        return object;
    for (const auto& layer : gainingLeast(layersAtDepth(comparison, comparison.deepest()), index, leastGainingShown))
        object["gain_least"].push_back(layer.path);
    for (const auto& [batch, byBaseline] : overtakings(*comparison.runs[0], run))
        object["overtakings"].push_back({{"batch", batch}, {"by_baseline", byBaseline}});
    return object;
}

} // namespace

std::string comparisonText(const Comparison& comparison, int depth) {
    const auto labels = runLabels(comparison.runs);
    std::string text = alignedAfterNames(comparisonHeadlines(comparison), 2) + "\n";
    for (const auto& note : comparisonNotes(comparison))
        text += printable(note) + "\n";
    const auto layers = layersAtDepth(comparison, depth);
    if (!layers.empty())
        text += "\n" + layerLines(layers, labels);
    for (std::size_t run = 1; run < labels.size(); ++run) {
        std::vector<std::string> least;
        for (const auto& layer : gainingLeast(layers, run, leastGainingShown))
            least.push_back(layerLabel(layer) + " " + ratioText(layer.speedup(run)->ratio));
        if (!least.empty())
            text += "\n" + printable("Gaining least in " + labels[run] + ": " + join(least, ", ")) + "\n";
    }
    const auto swept = [](const auto& run) { return !run->sweep.empty(); };
    return std::any_of(comparison.runs.begin(), comparison.runs.end(), swept) ? text + "\n" + sweepText(comparison.runs)
                                                                              : text;
}

std::string comparisonCsv(const Comparison& comparison) {
    const auto labels = runLabels(comparison.runs);
    std::vector<Cell> cells{"path", "type", "depth"};
    for (std::size_t run = 1; run < labels.size(); ++run) {
        for (const char* key : {"speedup", "speedup_spread", "within_noise"})
            cells.emplace_back(key + (run == 1 ? "" : suffixOf(run)));
    }
    std::vector<Cell> sources;
    for (const auto key : comparedColumns) {
        for (std::size_t run = 0; run < labels.size(); ++run)
            cells.emplace_back(std::string(key) + suffixOf(run));
    }
    for (std::size_t run = 0; run < labels.size(); ++run) {
        for (const char* key : {"run", "origin", "device", "dtype"})
            cells.emplace_back(key + suffixOf(run));
        const auto source = sourceCells(*comparison.runs[run], labels[run]);
        sources.insert(sources.end(), source.begin(), source.end());
    }
    std::ranges::move(qualifyingKeys(labels.size()), std::back_inserter(cells));
    std::string csv = csvLine(cells);
    for (const auto& layer : comparison.layers) {
        cells = {layer.path, layer.type, std::int64_t{layer.depth}};
        for (std::size_t run = 1; run < labels.size(); ++run) {
            const auto speedup = comparison.speedup(layer, run);
            const bool judged = speedup && speedup->spread;
            cells.insert(cells.end(),
                         {speedup ? Cell(speedup->ratio) : Cell(), judged ? Cell(*speedup->spread) : Cell(),
                          judged ? Cell(speedup->withinNoise ? "true" : "false") : Cell()});
        }
        for (const auto key : comparedColumns) {
            for (std::size_t run = 0; run < labels.size(); ++run)
                cells.push_back(cellIn(layer, run, key));
        }
        cells.insert(cells.end(), sources.begin(), sources.end());
        std::ranges::move(qualifyingCells(comparison, layer), std::back_inserter(cells));
        csv += csvLine(cells);
    }
    return csv;
}

std::string comparisonJson(const Comparison& comparison) {
    const auto labels = runLabels(comparison.runs);
    Json report = Json::object();
    addSpeedup(report, comparison, comparison.layers.at(0), 1);
    report["notes"] = comparisonNotes(comparison);
    report["differences"] = Json::object();
    for (const auto& [what, values] : differences(comparison.runs))
        report["differences"][what] = values;
    for (std::size_t run = 0; run < labels.size(); ++run)
        report["runs"].push_back(comparedRunJson(comparison, run, labels[run]));
    for (const auto& layer : comparison.layers) {
        Json object{{"path", layer.path}, {"type", orNull(layer.type)}, {"depth", layer.depth}};
        addSpeedup(object, comparison, layer, 1);
        for (std::size_t run = 0; run < labels.size(); ++run) {
            const auto speedup = comparison.speedup(layer, run);
            object["speedups"].push_back(speedup ? Json(speedup->ratio) : Json());
            for (const auto key : comparedColumns)
                object[std::string(key)].push_back(cellJson(cellIn(layer, run, key)));
        }
        report["layers"].push_back(std::move(object));
    }
    return reportText(report);
}

std::string sweepText(const Runs& runs) {
    const auto labels = runLabels(runs);
    std::vector<TextLine> lines{{"Run", "Batch", "Latency", "Samples/s", "Peak memory"}};
    for (std::size_t run = 0; run < runs.size(); ++run) {
        for (const auto& [batch, latency, peakBytes] : batchPoints(*runs[run])) {
            lines.push_back({labels[run], std::to_string(batch),
                             durationText(Duration{latency.milliseconds, {}, latency.range}),
                             rateText(samplesPerSecond(batch, latency)), bytesText(peakBytes)});
        }
    }
    std::string text = alignedAfterNames(lines, 1);
    for (const auto& note : sweepNotes(runs))
        text += printable(note) + "\n";
    return text;
}

std::string sweepCsv(const Runs& runs) {
    const auto labels = runLabels(runs);
    std::string csv = csvLine({"run", "origin", "device", "dtype", "batch", "latency_ms", "latency_spread_ms",
                               "samples_per_second", "peak_bytes", "latency_low_ms", "latency_high_ms"});
    for (std::size_t run = 0; run < runs.size(); ++run) {
        for (const auto& [batch, latency, peakBytes] : batchPoints(*runs[run])) {
            auto cells = sourceCells(*runs[run], labels[run]);
            cells.insert(cells.end(),
                         {batch, latency.milliseconds, cellOf(latency.spread), samplesPerSecond(batch, latency),
                          peakBytes, latency.range ? Cell(latency.range->low) : Cell(),
                          latency.range ? Cell(latency.range->high) : Cell()});
            csv += csvLine(cells);
        }
    }
    return csv;
}

std::string historiesCsv(const Runs& runs) {
    const auto labels = runLabels(runs);
    std::string csv = csvLine({"run", "origin", "device", "dtype", "series", "measures", "x_unit", "x", "bytes"});
    for (std::size_t run = 0; run < runs.size(); ++run) {
        for (const MemoryLevel& level : forecastLevels(*runs[run])) { // a forecast's levels hold at every x
            auto cells = sourceCells(*runs[run], labels[run]);
            cells.insert(cells.end(),
                         {std::string(level.name), std::string(nameOf(level.measures)), Cell(), Cell(), level.bytes});
            csv += csvLine(cells);
        }
        for (const auto& series : runs[run]->history.value_or(MemoryHistory()).series) {
            for (const auto& [x, bytes] : series.points) {
                auto cells = sourceCells(*runs[run], labels[run]);
                cells.insert(cells.end(), {series.name, std::string(nameOf(series.measures)),
                                           std::string(nameOf(series.xUnit)), x, bytes});
                csv += csvLine(cells);
            }
        }
    }
    return csv;
}

} // namespace layerscope
