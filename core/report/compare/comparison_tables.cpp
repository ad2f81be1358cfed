#include "core/report/compare/comparison_tables.h"

#include "core/analysis/compare/speedup.h"
#include "core/report/compare/comparison_summary.h"
#include "core/report/compare/model_changes.h"
#include "core/report/kinds/kind.h"
#include "core/report/sections/forecast.h"

#include <functional>

namespace layerscope {
namespace {

/// "_a" to "_z", and then numbers.
std::string suffixOf(std::size_t run) {
    return "_" + (run < 26 ? std::string(1, static_cast<char>('a' + run)) : std::to_string(run + 1));
}

/// The label, origin, device and dtype of a run, with their keys.
using RunSource = std::vector<std::pair<std::string, Cell>>;

std::vector<RunSource> sourcesOf(const Runs& runs) {
    std::vector<RunSource> sources;
    for (const std::string& label : runLabels(runs)) {
        const RunSource own = kindOf(*runs[sources.size()])->source();
        sources.push_back({{"run", label}, own[0], own[1], own[2]});
    }
    return sources;
}

/// A table of items that each belong to one run, which starts with the source of that run.
template <typename Item>
ListTable<Item> tableOfRuns(const Runs& runs, std::vector<Item> items) {
    const auto sources = sourcesOf(runs);
    ListTable table(std::move(items));
    for (std::size_t place = 0; place < sources.at(0).size(); ++place)
        table.add(sources[0][place].first, place == 0 ? "Run" : "", Unit::Text,
                  [=](const Item& it) { return sources[it.run][place].second; });
    return table;
}

} // namespace

Cell cellIn(const ComparedLayer& layer, const Column& cost, std::size_t run) {
    return layer.rows[run] ? cost.cell(*layer.rows[run]) : Cell();
}

Table comparisonTable(const Comparison& comparison) {
    const std::size_t runs = comparison.runs.size();
    Table table{comparison.layers.size()};
    const auto add = [&](std::string key, const std::function<Cell(const ComparedLayer&)>& cell) {
        table.columns.push_back({.key = std::move(key), .cell = [&comparison, cell](std::size_t row) {
                                     return cell(comparison.layers[row]);
                                 }});
    };
    // The second run's speed-up has no letter.
    const auto speedupKey = [](const char* key, std::size_t run) { return key + (run == 1 ? "" : suffixOf(run)); };
    const auto addSpeedup = [&](const char* key, std::size_t run, Cell (*figure)(const Speedup&)) {
        add(speedupKey(key, run), [&comparison, run, figure](auto& layer) {
            const auto speedup = comparison.speedup(layer, run);
            return speedup ? figure(*speedup) : Cell();
        });
    };

    add("path", &ComparedLayer::path);
    add("type", &ComparedLayer::type);
    add("depth", &ComparedLayer::depth);
    for (std::size_t run = 1; run < runs; ++run) {
        addSpeedup("speedup", run, [](const Speedup& it) { return Cell(it.ratio); });
        addSpeedup("speedup_spread", run, [](const Speedup& it) { return cellOf(it.spread); });
        addSpeedup("within_noise", run, [](const Speedup& it) { return it.spread ? Cell(it.withinNoise) : Cell(); });
    }
    for (const std::string_view key : comparedKeys) {
        for (std::size_t run = 0; run < runs; ++run)
            add(std::string(key) + suffixOf(run),
                [cost = &column(key), run](auto& layer) { return cellIn(layer, *cost, run); });
    }
    const auto sources = sourcesOf(comparison.runs);
    for (std::size_t run = 0; run < runs; ++run) {
        for (const auto& [key, cell] : sources[run])
            table.addConstant(key + suffixOf(run), cell);
    }
    for (std::size_t run = 1; run < runs; ++run) {
        addSpeedup("speedup_low", run, [](const Speedup& it) { return it.range ? Cell(it.range->low) : Cell(); });
        addSpeedup("speedup_high", run, [](const Speedup& it) { return it.range ? Cell(it.range->high) : Cell(); });
        add(speedupKey("speedup_per_sample", run), [whole = cellOf(speedupPerSample(comparison, run))](auto& layer) {
            return layer.isWholeModel() ? whole : Cell();
        });
        add(speedupKey("speedup_warning", run),
            [&comparison, run](auto& layer) { return speedupWarning(comparison, layer, run); });
    }
    for (std::size_t run = 0; run < runs; ++run)
        add("latency_ms" + suffixOf(run), [time = comparison.runs[run]->passTime()](auto& layer) {
            return time && layer.isWholeModel() ? Cell(time->milliseconds) : Cell();
        });
    return table;
}

Table differenceTable(std::shared_ptr<const std::vector<ComparedLayer>> layers, const std::vector<std::string>& labels,
                      const Column& cost, bool withChanges) {
    ListTable table(std::move(layers));
    table.add("", "Layer", Unit::Text, layerLabel);
    for (std::size_t run = 0; run < labels.size(); ++run) {
        table.add("", labels[run], cost.unit,
                  [&cost, run](auto& layer) { return layer.rows[run] ? cellIn(layer, cost, run) : "absent"; });
        if (run > 0 && withChanges)
            table.add("", "Change", cost.unit, [&cost, run](auto& layer) {
                const auto change = changeIn(layer, cost, run);
                const double before = figureIn(layer, cost, 0).value_or(0);
                const std::string share = !layer.rows[0]     ? "new"
                                          : !layer.rows[run] ? "gone"
                                                             : percentChangeText(before, before + change.value_or(0));
                return changeText(change, cost.unit) + (change.value_or(0) == 0 ? "" : " (" + share + ")");
            });
        if (run > 0)
            table.add("", speedupTitle, Unit::Ratio, [run](auto& layer) { return layerSpeedupText(layer, run); });
    }
    return table;
}

Section sweepSection(const Runs& runs) {
    struct Point : SweepPoint {
        std::size_t run;
    };
    std::vector<Point> points;
    for (std::size_t run = 0; run < runs.size(); ++run) {
        for (const SweepPoint& point : batchPoints(*runs[run]))
            points.push_back({point, run});
    }
    auto table = tableOfRuns(runs, std::move(points));
    table.add("batch", "Batch", Unit::Number, &Point::batch);
    table.add(
        "latency_ms", "Latency", Unit::Milliseconds, [](auto& it) { return it.latency.milliseconds; },
        [](auto& it) {
            return durationText(Duration{it.latency.milliseconds, {}, it.latency.range});
        });
    table.add("latency_spread_ms", [](auto& it) { return cellOf(it.latency.spread); });
    table.add("samples_per_second", "Samples/s", Unit::Rate,
              [](auto& it) { return samplesPerSecond(it.batch, it.latency); });
    table.add("peak_bytes", "Peak memory", Unit::Bytes, &Point::peakBytes);
    table.add("latency_low_ms", [](auto& it) { return it.latency.range ? Cell(it.latency.range->low) : Cell(); });
    table.add("latency_high_ms", [](auto& it) { return it.latency.range ? Cell(it.latency.range->high) : Cell(); });
    return {.heading = "Batch sizes", .table = std::move(table), .notes = sweepNotes(runs)};
}

Table historiesTable(const Runs& runs) {
    struct Point {
        std::size_t run;
        std::string_view series;
        Measures measures;
        std::int64_t bytes;
        XUnit unit;
        double x;
    };
    std::vector<Point> points;
    for (std::size_t run = 0; run < runs.size(); ++run) {
        for (const MemoryLevel& level : forecastLevels(*runs[run])) {
            for (const MemoryPoint& point : level.rising ? level.rising->points : std::vector<MemoryPoint>())
                points.push_back({run, level.name, level.measures, point.bytes, level.rising->xUnit, point.x});
            for (int epoch = 1; !level.rising && epoch <= level.epochs; ++epoch)
                points.push_back(
                    {run, level.name, level.measures, level.bytes, XUnit::Epoch, static_cast<double>(epoch)});
        }
        if (!runs[run]->history)
            continue;
        for (const MemorySeries& series : runs[run]->history->series) {
            for (const MemoryPoint& point : series.points)
                points.push_back({run, series.name, series.measures, point.bytes, series.xUnit, point.x});
        }
    }
    auto table = tableOfRuns(runs, std::move(points));
    table.add("series", [](auto& it) { return textCell(it.series); });
    table.add("measures", [](auto& it) { return textCell(nameOf(it.measures)); });
    table.add("x_unit", [](auto& it) { return textCell(nameOf(it.unit)); });
    table.add("x", &Point::x);
    table.add("bytes", &Point::bytes);
    return table;
}

} // namespace layerscope
