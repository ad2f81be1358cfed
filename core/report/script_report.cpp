#include "core/report/script_report.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/model/tensors/input_spec.h"
#include "core/report/text_report.h"
#include "core/report/text_table.h"

#include <fmt/format.h>

#include <algorithm>

namespace layerscope {
namespace {

bool hasLoader(const Script& script) {
    return script.shown() && script.shown()->whole.seconds.data > 0;
}

/// Gathers rows whose cells come with their columns.
class RowWriter {
public:
    explicit RowWriter(const Script& script)
        : m_hasLoader(hasLoader(script)), m_isOnHost(script.shown() && !script.shown()->devices.empty() &&
                                                     script.shown()->devices[0].kind == DeviceKind::Cpu) {}
    void beginRow() { m_table.rows.emplace_back(); }

    void add(std::string_view key, std::string_view title, Unit unit, Cell cell) {
        if (m_table.rows.size() == 1)
            m_table.columns.push_back({std::string(key), std::string(title), unit});
        m_table.rows.back().push_back(std::move(cell));
    }

    void addMemory(const MemoryReading& memory) {
        add("peak_allocated_bytes", m_isOnHost ? "Peak process" : "Peak allocated", Unit::Bytes,
            cellOf(memory.peakAllocated));
        add("peak_reserved_bytes", "Peak reserved", Unit::Bytes, cellOf(memory.peakReserved));
        add("held_bytes", "Held at end", Unit::Bytes, cellOf(memory.held));
    }

    /// In seconds for the whole period, or else in milliseconds for one of its steps.
    void addTimes(const Period& period, bool ofOneStep) {
        const double scale = ofOneStep ? period.millisecondsInStep(1) : 1;
        const Unit unit = ofOneStep ? Unit::Milliseconds : Unit::Seconds;
        add(ofOneStep ? "step_ms" : "seconds", ofOneStep ? "A step" : "Duration", unit, scale * period.seconds.total());
        for (const StepPart& part : stepParts)
            add(std::string(part.key) + (ofOneStep ? "_ms" : "_seconds"), part.title, unit,
                part.seconds != &TimeSplit::data || m_hasLoader ? Cell(scale * period.seconds.*part.seconds) : Cell());
        add("samples_per_second", "Samples/s", Unit::Rate, cellOf(period.samplesPerSecond()));
    }

    HistoryTable table() { return std::move(m_table); }

private:
    bool m_hasLoader;
    bool m_isOnHost;
    HistoryTable m_table;
};

Headline leakHeadline(const Run& run, const Script& script) {
    double bytes = 0;
    for (const Leak& leak : script.leaks)
        bytes += leak.bytesPerStep;
    if (!script.leaks.empty())
        return {"leak a step", bytes > 0 ? "+" + bytesText(bytes) : "a graph", Unit::Text,
                "Most of it is made at " + lineText(script.leaks[0].line)};
    if (run.history && run.history->growth)
        return {"growth a step", "+" + bytesText(run.history->growth->bytesPerX), Unit::Text,
                "Held memory rises, but no line was seen to keep its tensors"};
    const bool wasWatched = run.history && run.history->trend != Trend::TooShort;
    return {"leak", wasWatched ? Cell("none seen") : Cell(), Unit::Text,
            "Held memory shows no steady rise from tensors"};
}

} // namespace

std::vector<Headline> scriptHeadlines(const Run& run, const Script& script) {
    const ScriptRank rank = script.shown() ? *script.shown() : ScriptRank();
    const double step = rank.steady.seconds.total();
    const auto latency = run.latency();
    return {{"params", run.layers.empty() ? Cell() : column("params").cell(run.layers[topRow]), Unit::Count,
             std::string(column("params").meaning)},
            {"peak " + memoryName(run), cellOf(run.peakBytes()), Unit::Bytes,
             "The highest of any step, on the fullest device"},
            {"a step", latency ? Cell(latency->milliseconds) : Cell(), Unit::Milliseconds,
             "The median of the ordinary steps, without the first and the sampled ones"},
            {"samples a second", cellOf(throughputOf(run)), Unit::Rate, "In such a step, over all ranks"},
            {"waiting for data", step > 0 && hasLoader(script) ? Cell(100 * rank.steady.seconds.data / step) : Cell(),
             Unit::Percent, "The share of an ordinary step that is spent in the DataLoader"},
            leakHeadline(run, script)};
}

std::vector<std::string> scriptConditions(const Run& run, const Script& script) {
    if (!run.execution || !script.shown())
        return {script.state == ScriptState::Ended ? "nothing was trained" : "waiting for it to train"};
    const Conditions& conditions = run.execution->conditions;
    std::vector<std::string> parts{"on " + placeText(conditions), std::string(dtypeName(conditions.precision))};
    if (script.runs > 1)
        parts.push_back(fmt::format("run {} of {}", script.shownRun, script.runs));
    if (script.ranks.size() > 1)
        parts.push_back(fmt::format("{} of {}", script.rankName(script.shownRank), script.ranks.size()));
    if (!conditions.inputs.empty())
        parts.push_back("input " + shortInputsText(conditions.inputs));
    if (run.training())
        parts.push_back(trainingText(*run.training()));
    return parts;
}

std::string scriptStateText(const Script& script) {
    const std::int64_t steps = script.shown() ? script.shown()->whole.steps : 0;
    std::string extent = fmt::format("{} step{}", groupedText(steps), steps == 1 ? "" : "s");
    if (script.hasEpochs())
        extent += fmt::format(" in {} epochs", groupedText(std::ssize(script.epochs)));
    if (script.state == ScriptState::Ended)
        return (script.exitStatus.value_or(0) == 0
                    ? "Ended"
                    : fmt::format("Ended with status {}", script.exitStatus.value_or(0))) +
               " after " + extent;
    return (script.state == ScriptState::Running ? "Running: " : "Not known to have ended: ") + extent + " so far";
}

std::string commandText(const Script& script) {
    std::vector<std::string> words = script.command;
    if (words.size() == 3 && words[0].ends_with("sh") && words[1] == "-c")
        return words[2];
    if (!words.empty())
        words[0] = fileName(words[0]);
    return join(words, " ");
}

std::optional<std::int64_t> largestBatchOf(const Script& script) {
    std::optional<std::int64_t> largest;
    for (const Period& steps : script.steps) {
        if (steps.batches > 0 && steps.samples > 0)
            largest = std::max(largest.value_or(0), (steps.samples + steps.batches - 1) / steps.batches);
    }
    return largest;
}

HistoryTable scriptTable(const Script& script, XUnit rows) {
    RowWriter table(script);
    auto validation = script.validations.begin();
    for (const Period& period : rows == XUnit::Epoch ? script.epochs : script.steps) {
        table.beginRow();
        table.add(nameOf(rows), titleOf(rows), Unit::Number, period.number);
        table.addMemory(period.fullest());
        table.addTimes(period, rows == XUnit::Step);
        table.add("mean_loss", "Mean loss", Unit::Number, cellOf(period.meanLoss()));
        const bool isSingle = rows == XUnit::Step && script.steps[0].steps == 1;
        table.add("steps", "Steps", Unit::Number, isSingle ? Cell() : Cell(period.steps));
        if (rows == XUnit::Step) {
            table.add("sampled", "Sampled", Unit::Text, std::string(period.sampled ? "yes" : "no"));
            continue;
        }
        std::optional<Period> validated;
        for (; validation != script.validations.end() && validation->number <= period.number; ++validation) {
            if (validation->number == period.number)
                validated = validated.value_or(Period()) += *validation;
        }
        table.add("validation_seconds", "Validation", Unit::Seconds,
                  validated ? Cell(validated->seconds.total()) : Cell());
        table.add("validation_peak_bytes", "Validation peak", Unit::Bytes,
                  validated ? cellOf(validated->fullest().peakAllocated) : Cell());
    }
    HistoryTable made = table.table();
    if (made.columns.empty())
        made.columns.push_back({std::string(nameOf(rows)), std::string(titleOf(rows)), Unit::Number});
    return made;
}

HistoryTable rankTable(const Script& script) {
    RowWriter table(script);
    for (std::size_t place = 0; place < script.ranks.size(); ++place) {
        const ScriptRank& rank = script.ranks[place];
        table.beginRow();
        table.add("name", "Process", Unit::Text, script.rankName(place));
        table.add("steps", "Steps", Unit::Number, rank.whole.steps);
        table.addMemory(rank.whole.fullest());
        table.addTimes(rank.steady, true);
    }
    return table.table();
}

HistoryTable tableOverTime(const Run& run, std::optional<XUnit> rows) {
    if (run.script)
        return scriptTable(*run.script, rows.value_or(run.script->hasEpochs() ? XUnit::Epoch : XUnit::Step));
    return historyTable(run.history.value_or(MemoryHistory()));
}

std::string scriptText(const Run& run, const Script& script, std::optional<XUnit> rows, const Wording& wording) {
    constexpr std::size_t mostRowsUnasked = 20;
    std::string text = script.shown() ? headingText(run) : printable(run.name() + ": " + conditionsText(run)) + "\n";
    if (!script.steps.empty())
        text += historyTableText(tableOverTime(run, rows), rows ? usualTextRows : mostRowsUnasked) + "\n";
    if (script.ranks.size() > 1)
        text += historyTableText(rankTable(script), script.ranks.size()) + "\n";
    text += scriptStateText(script) + ".\n";
    for (const Notice& notice : run.notices)
        text += printable(wording(notice)) + "\n";
    return text;
}

} // namespace layerscope
