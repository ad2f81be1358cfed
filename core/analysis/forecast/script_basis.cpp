#include "core/analysis/forecast/script_basis.h"

#include "core/analysis/forecast/sampled_step.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/model/layers/input_binding.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

/// As in a recording: less is a scalar or two for a chart.
constexpr double leastKeptBytes = 1024;

std::string whyNoStep(const Run& recorded, const Script& script) {
    std::vector<std::string> sentences;
    for (const NoticeCode code : {NoticeCode::RecordingOff, NoticeCode::EndedEarly, NoticeCode::NothingTrained,
                                  NoticeCode::HowFar, NoticeCode::NotRecorded}) {
        for (const Notice& notice : recorded.notices) {
            if (notice.code == code)
                sentences.push_back(notice.text + (notice.text.ends_with('.') ? "" : "."));
        }
    }
    return fmt::format("Cannot forecast {}. {}", script.title(),
                       sentences.empty() ? "No step of it has been sampled yet." : join(sentences, " "));
}

void explain(ScriptLoop& loop, std::string text) {
    loop.notices.push_back({NoticeCode::HowForecast, std::move(text)});
}

struct Kept {
    Keeper keeper;
    double bytesPerStep = 0;
};

/// What stays is measured after the second step, since the first two make the optimizer's state and the last output.
double growthPerStep(ScriptSteps& steps) {
    const auto& held = steps.heldBytes;
    if (held.size() < 4 || !std::is_sorted(held.begin() + 1, held.end()))
        return 0;
    const std::int64_t growth = held.back() - held[1];
    const double perStep = static_cast<double>(growth) / static_cast<double>(held.size() - 2);
    if (perStep < leastKeptBytes || held.back() == held.rbegin()[3])
        return 0;
    if (steps.boundedBytes < growth)
        return perStep;
    explain(steps.loop, fmt::format("A deque with a maxlen is still filling, by {} a step. The peak leaves out what "
                                    "it has yet to take.",
                                    bytesText(perStep)));
    return 0;
}

/// The growth is shared among the lines in proportion to what each was seen to keep.
std::vector<Kept> keptByEachLine(const std::vector<Keeper>& keepers, const std::vector<Leak>& seen, double growth) {
    std::vector<Kept> all;
    double sum = 0;
    for (const Keeper& keeper : keepers) {
        if (const auto leak = std::ranges::find(seen, keeper.line, &Leak::line); leak != seen.end())
            sum += all.emplace_back(Kept{keeper, leak->bytesPerStep}).bytesPerStep;
    }
    if (sum <= 0)
        return {{keepers.empty() ? Keeper() : keepers[0], growth}};
    for (Kept& kept : all)
        kept.bytesPerStep = growth * kept.bytesPerStep / sum;
    return all;
}

/// What is kept until an epoch ends is there at its last step. It is the same for any batch, since the samples are.
void addWhatIsEmptied(ScriptSteps& steps, const Kept& kept) {
    ScriptLoop& loop = steps.loop;
    const std::string place = lineText(kept.keeper.line);
    if (kept.keeper.emptied == Emptied::Sometimes || !loop.stepsPerEpoch)
        return explain(loop, fmt::format("{} keeps {} a step on the GPU, until the script lets go of it. The peak has "
                                         "only what the first {} steps keep.",
                                         place, bytesText(kept.bytesPerStep), loop.stepsRun));
    const auto stepsInEpoch = static_cast<double>(loop.stepsPerEpoch.value_or(0));
    const double more = std::min(1e15, kept.bytesPerStep * (stepsInEpoch - static_cast<double>(loop.stepsRun)));
    if (more >= 1) {
        for (AllocationEvent& event : steps.events)
            ++event.block;
        for (std::size_t& block : steps.followBatch)
            ++block;
        steps.events.insert(steps.events.begin(), {0, std::llround(more)});
    }
    loop.notices.push_back({NoticeCode::NoLeak, fmt::format("{} keeps {} until each epoch ends. That is in the peak, "
                                                            "and is no leak, since the script then lets go of it.",
                                                            place, bytesText(kept.bytesPerStep * stepsInEpoch))});
}

void addWhatIsKept(ScriptSteps& steps, const Script& script, double growth) {
    ScriptLoop& loop = steps.loop;
    for (const Kept& kept : keptByEachLine(steps.keepers, script.leaks, growth)) {
        if (kept.bytesPerStep < leastKeptBytes)
            continue;
        if (kept.keeper.emptied != Emptied::Never) {
            addWhatIsEmptied(steps, kept);
            continue;
        }
        loop.keeper = loop.keptBytesPerStep > 0 ? loop.keeper : kept.keeper;
        loop.keptBytesPerStep += kept.bytesPerStep;
    }
}

std::string whatRan(const ScriptSteps& steps, bool trains) {
    const ScriptLoop& loop = steps.loop;
    if (loop.passes > 1)
        return fmt::format("It comes from the script's first call of generate() on a simulated GPU, with {} passes. A "
                           "long call is carried on from its first seconds, so its time leaves out that attention "
                           "slows as the text grows.",
                           groupedText(loop.passes));
    return fmt::format("It comes from the script's first {} on a simulated GPU.{}",
                       loop.stepsRun == 1 ? "step" : pluralText(loop.stepsRun, "step"),
                       trains && !steps.validated ? " Validation is left out." : "");
}

void explainSimulation(ScriptSteps& steps, bool trains, bool grows) {
    ScriptLoop& loop = steps.loop;
    explain(loop, whatRan(steps, trains));
    if (const auto& peaks = steps.peakBytes; peaks.size() > 2 && !grows) {
        const auto [least, most] = std::minmax_element(peaks.begin() + 1, peaks.end());
        if (*most > *least + *least / 20)
            explain(loop, fmt::format("Its steps peak at {} to {}, as when batches differ in size. A later one may "
                                      "need more.",
                                      bytesText(*least), bytesText(*most)));
    }
    if (steps.cutShort)
        explain(loop, fmt::format("generate() was cut short after {} passes. Further tokens need more memory.",
                                  groupedText(loop.passes)));
    std::vector<std::string> lines;
    std::ranges::transform(steps.madeUp, std::back_inserter(lines), lineText);
    if (!lines.empty())
        loop.notices.push_back(
            {NoticeCode::MadeUpValues,
             fmt::format("A branch or a shape rests on made-up values at {}. The simulated GPU computes no results, so "
                         "a real run may go another way there, and need more or less memory.",
                         shortList(lines, 3))});
}

void addLoopOfRecording(ScriptLoop& loop, const Script& script, bool wasOnCpu) {
    const ScriptRank& rank = script.ranks.at(script.shownRank);
    const bool isWhole = script.state == ScriptState::Ended && script.exitStatus.value_or(0) == 0;
    if (isWhole || script.hasEpochs()) {
        loop.epochs = std::max<std::int64_t>(1, std::ssize(script.epochs));
        loop.stepsPerEpoch = script.epochs.empty() ? rank.whole.steps : script.epochs[0].steps;
    }
    const std::int64_t steps = std::max<std::int64_t>(1, rank.steady.steps);
    loop.accumulation =
        static_cast<int>(std::clamp<std::int64_t>((rank.steady.batches + steps / 2) / steps, 1, 10'000));
    loop.ranks = rank.rank ? static_cast<int>(script.ranks.size()) : 1;
    loop.loaderWorkers = script.loaderWorkers;
    loop.stepsRun = 2;

    // Workers that made the script wait have set its pace. Of those that kept up, only that is known.
    const TimeSplit& seconds = rank.steady.seconds;
    const auto batches = static_cast<double>(steps * loop.accumulation);
    if (seconds.data > 0 && (loop.loaderWorkers == 0 || seconds.data > 0.15 * seconds.total()))
        loop.loaderSeconds = (loop.loaderWorkers == 0 ? seconds.data : seconds.total()) / batches;
    else if (seconds.data > 0)
        explain(loop, fmt::format("Its loader kept up with a step of {}, and may not with a quicker one. A forecast of "
                                  "the script itself measures that.",
                                  timeText(rank.steady.millisecondsInStep(seconds.total()))));
    for (const Leak& leak : script.leaks) {
        if (leak.bytesPerStep > 0 && (wasOnCpu || leak.device != "cpu")) {
            loop.keptBytesPerStep += leak.bytesPerStep;
            loop.keeper.line = loop.keeper.line.file.empty() ? leak.line : loop.keeper.line;
        }
    }
}

/// What follows the last backward pass, such as the clipping of gradients, is done once a step and not for each batch.
void endWithOptimizer(OperatorLog& step) {
    auto& all = step.operations;
    const auto last =
        std::find_if(all.rbegin(), all.rend(), [](const auto& it) { return it.phase == Phase::Backward; });
    for (auto each = last.base(); last != all.rend() && each != all.end(); ++each)
        each->phase = each->call ? each->phase : Phase::Optimizer;
}

void moveToCard(OperatorLog& step) {
    for (Operation& operation : step.operations) {
        for (Argument& argument : operation.arguments) {
            for (TensorUse& tensor : argument.tensors)
                tensor.onHost = false;
        }
        for (TensorUse& tensor : operation.outputs)
            tensor.onHost = false;
    }
}

} // namespace

Recording scriptBasis(const Run& recorded, const Recording& sampled) {
    const Script& script = recorded.script.value();
    if (!sampled.operatorLog || !recorded.execution || !script.shown())
        throw Error(whyNoStep(recorded, script));
    ScriptSteps steps = sampled.script ? *sampled.script : ScriptSteps();
    ScriptLoop& loop = steps.loop;
    loop.command = script.command;
    loop.folder = script.folder;
    OperatorLog step = *sampled.operatorLog;
    step.conditions = recorded.execution->conditions;

    endWithOptimizer(step);

    if (!steps.events.empty()) {
        loop.stepsRun = std::ssize(steps.heldBytes);
        const double growth = growthPerStep(steps);
        explainSimulation(steps, step.conditions.training.has_value(), growth > 0);
        addWhatIsKept(steps, script, growth);
    } else {
        const bool wasOnCpu = step.conditions.device.kind == DeviceKind::Cpu;
        if (!sampled.script)
            addLoopOfRecording(loop, script, wasOnCpu);
        loop.compiled |= std::ranges::count(step.operations, "compiled region", &Operation::name) > 0;
        if (wasOnCpu) {
            adaptToGpu(step);
            moveToCard(step);
        }
        addAllocations(step, step.conditions.device.kind == DeviceKind::Gpu, steps);
        explain(loop, !wasOnCpu ? "It comes from one sampled step on " + step.conditions.device.name + "."
                                : "It comes from one sampled step on a CPU, as if all of that step's tensors were on "
                                  "the GPU. Whatever else the script keeps there is left out.");
        if (sampled.script)
            loop.notices.push_back({NoticeCode::NotOnGpu, "The script puts nothing on the GPU. Move its model and its "
                                                          "batches there with .to(\"cuda\")."});
    }
    for (const Notice& notice : recorded.notices) {
        if (notice.code == NoticeCode::KeepsGraph || (sampled.script && notice.code == NoticeCode::EndedEarly))
            loop.notices.push_back(notice);
    }

    step.conditions.device = {.id = "meta", .name = "shapes alone", .kind = DeviceKind::Meta};
    if (auto& training = step.conditions.training)
        training->settings = {.mixedPrecision = training->settings.mixedPrecision, .accumulation = loop.accumulation};
    if (steps.laterPass)
        steps.laterPass->conditions = step.conditions;
    const std::int64_t batch = script.sampledBatch > 0 ? script.sampledBatch : batchSizeOf(step.conditions.inputs);
    const Plan plan{.batch = std::max<std::int64_t>(1, batch)};
    Recording basis{
        .operatorLog = std::make_shared<const OperatorLog>(std::move(step)),
        .simulations = {std::make_shared<const Simulation>(Simulation{plan, std::exchange(steps.events, {})})},
        .limits = PlanLimits{.largestBatch = std::max<std::int64_t>(plan.batch, 1 << 20),
                             .fixedBecause =
                                 steps.followBatch.empty() ? "It calls no module, so its batch is not known." : ""}};
    loop.mixedPrecision = recorded.settings.autocast;
    basis.script = std::make_shared<const ScriptSteps>(std::move(steps));
    return basis;
}

RunSettings scriptForecastSettings(const Recording& basis, const ForecastTask& asked) {
    const ScriptLoop& loop = basis.script->loop;
    ForecastTask task{.card = asked.card, .contextBytes = asked.contextBytes, .cards = asked.cards};
    const auto& setup = basis.operatorLog->conditions.training;
    if (!setup)
        return {.task = task, .autocast = loop.mixedPrecision, .tf32 = loop.tf32};
    std::int64_t epochs = loop.epochs.value_or(1);
    if (loop.mostSteps && loop.stepsPerEpoch > 0) {
        const std::int64_t enough = (*loop.mostSteps - 1) / loop.stepsPerEpoch.value_or(1) + 1;
        epochs = std::min(enough, loop.epochs.value_or(enough));
    }
    task.training = setup->settings;
    task.training->gpus = loop.ranks;
    task.training->epochs =
        asked.training ? asked.training->epochs : static_cast<int>(std::clamp<std::int64_t>(epochs, 1, 1'000'000));
    const std::int64_t steps = std::min(loop.stepsPerEpoch.value_or(loop.mostSteps.value_or(0)),
                                        loop.mostSteps.value_or(std::numeric_limits<int>::max()));
    task.training->steps = static_cast<int>(std::clamp<std::int64_t>(steps, 0, std::numeric_limits<int>::max()));
    return {.task = task, .tf32 = loop.tf32};
}

Simulation scaledToBatch(const Simulation& own, const ScriptSteps& steps, std::int64_t batch) {
    Simulation scaled{own.plan.atBatch(batch), own.events};
    const double ratio = static_cast<double>(batch) / static_cast<double>(std::max<std::int64_t>(1, own.plan.batch));
    for (const std::size_t block : steps.followBatch) {
        if (block < scaled.events.size() && scaled.events[block].bytes > 0)
            scaled.events[block].bytes =
                std::llround(std::clamp(ratio * static_cast<double>(own.events[block].bytes), 1.0, 1e14));
    }
    return scaled;
}

} // namespace layerscope
