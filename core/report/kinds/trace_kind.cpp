// A trace of torch.profiler.
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/model/layers/input_binding.h"
#include "core/report/formats/json_format.h"
#include "core/report/kinds/kind.h"
#include "core/report/sections/trace.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace layerscope {
namespace {

Json sharesJson(const TimeShares& shares) {
    Json object;
    for (const TimePart& part : timeParts)
        object[std::string(part.key)] = shares.*part.milliseconds;
    object["idle_causes"] = Json::array();
    for (const auto& [what, milliseconds] : shares.idleCauses)
        object["idle_causes"].push_back({{"what", what}, {"ms", milliseconds}});
    return object;
}

class TraceKind : public Kind {
public:
    using Kind::Kind;

    std::string_view title() const override { return "profiler trace"; }
    std::string origin() const override { return "traced on " + m_trace.device.name; }

    Words conditions() const override {
        return {std::string(title()),
                "recorded on " + m_trace.device.name,
                m_trace.rank ? fmt::format("rank {}", *m_trace.rank) : "",
                precision(),
                m_trace.input ? "input " + shapeText(m_trace.input->shape) : "",
                fmt::format("{} of {}{}", run.hasKernelTimes() ? "kernel times" : "CPU times", m_trace.pass,
                            m_trace.passes > 1 ? fmt::format(", the mean of {}", m_trace.passes) : "")};
    }

    Headlines headlines() const override {
        const Row& whole = run.layers.at(topRow);
        Headlines figures{
            {run.hasKernelTimes() ? "kernel time" : "operator time", run.passTime().value_or(Duration()).milliseconds,
             Unit::Milliseconds,
             fmt::format("The summed time of all {} in {}",
                         run.hasKernelTimes() ? "GPU kernels, which may overlap," : "operators", m_trace.pass)},
            {m_trace.steps > 0 ? "wall time of a step" : "wall time", m_trace.wallMilliseconds, Unit::Milliseconds,
             "By the clock, with the profiler's own work in it"}};
        if (m_trace.shares && m_trace.shares->total() > 0) {
            figures.push_back({"GPU idle", 100 * m_trace.shares->idle / m_trace.shares->total(), Unit::Percent,
                               "Of the wall time, with no kernel or copy running"});
            figures.push_back({"kernels in all", m_trace.kernels, Unit::Number, "In the whole trace"});
        }
        figures.push_back({run.hasBackward() ? "forward FLOPs" : "FLOPs", column("flops").cell(whole), Unit::Count,
                           "In " + m_trace.pass});
        figures.push_back(
            {"peak " + memoryName(), cellOf(run.peakBytes()), Unit::Bytes, "The most that was allocated"});
        return figures;
    }

    std::string shortName() const override { return m_trace.device.name + " trace"; }
    std::string tensorMemoryName() const override { return run.hasKernelTimes() ? "GPU memory" : "memory"; }

    ColumnSet usualColumns() const override { return ColumnSet::Trace; }
    bool lacks(const Column& candidate) const override {
        return isOneOf(candidate.key, "params buffers weight_bytes activations output_bytes read_bytes written_bytes "
                                      "time_spread_ms host_transfers host_transfer_bytes saved_bytes bound intensity");
    }
    std::string timeTitle(const Column& time) const override {
        return (run.hasKernelTimes() ? "GPU " : "CPU ") + lowercase(time.title);
    }
    std::optional<std::string> summedOver() const override { return Kind::summedOver().value_or(m_trace.pass); }

    Content layers(Grouping grouping, const ReportOptions& options, Detail detail) const override {
        Content content = Kind::layers(grouping, options, detail);
        if (m_trace.shares && m_trace.shares->total() > 0)
            content.sections.push_back(wallTimeSection(*m_trace.shares));
        if (!m_trace.ranks.empty())
            content.sections.push_back({.heading = "Ranks", .table = traceRanksTable(m_trace)});
        return content;
    }

    std::vector<std::pair<std::string, Cell>> source() const override {
        return {{"origin", textCell(nameOf(Origin::Trace))},
                {"device", m_trace.device.id},
                {"dtype", textCell(precision())},
                {"device_name", m_trace.device.name},
                {"time_kind", textCell(timeKind(run))}};
    }

    void addFigures(Json& report) const override {
        report["device"] = m_trace.device.id;
        report["device_name"] = m_trace.device.name;
        report["device_kind"] = nameOf(m_trace.device.kind);
        report["dtype"] = m_trace.precision ? Json(dtypeName(*m_trace.precision)) : Json();
        report["rank"] = orNull(m_trace.rank);
        report["steps"] = m_trace.steps;
        report["passes"] = m_trace.passes;
        report["time_kind"] = timeKind(run);
        report["time_ms"] = run.passTime().value_or(Duration()).milliseconds;
        report["wall_ms"] = m_trace.wallMilliseconds;
        report["kernels"] = m_trace.kernels;
        report["kernel_ms"] = m_trace.kernelMilliseconds;
        report["kernel_busy_ms"] = m_trace.busyMilliseconds;
        report["attributed_kernels"] = m_trace.attributedKernels;
        for (const char* key : {"macs", "flops", "uncounted"})
            report[key] = cellJson(column(key).cell(run.layers.at(topRow)));
        report["peak_bytes"] = orNull(run.peakBytes());
        report["shares"] = m_trace.shares ? sharesJson(*m_trace.shares) : Json();
        report["matched_to"] = m_trace.match ? Json(m_trace.match->model) : Json();
        report["ranks"] = Json::array();
        for (const RankSummary& rank : m_trace.ranks)
            report["ranks"].push_back({{"rank", orNull(rank.rank)},
                                       {"file", rank.file},
                                       {"kernels", rank.kernels},
                                       {"kernel_ms", rank.kernelMilliseconds},
                                       {"shares", sharesJson(rank.shares)}});
    }

    std::map<std::string_view, std::string> aspects() const override {
        return {{"model", m_trace.match ? fileName(m_trace.match->model) : run.subject()},
                {"device", m_trace.device.name},
                {"precision", precision()}};
    }

    /// How its times differ from a measured run's, and why its layers or its batch may not be those of the others.
    void addComparisonNotes(Words& notes, const std::string& label, const Runs& others) const override {
        const std::string wall =
            fmt::format("Under the profiler, {} took {} of wall time.",
                        m_trace.steps > 0 ? "a step" : "the whole trace", timeText(m_trace.wallMilliseconds));
        notes.push_back(
            run.hasKernelTimes()
                ? fmt::format("The times of {} are sums of GPU kernels, without the gaps between them. {}", label, wall)
                : fmt::format("The times of {} are sums of operators. {}", label, wall));
        for (const Notice& notice : run.notices) {
            if (notice.code == NoticeCode::NotMatched)
                notes.push_back(notice.text);
        }
        const auto differs = [&](const std::shared_ptr<const Run>& other) {
            return m_trace.input && !m_trace.input->shape.empty() && other->execution &&
                   batchSizeOf(other->execution->conditions.inputs) != m_trace.input->shape[0];
        };
        if (m_trace.input && std::ranges::any_of(others, differs))
            notes.push_back(fmt::format("The trace's input is {}, so a pass is not the same work in every run.",
                                        shapeText(m_trace.input->shape)));
    }

private:
    std::string precision() const { return std::string(m_trace.precision ? dtypeName(*m_trace.precision) : ""); }

    Section wallTimeSection(const TimeShares& shares) const {
        ListTable table(std::vector(timeParts.begin(), timeParts.end()));
        table.add("", "Part", Unit::Text, [](auto& it) { return textCell(it.title); });
        table.add("", "Time", Unit::Milliseconds, [&shares](auto& it) { return shares.*it.milliseconds; });
        table.add("", "Share", Unit::Percent,
                  [&shares](auto& it) { return 100 * shares.*it.milliseconds / shares.total(); });
        table.depth = [](std::size_t /*row*/) { return 1; };
        table.needsTitles = false;
        return {.heading = "Wall time",
                .paragraphs = {fmt::format("Where the wall time of {} goes:",
                                           m_trace.steps > 0 ? "a step" : "the whole trace")},
                .table = std::move(table),
                .notes = {idleText(shares)}};
    }

    const TraceSummary& m_trace = run.trace.value();
};

} // namespace

std::unique_ptr<Kind> traceKind(const Run& run) {
    return std::make_unique<TraceKind>(run);
}

} // namespace layerscope
