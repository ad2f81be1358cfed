#include "core/model/recording/script.h"

#include "core/model/layers/model.h"

#include <algorithm>
#include <numeric>

namespace layerscope {

TimeSplit& TimeSplit::operator+=(const TimeSplit& more) {
    for (const StepPart& part : stepParts)
        this->*part.seconds += more.*part.seconds;
    return *this;
}

Period& Period::operator+=(const Period& later) {
    steps += later.steps;
    batches += later.batches;
    samples += later.samples;
    elements = std::max(elements, later.elements);
    seconds += later.seconds;
    sampled |= later.sampled;
    stepsWithLoss += later.stepsWithLoss;
    losses.resize(std::max(losses.size(), later.losses.size()));
    std::transform(later.losses.begin(), later.losses.end(), losses.begin(), losses.begin(), std::plus());
    memory.resize(std::max(memory.size(), later.memory.size()));
    for (std::size_t device = 0; device < later.memory.size(); ++device) {
        MemoryReading& own = memory[device];
        const MemoryReading& more = later.memory[device];
        own = {std::max(own.peakAllocated, more.peakAllocated), std::max(own.peakReserved, more.peakReserved),
               more.held ? more.held : own.held};
    }
    return *this;
}

MemoryReading Period::fullest() const {
    MemoryReading most;
    for (const MemoryReading& reading : memory) {
        most = {std::max(most.peakAllocated, reading.peakAllocated), std::max(most.peakReserved, reading.peakReserved),
                std::max(most.held, reading.held)};
    }
    return most;
}

std::optional<double> Period::meanLoss() const {
    if (stepsWithLoss == 0)
        return std::nullopt;
    return std::accumulate(losses.begin(), losses.end(), 0.0) / static_cast<double>(stepsWithLoss);
}

std::optional<double> Period::samplesPerSecond() const {
    const double time = seconds.total();
    return samples > 0 && time > 0 ? std::optional(static_cast<double>(samples) / time) : std::nullopt;
}

double Period::millisecondsInStep(double someSeconds) const {
    return 1000 * someSeconds / static_cast<double>(std::max<std::int64_t>(steps, 1));
}

std::string Script::title() const {
    if (command.empty())
        return "notebook";
    for (const std::string& word : command) { // under `sh -c` the script is inside a word
        if (const auto end = std::min((word + ' ').find(".py "), word.find(".py;")); end != std::string::npos) {
            const std::string start = word.substr(0, end + 3);
            return fileName(word.ends_with(".py") && !command[0].ends_with("sh") ? start
                                                                                 : start.substr(start.rfind(' ') + 1));
        }
    }
    const bool takesScript = command.size() > 2 && (command[1] == "-m" || command[0].ends_with("sh"));
    return takesScript ? command[2].substr(0, 60) : fileName(command.size() == 2 ? command[1] : command[0]);
}

std::string Script::rankName(std::size_t place) const {
    const auto rank = ranks.at(place).rank;
    const auto isSame = [&](const ScriptRank& other) { return other.rank == rank; };
    if (rank && std::count_if(ranks.begin(), ranks.end(), isSame) == 1)
        return "rank " + std::to_string(*rank);
    return "process " + std::to_string(place + 1);
}

std::string Script::partName(const std::string& part) const {
    const bool isOfRank = !part.starts_with("run") && (ranks.size() > 1 || (shown() && shown()->rank));
    return isOfRank ? "run " + std::to_string(shownRun) + ", " + part : part;
}

std::string lineText(const CodeLine& line) {
    return fileName(line.file) + ":" + std::to_string(line.number);
}

} // namespace layerscope
