#include "core/analysis/script_assembler.h"

#include "core/analysis/costs/statistics.h"
#include "core/analysis/sampled_layers.h"
#include "core/analysis/script/causes.h"
#include "core/analysis/script/leaks.h"
#include "core/analysis/script/script_findings.h"
#include "core/analysis/script/script_history.h"
#include "core/base/error.h"
#include "core/base/units.h"
#include "core/platform/signals.h"

#include <fmt/format.h>

#include <algorithm>

namespace layerscope {
namespace {

/// Without a loader, each backward pass is taken to be a batch like the sampled one.
void countSampledBatches(Tallies& tallies, const RecordedProcess& process) {
    if (tallies.hasLoader || process.infers || tallies.whole.steps == 0)
        return;
    const std::int64_t batches = process.about.optimizers.size() > 1
                                     ? 1
                                     : std::clamp<std::int64_t>(tallies.backwards / tallies.whole.steps, 1, 1 << 16);
    const auto count = [&](Period& period) {
        period.batches = period.steps * batches;
        period.samples = period.batches * process.sampledBatch;
    };
    for (auto* periods : {&tallies.steps, &tallies.epochs})
        std::for_each(periods->begin(), periods->end(), count);
    count(tallies.whole);
    count(tallies.steady);
}

std::vector<Tallies> talliesOf(const std::vector<const RecordedProcess*>& processes) {
    std::vector<Tallies> tallies(processes.size());
    std::vector<Tallies*> ofRanks;
    for (std::size_t place = 0; place < processes.size(); ++place) {
        tallies[place] = processes[place]->tallies();
        countSampledBatches(tallies[place], *processes[place]);
        if (processes[place]->about.rank)
            ofRanks.push_back(&tallies[place]);
    }
    shareSampledSteps(ofRanks);
    return tallies;
}

/// The ranks of a job train together, so an epoch has the samples of all and the memory of the fullest.
void addOtherRanks(Script& script, const std::vector<Tallies>& tallies) {
    for (std::size_t place = 0; place < script.ranks.size() && script.shown()->rank; ++place) {
        const auto rank = script.ranks[place].rank;
        if (!rank || rank == script.shown()->rank)
            continue;
        for (std::size_t epoch = 0; epoch < std::min(script.epochs.size(), tallies[place].epochs.size()); ++epoch) {
            Period& all = script.epochs[epoch];
            all.samples += tallies[place].epochs[epoch].samples;
            all.memory.push_back(tallies[place].epochs[epoch].fullest());
            all.memory = {all.fullest()};
        }
    }
}

/// A line that leaks in several ranks is listed once, where it leaks most.
void addLeaks(Script& script, const RecordedProcess& process, const Tallies& tallies) {
    const double stepsInEpoch = tallies.epochs.empty() ? 1 : static_cast<double>(tallies.epochs[0].steps);
    std::vector<Leak> leaks = leaksIn(process.probes, process.released, stepsInEpoch);
    confirmLeaksOfObjects(leaks, process);
    for (const Leak& leak : leaks) {
        const auto same = std::find_if(script.leaks.begin(), script.leaks.end(),
                                       [&](const Leak& it) { return it.line == leak.line; });
        if (same == script.leaks.end())
            script.leaks.push_back(leak);
        else if (leak.bytesPerStep > same->bytesPerStep)
            *same = leak;
    }
    std::stable_sort(script.leaks.begin(), script.leaks.end(),
                     [](const Leak& a, const Leak& b) { return a.bytesPerStep > b.bytesPerStep; });
}

/// One rank's NaN reaches the gradients of all others in the same step.
void addNotFinite(Script& script, const std::optional<NotFinite>& ofRank) {
    const auto& known = script.firstNotFinite;
    if (ofRank && (!known || std::pair(ofRank->step, ofRank->phase) < std::pair(known->step, known->phase)))
        script.firstNotFinite = ofRank;
}

/// The batches in a usual step. A script that fetches several for one backward pass does not accumulate.
int accumulationOf(const Script& script, std::int64_t backwards) {
    std::vector<std::int64_t> batches;
    std::int64_t steps = 0;
    for (const Period& row : script.steps) {
        batches.push_back((row.batches + row.steps / 2) / std::max<std::int64_t>(row.steps, 1));
        steps += row.steps;
    }
    std::ranges::sort(batches);
    const std::int64_t usual = steps > 0 ? std::min(batches[batches.size() / 2], (backwards + steps - 1) / steps) : 1;
    return static_cast<int>(std::clamp<std::int64_t>(usual, 1, 1 << 16));
}

/// The time of a step is that of the ordinary ones, and not of the samples.
void setStepFigures(Execution& execution, const Script& script, std::int64_t backwards) {
    std::vector<double> ordinary;
    std::vector<double> all;
    for (const Period& steps : script.steps) {
        all.push_back(steps.millisecondsInStep(steps.seconds.total()));
        if (!steps.sampled && steps.number > 1)
            ordinary.push_back(all.back());
    }
    execution.latency = script.inference ? script.inference->latency : summarise(ordinary.empty() ? all : ordinary);
    const ScriptRank& rank = script.ranks.at(script.shownRank);
    execution.repeat = static_cast<int>(std::min<std::int64_t>(rank.steady.steps, 1'000'000'000));
    if (auto& training = execution.conditions.training) {
        training->settings.accumulation = accumulationOf(script, backwards);
        training->settings.epochs = static_cast<int>(script.epochs.size());
        training->settings.steps = static_cast<int>(script.epochs.empty() ? rank.whole.steps : script.epochs[0].steps);
    }
}

std::string howFarText(const collected::Reached& reached) {
    const std::string place = reached.line.file.empty() ? "" : " at " + lineText(reached.line);
    return fmt::format("{} By then it had put {} on the GPU, and had {}.{}",
                       reached.timedOut ? "It reached no step within the time limit, and was ended" + place + "."
                       : place.empty()  ? "It ended before it had finished a step."
                                        : "It stopped" + place + ".",
                       reached.gpuBytes > 0 ? bytesText(reached.gpuBytes) : "nothing",
                       reached.hasCalledModel ? "called a model" : "called no model",
                       reached.timedOut ? " Raise the limit if its setting up takes longer." : "");
}

} // namespace

ScriptAssembler::ScriptAssembler(std::string file, Services services, std::size_t mostStepRows)
    : m_file(std::move(file)), m_services(std::move(services)), m_runs(mostStepRows) {}

void ScriptAssembler::accept(std::int64_t process, collected::Event event) {
    m_runs.accept(process, std::move(event));
}

std::vector<ScriptState> ScriptAssembler::states() const {
    std::vector<ScriptState> states;
    for (const RecordedRun& run : m_runs.runs())
        states.push_back(stateOf(run));
    return states;
}

bool ScriptAssembler::isWrittenTo() const {
    for (const RecordedRun& run : m_runs.runs()) {
        for (const RecordedProcess* process : run.processes) {
            if (!process->end && !process->fault && m_services.isAlive(process->about.host, process->about.pid) == true)
                return true;
        }
    }
    return false;
}

ScriptState ScriptAssembler::stateOf(const RecordedRun& run) const {
    if (run.command->exit)
        return ScriptState::Ended;
    bool anyEnded = false;
    bool anyElsewhere = false;
    for (const RecordedProcess* process : run.processes) {
        const bool hasEnded = process->end || process->fault;
        anyEnded |= hasEnded;
        if (!process->hasSteps() || hasEnded)
            continue;
        const auto alive = m_services.isAlive(process->about.host, process->about.pid);
        if (alive == true)
            return ScriptState::Running;
        anyElsewhere |= !alive;
    }
    // A notebook's kernel outlives its `with` block.
    const collected::Launch& launch = run.command->launch;
    const auto alive = m_services.isAlive(launch.host, launch.pid);
    if (alive == true && !(launch.command.empty() && anyEnded))
        return ScriptState::Running;
    return anyElsewhere || (!alive && !anyEnded) ? ScriptState::Unknown : ScriptState::Ended;
}

Run ScriptAssembler::layersOf(const RecordedProcess& process) {
    auto source = std::tuple(process.model, process.sample, process.about.optimizers);
    if (m_layers && source == m_layersSource)
        return *m_layers;
    try {
        m_layers = sampledLayers(m_file, process, m_services.unpack(process.sample));
    } catch (const Error& error) { // the steps are still good
        m_layers = sampledLayers(m_file, process, {});
        m_layers->notices.push_back(
            {NoticeCode::NotRecorded, std::string("Its sampled step cannot be read. ") + error.what()});
    }
    m_layersSource = std::move(source);
    return *m_layers;
}

Run ScriptAssembler::run(const RunChoice& choice) {
    const std::vector<RecordedRun> runs = m_runs.runs();
    const ChosenRun chosen = chooseRun(runs, choice);
    m_shown = runs[chosen.place];
    const collected::Launch& launch = m_shown.command->launch;
    Script script{.command = launch.command, .folder = launch.folder, .pid = launch.pid, .state = stateOf(m_shown)};
    if (const auto& exit = m_shown.command->exit)
        script.exitStatus = exit->signal != 0 ? 128 + exit->signal : exit->status;
    script.runs = static_cast<int>(runs.size());
    script.shownRun = static_cast<int>(chosen.place) + 1;
    const auto& processes = m_shown.trainers;
    const std::vector<Tallies> tallies = talliesOf(processes);
    for (std::size_t place = 0; place < processes.size(); ++place) {
        const collected::About& about = processes[place]->about;
        script.ranks.push_back(
            {about.rank, about.host, about.pid, about.devices, tallies[place].whole, tallies[place].steady});
        addLeaks(script, *processes[place], tallies[place]);
        addNotFinite(script, processes[place]->values.firstNotFinite(tallies[place].badLosses));
    }
    script.shownRank = chooseRank(script, chosen.rank);
    const RecordedProcess* shown = processes.empty() ? nullptr : processes[script.shownRank];
    Run run = shown ? layersOf(*shown) : Run{.file = m_file};

    for (const RecordedProcess* process : m_shown.processes) {
        if (process->outOfMemory && (!script.outOfMemory || script.outOfMemory->survived))
            script.outOfMemory = process->outOfMemory;
    }
    if (shown) {
        script.optimizers = shown->about.optimizers;
        script.steps = tallies[script.shownRank].steps;
        script.epochs = tallies[script.shownRank].epochs;
        script.validations = tallies[script.shownRank].validations;
        script.waits = shown->hostWaits();
        script.norms = shown->values.norms();
        script.watchesValues = shown->about.watchesValues;
        script.slowestRank = slowestRankOf(script.ranks);
        script.sampledBatch = shown->replicaBatch;
        script.loaderWorkers = shown->loaderWorkers;
        if (shown->infers) {
            script.inference = tallies[script.shownRank].calls.summary();
            run.settings.autocast = shown->mixedPrecision;
        }
        if (shown->scriptSteps)
            run.recording.push_back(shown->scriptSteps);
        addOtherRanks(script, tallies);
    }
    if (run.execution)
        setStepFigures(*run.execution, script, tallies.at(script.shownRank).backwards);

    auto [history, ofMemory] =
        scriptHistory(script, tallies, shown ? shown->hostMemory : std::vector<collected::HostMemory>());
    history.ending = endingText(script);
    Notices ofCauses;
    if (shown && !shown->about.devices.empty()) {
        Inquiry inquiry{script, *shown, tallies[script.shownRank]};
        findMemoryCauses(inquiry);
        findTimeCauses(inquiry);
        findCompileCauses(inquiry);
        ofCauses = std::move(inquiry.notices);
    }
    Notices notices = scriptFindings(script, history, shown);
    if (!history.ending.empty())
        notices.insert(notices.begin(), {NoticeCode::EndedEarly, history.ending});
    for (const Notices& more :
         {ofCauses, ofMemory, otherRunsNotice(runs, chosen.place), recordingNotices(script, shown), run.notices})
        notices.insert(notices.end(), more.begin(), more.end());
    run.notices = std::move(notices);
    run.label.date = launch.date;
    run.origin = Origin::Recorded;
    run.history = std::move(history);
    run.script = std::move(script);
    return run;
}

/// "" if it is running, or has ended well.
std::string ScriptAssembler::endingText(const Script& script) const {
    if (script.state != ScriptState::Ended)
        return {};
    std::string error;
    bool isCutOff = false;
    for (const RecordedProcess* process : m_shown.isFollowed ? m_shown.trainers : m_shown.processes) {
        error = error.empty() && process->end ? process->end->error : error;
        isCutOff |= process->hasSteps() && !process->end && !process->fault;
    }
    const auto endsItself = [](const RecordedProcess* it) {
        return it->scriptSteps || (it->reached && it->reached->timedOut);
    };
    if (error.empty() && std::ranges::any_of(m_shown.processes, endsItself)) // a forecast kills its own command
        return {};
    const auto exit = m_shown.isFollowed ? std::nullopt : m_shown.command->exit;
    const std::int64_t steps = script.shown() ? script.shown()->whole.steps : 0;
    const std::string when = steps == 0 ? "before its first step ended" : fmt::format("after step {}", steps);
    if (exit && exit->status == 0 && exit->signal == 0)
        return {};
    if (error.starts_with("KeyboardInterrupt"))
        return "The script was interrupted " + when + ".";
    if (!error.empty())
        return fmt::format("The script failed {}. {}", when,
                           script.outOfMemory && !script.outOfMemory->survived ? "It ran out of memory." : error);
    if (exit && exit->signal != 0)
        return fmt::format("The script was ended by a signal ({}) {}.{}", signalName(exit->signal), when,
                           isKillSignal(exit->signal) ? " The system sends that one when memory runs out." : "");
    if (exit)
        return fmt::format("The script ended with status {} {}.", exit->status, when);
    return isCutOff ? "The script stopped without a word " + when + ", as when it is killed." : "";
}

Notices ScriptAssembler::recordingNotices(const Script& script, const RecordedProcess* shown) const {
    Notices notices;
    const auto& processes = m_shown.processes;
    const auto faulty = std::find_if(processes.begin(), processes.end(), [](const auto* it) { return it->fault; });
    if (faulty != processes.end())
        notices.push_back({NoticeCode::RecordingOff,
                           "Recording turned itself off while the script went on. " + (*faulty)->fault.value_or("")});
    const auto reached = std::ranges::max_element(processes, {}, [](const RecordedProcess* it) {
        return it->reached ? 1 + it->reached->gpuBytes + it->reached->line.number : 0;
    });
    if (const auto last = reached == processes.end() ? std::nullopt : (*reached)->reached)
        notices.push_back({NoticeCode::HowFar, howFarText(*last)});
    if (!shown) {
        if (script.state == ScriptState::Ended && notices.empty() && !script.outOfMemory)
            notices.push_back({NoticeCode::NothingTrained,
                               processes.empty()
                                   ? "No Python that imports torch was reached. If the command does train, it may set "
                                     "PYTHONPATH without keeping its old value, start Python with -E, -I or -S, or "
                                     "run it in a container."
                                   : "The script imported torch, but neither called a model nor ran a backward pass."});
        return notices;
    }
    if (script.watchesValues)
        notices.push_back({NoticeCode::NotRecorded,
                           "Every operator's result was looked at, so the steps were slower than "
                           "they are otherwise, and none was sampled for the layers' costs."});
    for (const std::string& note : script.watchesValues ? std::vector<std::string>() : shown->notes)
        notices.push_back({NoticeCode::NotRecorded, note});
    if (script.inference && script.inference->firstPass && !shown->sample.empty())
        notices.push_back(
            {NoticeCode::HowSampled,
             "The latency and the layers are those of a later pass of generate(), which adds one token."});
    if (shown->sample.empty() && shown->notes.empty() && !script.watchesValues && script.state == ScriptState::Ended)
        notices.push_back({NoticeCode::NotRecorded, "The layers have no costs: those come from a whole step after the "
                                                    "first, in which a module is called."});
    const auto explain = [&](const char* text) { notices.push_back({NoticeCode::HowRecorded, text}); };
    if (shown->about.devices[0].kind == DeviceKind::Cpu)
        explain("On a CPU, memory is that of the whole process, with the collector and without the loader's workers. "
                "It is read every 10 ms, so a briefer peak may be missed.");
    else
        explain(shown->about.deviceClock
                    ? "Phases are timed on the device's clock, so a wait for data counts only while the device is idle."
                    : "Phases are timed on the host's clock, since this device has no timed events.");
    if (script.shown()->whole.seconds.data == 0)
        explain("No DataLoader feeds this script. So no time counts as data wait, and samples are counted by the "
                "sampled batch.");
    return notices;
}

} // namespace layerscope
