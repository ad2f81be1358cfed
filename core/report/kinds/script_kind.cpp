// The recording of a user's own script.
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/formats/json_format.h"
#include "core/report/kinds/kind.h"
#include "core/report/sections/conditions.h"
#include "core/report/sections/script.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>

namespace layerscope {
namespace {

class ScriptKind : public Kind {
public:
    using Kind::Kind;

    std::string_view title() const override { return titleOf(FileKind::Live); }

    Words conditions() const override {
        if (!run.execution || !m_script.shown())
            return {std::string(title()),
                    m_script.state == ScriptState::Ended ? "it had no step" : "waiting for its first step"};
        const Conditions& used = run.execution->conditions;
        Words parts{std::string(title()), "on " + placeText(used), std::string(dtypeName(used.precision))};
        if (m_script.runs > 1)
            parts.push_back(fmt::format("run {} of {}", m_script.shownRun, m_script.runs));
        if (m_script.ranks.size() > 1)
            parts.push_back(fmt::format("{} of {}", m_script.rankName(m_script.shownRank), m_script.ranks.size()));
        if (!used.inputs.empty())
            parts.push_back("input " + shortInputsText(used.inputs));
        if (run.training())
            parts.push_back(trainingText(*run.training()));
        else
            parts.emplace_back("inference");
        return parts;
    }

    Headlines headlines() const override {
        const TimeSplit whole = m_script.shown() ? m_script.shown()->whole.seconds : TimeSplit();
        const auto latency = run.latency();
        Headlines all{wholeModel("params", "params"),
                      {"peak " + memoryName(), cellOf(run.peakBytes()), Unit::Bytes,
                       "The highest of any step, on the fullest device"},
                      {"step time", latency ? Cell(latency->milliseconds) : Cell(), Unit::Milliseconds,
                       "The median of the ordinary steps, without the first and the sampled ones"},
                      {"samples/s", cellOf(throughputOf(run)), Unit::Rate, "In such a step, over all ranks"},
                      {"waiting for data",
                       whole.total() > 0 && hasLoader(m_script) ? Cell(100 * whole.data / whole.total()) : Cell(),
                       Unit::Percent, "The share of the whole training that is spent in the DataLoader"},
                      leakHeadline()};
        if (const auto& inference = m_script.inference; inference && latency) {
            all[2] = {inference->firstPass ? "later passes" : "latency", latency->milliseconds, Unit::Milliseconds,
                      "The median of the model's calls, without the first and the sampled ones"};
            all.insert(all.begin() + (inference->firstPass ? 2 : 3),
                       inference->firstPass
                           ? Headline{"first pass", inference->firstPass->milliseconds, Unit::Milliseconds,
                                      "The pass of generate() that reads the prompt"}
                           : Headline{"99th percentile", inference->p99Milliseconds, Unit::Milliseconds,
                                      "The 90th is " + timeText(inference->p90Milliseconds)});
        }
        return all;
    }

    Words keyFigures() const override {
        return m_script.state == ScriptState::Running ? Words{"running"}
               : m_script.shown()                     ? Kind::keyFigures()
                                                      : Words();
    }

    std::string memoryName() const override {
        return run.execution && run.execution->conditions.device.kind == DeviceKind::Cpu ? "process memory"
                                                                                         : tensorMemoryName();
    }

    /// The median of its steps.
    std::optional<std::int64_t> samplesInPass() const override {
        std::vector<std::int64_t> samples{0};
        for (const Period& steps : m_script.steps)
            samples.push_back(steps.samples / std::max<std::int64_t>(steps.steps, 1));
        std::ranges::sort(samples);
        const auto isRank = [](const ScriptRank& each) { return each.rank.has_value(); };
        const bool isJob = m_script.shown() && isRank(*m_script.shown());
        const std::int64_t all =
            samples[samples.size() / 2] * (isJob ? std::ranges::count_if(m_script.ranks, isRank) : 1);
        return all > 0 ? std::optional(all) : std::nullopt;
    }

    ColumnSet usualColumns() const override { return m_script.inference ? ColumnSet::Inference : ColumnSet::Training; }
    Content overview(const ReportOptions& options, Detail detail) const override { return memory(options, detail); }

    Content layers(Grouping grouping, const ReportOptions& options, Detail detail) const override {
        if (run.layers.empty())
            throw Error("This script ran no model, so it has no layers.");
        return Kind::layers(grouping, options, detail);
    }

    /// The summary of `record`.
    Content memory(const ReportOptions& options, Detail /*detail*/) const override {
        constexpr std::size_t rowsUnlessAsked = 20;
        const bool isAsked = options.by == View::Epoch || options.by == View::Step;
        const bool byEpoch = isAsked ? options.by == View::Epoch : m_script.hasEpochs();
        Content content = historyContent(run, scriptTable(m_script, byEpoch ? XUnit::Epoch : XUnit::Step));
        if (m_script.steps.empty())
            content.sections.clear();
        else if (!isAsked)
            content.sections[0].rowsInTerminal = rowsUnlessAsked;
        if (m_script.ranks.size() > 1)
            content.sections.push_back({.table = scriptRanksTable(m_script)});
        content.sections.push_back({.paragraphs = {scriptStateText(m_script) + "."}});
        return content;
    }

    void addFigures(Json& report) const override {
        Kind::addFigures(report);
        if (run.execution) // the first size of an input need not be the batch: a detector's is its channels
            report.update({{"engine", nameOf(Engine::Python)}, {"batch", orNull(largestBatchOf(m_script))}});
    }
    void addDetails(Json& report, const ReportOptions& /*options*/) const override { addScript(report, m_script); }

    std::map<std::string_view, std::string> aspects() const override {
        return {{"command", commandText(m_script)}, {"engine", ""}};
    }

    void addComparisonNotes(Words& notes, const std::string& label, const Runs& others) const override {
        if (run.execution && std::ranges::any_of(others, [](const auto& it) { return it->kind() != RunKind::Script; }))
            notes.push_back(
                fmt::format("The latency of {} is a whole step of its script, with loading, and its peak is of {}.",
                            label, memoryName()));
    }

private:
    Headline leakHeadline() const {
        double bytes = 0;
        for (const Leak& leak : m_script.leaks)
            bytes += leak.bytesPerStep;
        if (!m_script.leaks.empty())
            return {"leak per step",
                    bytes >= 1024 || m_script.leaks[0].graphNodesPerStep == 0 ? "+" + bytesText(bytes) : "a graph",
                    Unit::Text, "The line to change is " + lineText(m_script.leaks[0].line)};
        if (run.history && run.history->growth)
            return {"growth per step", "+" + bytesText(run.history->growth->bytesPerX), Unit::Text,
                    "Held memory rises, but no line was seen to keep its tensors"};
        const bool wasWatched = run.history && run.history->trend != Trend::TooShort;
        return {"leak", wasWatched ? Cell("none seen") : Cell(), Unit::Text,
                "Held memory shows no steady rise from tensors"};
    }

    const Script& m_script = run.script.value();
};

} // namespace

std::unique_ptr<Kind> scriptKind(const Run& run) {
    return std::make_unique<ScriptKind>(run);
}

} // namespace layerscope
