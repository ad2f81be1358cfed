#include "core/analysis/script/recorded_process.h"

#include <algorithm>

namespace layerscope {
namespace {

constexpr std::size_t mostHostReadings = 4096;

struct EventTaker {
    RecordedProcess& process;

    void operator()(collected::About& about) const { process.about = std::move(about); }
    void operator()(collected::LiveModel& model) const {
        if (std::exchange(process.infers, false)) { // what was seen of its calls is not of the training
            process.sample.clear();
            process.timedSamples = process.sampledBatch = 0;
            process.waits.clear();
            process.probes.clear();
            process.notes.clear();
            process.hostMemory.clear();
            process.stacks = {};
        }
        process.model = std::make_shared<const collected::LiveModel>(std::move(model));
    }
    void operator()(collected::InferenceModel& model) const {
        process.infers = true;
        process.model = std::make_shared<const collected::LiveModel>(std::move(model));
    }
    void operator()(collected::Reached& reached) const { process.reached = std::move(reached); }
    void operator()(collected::Iteration& iteration) const {
        if (process.outOfMemory && iteration.optimizer)
            process.outOfMemory->survived = true;
        if (!process.hasTrained()) {
            collected::Iteration call = iteration;
            call.optimizer = call.infers ? std::optional<std::size_t>(0) : std::nullopt;
            call.batches = call.infers ? 1 : call.batches;
            process.callCount += call.infers ? 1 : 0;
            process.calls.add(std::move(call));
        }
        process.tally.add(std::move(iteration));
    }
    void operator()(const collected::Late& late) const {
        process.tally.amend(late);
        process.calls.amend(late);
    }
    void operator()(collected::Sample& sample) const {
        process.scriptSteps = sample.scriptSteps ? sample.scriptSteps : process.scriptSteps;
        if (sample.operatorLog && sample.model && (sample.timings || sample.scriptSteps)) {
            process.model = std::make_shared<const collected::LiveModel>(std::move(*sample.model));
            process.sample = {sample.operatorLog, sample.timings};
            std::erase(process.sample, nullptr);
            process.replicaBatch = std::max(sample.batch, 0);
            process.loaderWorkers = sample.loaderWorkers;
            process.mixedPrecision = sample.mixedPrecision;
            process.sampledBatch = std::max({sample.batch, sample.wholeBatch, 0});
        } else if (sample.timings && !process.sample.empty()) {
            process.sample.back() = sample.timings;
            ++process.timedSamples;
            process.waits.insert(process.waits.end(), sample.waits.begin(), sample.waits.end());
        }
        process.kernelTimes = sample.kernelTimes;
    }
    void operator()(collected::Probe& probe) const { process.probes.push_back(std::move(probe)); }
    void operator()(collected::Released& released) const { process.released.push_back(std::move(released)); }
    void operator()(collected::Stacks& stacks) const { process.stacks = std::move(stacks); }
    void operator()(const collected::HostMemory& memory) const {
        auto& readings = process.hostMemory;
        if (readings.size() >= mostHostReadings)
            readings.erase(std::remove_if(readings.begin(), readings.end(),
                                          [&](const auto& it) { return (&it - readings.data()) % 2 == 1; }),
                           readings.end());
        readings.push_back(memory);
    }
    void operator()(collected::Loader& loader) const { process.loader = std::move(loader); }
    void operator()(collected::Habit& habit) const { process.habits.push_back(std::move(habit)); }
    void operator()(collected::Compile& compile) const { process.compiles.push_back(std::move(compile)); }
    void operator()(collected::OutOfMemory& error) const {
        error.failure.step = process.tallies().whole.steps + 1;
        if (error.samples > 0)
            error.failure.batch = error.samples;
        process.outOfMemory = std::move(error.failure);
    }
    void operator()(collected::Values& line) const {
        const std::int64_t step = process.tally.stepOf(line.iteration);
        process.values.add(std::move(line), step);
    }
    void operator()(collected::Note& note) const { process.notes.push_back(std::move(note.text)); }
    void operator()(collected::Fault& fault) const { process.fault = std::move(fault.text); }
    void operator()(collected::End& end) const { process.end = std::move(end); }
    // These two are the command's, and no process's.
    void operator()(const collected::Launch& /*launch*/) const {}
    void operator()(const collected::Exit& /*exit*/) const {}
};

} // namespace

void RecordedProcess::accept(collected::Event event) {
    std::visit(EventTaker{*this}, event);
}

const collected::Habit* RecordedProcess::habit(std::string_view kind) const {
    const auto found = std::ranges::find(habits, kind, &collected::Habit::kind);
    return found == habits.end() ? nullptr : &*found;
}

std::vector<HostWait> RecordedProcess::hostWaits() const {
    std::vector<HostWait> merged;
    for (const HostWait& wait : waits) {
        auto same = std::find_if(merged.begin(), merged.end(), [&](const HostWait& it) {
            return it.line == wait.line && it.operatorName == wait.operatorName;
        });
        if (same == merged.end())
            same = merged.insert(same, {wait.line, wait.operatorName});
        same->calls += wait.calls / timedSamples;
        same->milliseconds += wait.milliseconds / timedSamples;
    }
    std::stable_sort(merged.begin(), merged.end(),
                     [](const HostWait& a, const HostWait& b) { return a.milliseconds > b.milliseconds; });
    return merged;
}

} // namespace layerscope
