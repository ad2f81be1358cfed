#include "core/analysis/script/causes.h"
#include "core/base/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>

namespace layerscope {
namespace {

using collected::Stack;

/// The shares of the time from which a wait for data, and a line outside the model, are worth a word.
constexpr double starvingShare = 0.15;
constexpr double slowShare = 0.2;
constexpr double leastMilliseconds = 2;
/// A trainer's own work in a step is a few milliseconds, which is much only beside a toy model.
constexpr double leastMillisecondsInPackage = 15;
/// Less than this is too few samples of the stack to judge by.
constexpr double leastSampledSeconds = 0.25;
/// The first ones have the start of the loader's workers in them.
constexpr std::int64_t fewestStepsToJudge = 4;

double medianOf(std::vector<double> values) {
    std::ranges::sort(values);
    return values.empty() ? 0 : values[(values.size() - 1) / 2];
}

struct SlowLine {
    collected::StackLine place;
    std::string function;
    double seconds = 0;
};

/// The lines of the loop by their time. Each is followed inwards for as long as one line has most of that time.
std::vector<SlowLine> slowLinesOf(const collected::Stacks& sampled, bool inLoader) {
    using Group = std::vector<const Stack*>;
    const auto secondsOf = [](const Group& group) {
        return std::accumulate(group.begin(), group.end(), 0.0,
                               [](double sum, const Stack* it) { return sum + it->seconds; });
    };
    const auto split = [&](const Group& group, std::size_t depth) {
        std::map<std::pair<CodeLine, std::string>, Group> byLine;
        for (const Stack* stack : group) {
            if (depth < stack->lines.size())
                byLine[{stack->lines[depth].line, stack->function}].push_back(stack);
        }
        std::vector<Group> parts;
        parts.reserve(byLine.size());
        for (auto& each : byLine)
            parts.push_back(std::move(each.second));
        std::ranges::stable_sort(parts, std::greater(), secondsOf);
        return parts;
    };
    Group all;
    for (const Stack& stack : sampled.stacks) {
        if (stack.inLoader == inLoader)
            all.push_back(&stack);
    }
    std::vector<SlowLine> lines;
    for (Group group : split(all, 0)) {
        std::size_t depth = 0;
        for (auto inner = split(group, 1); !inner.empty() && secondsOf(inner[0]) > 0.6 * secondsOf(group);
             inner = split(group, ++depth + 1))
            group = inner[0];
        lines.push_back({group[0]->lines[depth], group[0]->function, secondsOf(group)});
    }
    return lines;
}

std::string changeFor(const SlowLine& line) {
    constexpr auto known = std::to_array<std::pair<std::string_view, std::string_view>>({
        {"collect", "gc.collect() walks every Python object, and tensors are freed without it. Remove it, or call it "
                    "once an epoch."},
        {"empty_cache", "empty_cache() gives back memory that the next step must ask for again. Remove it."},
        {"sleep", "Remove the sleep, or wait on another thread."},
        {"save", "Save less often, or on another thread."},
        {"savefig", "Draw less often, or after the training."},
        {"deepcopy", "Copy less often, or into tensors that exist already."},
        {"add_histogram", "Log histograms less often."},
    });
    for (const auto& [call, change] : known) {
        if (line.function.empty() && std::ranges::count(line.place.calls, call) > 0)
            return std::string(change);
    }
    return "Do that less often, make it cheaper, or move it out of the loop, such as into the loader's workers.";
}

void epochStall(Inquiry& inquiry) {
    const std::vector<double>& waits = inquiry.tallies.firstWaits;
    const Period& whole = inquiry.tallies.whole;
    const auto epochs = static_cast<double>(waits.size());
    if (waits.size() < 2 || whole.steps < 2 * std::ssize(waits))
        return;
    const double wait = medianOf({waits.begin() + 1, waits.end()});
    const double seconds = std::accumulate(waits.begin(), waits.end(), 0.0);
    const double otherWait = (whole.seconds.data - seconds) / (static_cast<double>(whole.steps) - epochs);
    const collected::Loader& loader = inquiry.process.loader;
    // With workers that are too few, the first batch takes as long as one of each of them.
    if (wait * epochs < starvingShare * whole.seconds.total() || wait < 0.2 ||
        wait < 3 * (loader.workers + 1) * otherWait)
        return;
    inquiry.add({NoticeCode::EpochStall, loader.line, seconds},
                fmt::format("Each epoch stalls for {} before its first batch, which is {} of the time. {}",
                            timeText(1000 * wait), percentText(100 * seconds / whole.seconds.total()),
                            loader.workers > 0 && !loader.persistent
                                ? fmt::format("The loader{} starts its workers again in every epoch. Give it "
                                              "persistent_workers=True, and make it once, outside the loop.",
                                              atLineText(loader.line))
                                : fmt::format("The loader{} does that work at the start of every pass, such as "
                                              "shuffling or opening files. Do it once, outside the loop.",
                                              atLineText(loader.line))));
}

void starved(Inquiry& inquiry) {
    const Script& script = inquiry.script;
    const Tallies& tallies = inquiry.tallies;
    const double step = tallies.steady.millisecondsInStep(tallies.steady.seconds.total());
    double data = tallies.steady.millisecondsInStep(tallies.steady.seconds.data);
    if (inquiry.has(NoticeCode::EpochStall))
        data = std::min(data, tallies.whole.millisecondsInStep(
                                  tallies.whole.seconds.data -
                                  std::accumulate(tallies.firstWaits.begin(), tallies.firstWaits.end(), 0.0)));
    if (tallies.whole.steps < fewestStepsToJudge || data < std::max(starvingShare * step, leastMilliseconds))
        return;
    const bool isOnCpu = inquiry.process.about.devices.at(0).kind == DeviceKind::Cpu;
    std::string text = fmt::format("The loader starves the {}: it waits {} for data in a step of {} ({}). ",
                                   !isOnCpu           ? "device"
                                   : script.inference ? "model"
                                                      : "training",
                                   timeText(data), timeText(step), percentText(100 * data / step));
    CodeLine line = inquiry.process.loader.line;
    const auto lines = slowLinesOf(inquiry.process.stacks, true);
    const auto isLoop = [&](const Stack& it) { return !it.lines.empty() && it.lines[0].line == lines[0].place.line; };
    if (!lines.empty() && lines[0].seconds >= leastSampledSeconds &&
        std::ranges::none_of(inquiry.process.stacks.stacks, isLoop)) {
        line = lines[0].place.line;
        text += fmt::format("Most of that is{}. ", atLineText(line));
    }
    text += inquiry.has(NoticeCode::WorkerMemory)
                ? "Give each sample less work."
                : fmt::format("Give the loader{} more workers, or each sample less work.",
                              atLineText(inquiry.process.loader.line));
    inquiry.add({NoticeCode::Starved, line, tallies.whole.seconds.data}, text);
}

void slowLines(Inquiry& inquiry) {
    const collected::Stacks& sampled = inquiry.process.stacks;
    const TimeSplit& phases = inquiry.tallies.whole.seconds;
    const bool isOnCpu = inquiry.process.about.devices.at(0).kind == DeviceKind::Cpu;
    for (const SlowLine& line : sampled.steps > 0 ? slowLinesOf(sampled, false) : std::vector<SlowLine>()) {
        const double milliseconds = 1000 * line.seconds / static_cast<double>(sampled.steps);
        if (line.seconds < std::max(slowShare * sampled.seconds, leastSampledSeconds) ||
            milliseconds < (line.function.empty() ? leastMilliseconds : leastMillisecondsInPackage))
            continue;
        // The host's time at a line may be a wait for the device, whose own clock then gives it to the model.
        const bool waits = std::ranges::count(inquiry.script.waits, line.place.line, &HostWait::line) > 0;
        if (!isOnCpu && (waits || line.seconds > 1.2 * (phases.other + phases.forward / 2)))
            continue;
        const double share = line.seconds / std::max(sampled.seconds, line.seconds);
        inquiry.add({NoticeCode::SlowLine, line.place.line, line.seconds, {}, share < 0.5},
                    fmt::format("{} takes {} of the time, outside the model. That is {} a step. {}",
                                line.function.empty()
                                    ? lineText(line.place.line)
                                    : fmt::format("{}, under {},", line.function, lineText(line.place.line)),
                                percentText(100 * share), timeText(milliseconds), changeFor(line)));
    }
}

/// One phase's milliseconds in the first and the last sixth of some steps.
struct Slowing {
    const StepPart* part = nullptr;
    double first = 0;
    double last = 0;
};

/// `starts` has the first step of each stretch, such as an epoch, and then the step after the last. A busy machine
/// slows every phase, and at no steady rate. So one phase must rise through all sixths, and far more than the others.
std::optional<Slowing> slowingIn(const std::vector<Period>& rows, const std::vector<std::int64_t>& starts) {
    constexpr std::size_t parts = 6;
    std::array<std::vector<const Period*>, parts> sixths;
    for (const Period& row : rows) {
        const auto next = std::ranges::upper_bound(starts, row.number);
        if (row.number > 1 && next != starts.begin() && next != starts.end())
            sixths.at(static_cast<std::size_t>((row.number - next[-1]) * std::ssize(sixths) / (*next - next[-1])))
                .push_back(&row);
    }
    const auto medians = [&](const auto& figure) {
        std::array<double, parts> found{};
        for (std::size_t place = 0; place < parts; ++place) {
            std::vector<double> values;
            std::ranges::transform(sixths[place], std::back_inserter(values), figure);
            found[place] = medianOf(values);
        }
        return found;
    };
    const auto elements = medians([](const Period* it) { return static_cast<double>(it->elements); });
    if (std::ranges::any_of(sixths, [](const auto& it) { return it.size() < 3; }) ||
        elements.back() > 1.2 * elements[0])
        return std::nullopt;
    std::optional<Slowing> worst;
    for (const StepPart& part : stepParts) {
        const auto own = medians([&](const Period* it) { return it->millisecondsInStep(it->seconds.*part.seconds); });
        const auto rest = medians(
            [&](const Period* it) { return it->millisecondsInStep(it->seconds.total() - it->seconds.*part.seconds); });
        const double rise = own.back() - own[0];
        const bool isSteady =
            std::ranges::adjacent_find(own, [&](double a, double b) { return b - a < rise / 30; }) == own.end();
        const bool isItsOwn = own.back() * rest[0] > 1.5 * own[0] * rest.back();
        if (isSteady && isItsOwn && rise > std::max(leastMilliseconds, 0.6 * (own[0] + rest[0])) &&
            (!worst || rise > worst->last - worst->first))
            worst = {&part, own[0], own.back()};
    }
    return worst;
}

void slowerSteps(Inquiry& inquiry) {
    const Script& script = inquiry.script;
    const std::int64_t steps = inquiry.tallies.whole.steps;
    std::vector<std::int64_t> starts{1};
    for (const Period& epoch : script.epochs)
        starts.push_back(starts.back() + epoch.steps);
    const auto overall = slowingIn(script.steps, {1, steps + 1});
    const auto slowing = overall || !script.hasEpochs() ? overall : slowingIn(script.steps, starts);
    if (!slowing || (script.inference && script.inference->firstPass)) // each token has more before it
        return;
    const auto leak = [&](auto test) {
        const auto found = std::ranges::find_if(script.leaks, test);
        return found == script.leaks.end() ? nullptr : &*found;
    };
    const Leak* graph = leak([](const Leak& it) { return it.graphNodesPerStep > 0; });
    const Leak* growing =
        leak([](const Leak& it) { return it.holder.keeps == Keeps::Copies || it.holder.kind == "hooks"; });
    const auto lines = slowLinesOf(inquiry.process.stacks, slowing->part->seconds == &TimeSplit::data);
    CodeLine line;
    std::string cause = "Look there for work on something that grows, such as a list of all results so far.";
    if (graph && slowing->part->seconds == &TimeSplit::backward) {
        const collected::Habit* retains = inquiry.process.habit("retain_graph");
        line = graph->line;
        cause = fmt::format(
            "It goes back through all earlier steps, since {} carries their graph on{}. Detach that after each step{}.",
            graph->holder.name.empty() ? "a tensor" : graph->holder.name, atLineText(line),
            retains ? ", and remove retain_graph=True" + atLineText(retains->line) : "");
    } else if (growing) {
        line = growing->line;
        cause = fmt::format("Each step has more to do, since {} grows{}.", growing->holder.name, atLineText(line));
    } else if (!lines.empty() && lines[0].seconds > 0.15 * inquiry.process.stacks.seconds) {
        line = lines[0].place.line;
        cause = fmt::format("Most of that time is{}. {}", atLineText(line), cause);
    }
    const double lost = (slowing->last - slowing->first) / 2000 * static_cast<double>(steps);
    inquiry.add({NoticeCode::SlowerSteps, line, lost},
                fmt::format("The steps get slower {}. \"{}\" goes from {} to {} a step. {}",
                            overall ? "and slower" : "through each epoch", slowing->part->title,
                            timeText(slowing->first), timeText(slowing->last), cause));
}

void debugModes(Inquiry& inquiry) {
    struct Mode {
        std::string_view kind;
        std::string_view name;
        std::string_view cost;
    };
    constexpr auto modes = std::to_array<Mode>({
        {"anomaly", "Anomaly detection", "It saves a traceback for every operator, and checks every gradient."},
        {"profiler", "PyTorch's profiler",
         "It slows every operator, and keeps all their events in memory. Give it a schedule."},
        {"tracemalloc", "tracemalloc", "It slows every allocation of Python's."},
        {"launch_blocking", "CUDA_LAUNCH_BLOCKING", "The host waits for every kernel before it launches the next."},
        {"no_caching", "PYTORCH_NO_CUDA_MEMORY_CACHING", "Every tensor then asks the driver for its memory."},
        {"distributed_debug", "TORCH_DISTRIBUTED_DEBUG=DETAIL", "Every collective is checked across the ranks first."},
    });
    const collected::Stacks& sampled = inquiry.process.stacks;
    for (const Mode& mode : modes) {
        const collected::Habit* habit = inquiry.process.habit(mode.kind);
        if (!habit)
            continue;
        const bool isMeasured =
            mode.kind == "anomaly" && sampled.tracebackSeconds > 0.1 && sampled.seconds >= sampled.tracebackSeconds;
        inquiry.add(
            {NoticeCode::DebugMode, habit->line, isMeasured ? std::optional(sampled.tracebackSeconds) : std::nullopt},
            fmt::format("{} is left on{}. {} {}Turn it off once you have finished debugging.", mode.name,
                        habit->line.file.empty() ? "" : ", by " + lineText(habit->line), mode.cost,
                        isMeasured ? fmt::format("The tracebacks alone take about {} of the time. ",
                                                 percentText(100 * sampled.tracebackSeconds / sampled.seconds))
                                   : ""));
    }
}

} // namespace

void findTimeCauses(Inquiry& inquiry) {
    for (const auto rule : {epochStall, starved, slowerSteps, slowLines, debugModes})
        rule(inquiry);
}

} // namespace layerscope
