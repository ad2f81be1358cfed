#include "core/analysis/script/causes.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace layerscope {
namespace {

using collected::HostMemory;

/// The samples of the first steps take memory of their own.
constexpr std::int64_t firstOrdinaryStep = 8;
constexpr std::int64_t mebibyte = 1 << 20;

/// The first reading from that step on, or else the last. There must be one.
const HostMemory& readingAt(const std::vector<HostMemory>& readings, std::int64_t step) {
    const auto found = std::ranges::lower_bound(readings, step, {}, &HostMemory::step);
    return found == readings.end() ? readings.back() : *found;
}

void validationGraphs(Inquiry& inquiry) {
    const Script& script = inquiry.script;
    const collected::Habit* habit = inquiry.process.habit("validation_graph");
    if (!habit || script.inference)
        return;
    std::int64_t peak = 0;
    for (const Period& pass : script.validations)
        peak = std::max(peak, pass.fullest().peakAllocated.value_or(0));
    // A process keeps what validation has taken, so only the first epoch shows what training needs.
    const std::int64_t training = script.epochs.empty() ? 0 : script.epochs[0].fullest().peakAllocated.value_or(0);
    const bool raisesPeak = training > 0 && peak > training + training / 5;
    inquiry.add(
        {NoticeCode::ValidationGraphs,
         habit->line,
         {},
         raisesPeak ? std::optional(peak - training) : std::nullopt,
         !raisesPeak},
        fmt::format(
            "Validation builds autograd graphs. The model is called{} with gradients on, and keeps its activations for "
            "a backward pass that never comes. {}Call it inside torch.no_grad() or torch.inference_mode().",
            atLineText(habit->line),
            raisesPeak ? fmt::format("Validation peaks at {}, and the first epoch at {}. ", bytesText(peak),
                                     bytesText(training))
                       : ""));
}

/// The readings of one set of workers, up to where their memory has nearly stopped rising. Empty unless that rise is
/// large and gradual: a new process's memory jumps once, as it copies the pages of the interpreter and of the weights.
std::span<const HostMemory> steadyRiseIn(std::span<const HostMemory> readings) {
    constexpr std::int64_t fewestSteps = 16;
    const std::int64_t first = readings.front().workerBytes;
    const std::int64_t rise = std::ranges::max(readings, {}, &HostMemory::workerBytes).workerBytes - first;
    std::size_t count = 1;
    std::int64_t largestJump = 0;
    for (; count < readings.size() && readings[count - 1].workerBytes - first < rise - rise / 20; ++count)
        largestJump = std::max(largestJump, readings[count].workerBytes - readings[count - 1].workerBytes);
    const bool isLarge = rise >= std::max<std::int64_t>(48, std::int64_t{24} * readings.front().workers) * mebibyte;
    const bool isGradual = largestJump <= rise / 2 && readings[count - 1].step - readings.front().step >= fewestSteps;
    return isLarge && isGradual ? readings.first(count) : std::span<const HostMemory>();
}

void workerMemory(Inquiry& inquiry) {
    std::vector<HostMemory> readings = inquiry.process.hostMemory;
    std::erase_if(readings, [](const HostMemory& it) { return it.workers <= 0 || it.workerBytes < 0 || it.step < 0; });
    std::span<const HostMemory> rising;
    std::int64_t highest = 0;
    for (auto start = readings.begin(); start != readings.end();) {
        const auto end = std::find_if(start, readings.end(),
                                      [&](const HostMemory& it) { return it.firstWorker != start->firstWorker; });
        const std::span<const HostMemory> ofSet(start, end);
        const std::int64_t top = std::ranges::max(ofSet, {}, &HostMemory::workerBytes).workerBytes;
        if (const auto found = steadyRiseIn(ofSet); !found.empty() && top > highest) {
            rising = found;
            highest = top;
        }
        start = end;
    }
    if (rising.empty())
        return;
    const collected::Loader& loader = inquiry.process.loader;
    const std::string cause =
        loader.items > 0
            ? fmt::format("The dataset's {} has {} Python objects. A worker copies each page of them that it reads{}, "
                          "since Python counts references there. Keep them in one NumPy array or tensor.",
                          loader.holder, groupedText(loader.items), atLineText(loader.used))
        : !loader.holder.empty() ? fmt::format("The dataset adds to {}{}, and each worker has a copy of its own. "
                                               "Remove that cache, or keep it on disk or in shared memory.",
                                               loader.holder, atLineText(loader.used))
                                 : "Look in the dataset for a cache, or for a long Python list or dict, which each "
                                   "worker copies as it reads. Keep such data in one NumPy array or tensor.";
    inquiry.add(
        {NoticeCode::WorkerMemory,
         loader.used.file.empty() ? loader.line : loader.used,
         {},
         highest - rising.front().workerBytes},
        fmt::format("The memory of the loader's workers grows from {} to {}. {} More workers would make it worse.",
                    bytesText(rising.front().workerBytes), bytesText(highest), cause));
}

} // namespace

void findMemoryCauses(Inquiry& inquiry) {
    validationGraphs(inquiry);
    workerMemory(inquiry);
}

std::optional<std::int64_t> hostRiseUntil(const RecordedProcess& process, std::int64_t step) {
    if (process.hostMemory.empty())
        return std::nullopt;
    std::int64_t highest = 0;
    const HostMemory& early = readingAt(process.hostMemory, firstOrdinaryStep);
    for (const HostMemory& each : process.hostMemory)
        highest = each.step >= early.step && each.step <= step ? std::max(highest, each.processBytes) : highest;
    return early.processBytes > 0 && highest - early.processBytes > 4 * mebibyte
               ? std::optional(highest - early.processBytes)
               : std::nullopt;
}

void confirmLeaksOfObjects(std::vector<Leak>& leaks, const RecordedProcess& process) {
    const auto& readings = process.hostMemory;
    double rise = 0;
    double rate = 0;
    if (!readings.empty()) {
        const HostMemory& last = readings.back();
        const HostMemory& first = readingAt(readings, std::max(firstOrdinaryStep, last.step / 5));
        const HostMemory& middle = readingAt(readings, first.step / 2 + last.step / 2);
        const auto between = [](const HostMemory& from, const HostMemory& to) {
            return static_cast<double>(to.processBytes) - static_cast<double>(from.processBytes);
        };
        rise = between(first, last);
        if (last.step > first.step && std::min(between(first, middle), between(middle, last)) > rise / 7)
            rate = rise / (static_cast<double>(last.step) - static_cast<double>(first.step));
    }
    double unexplained = rate;
    for (const Leak& leak : leaks)
        unexplained -= leak.device == "cpu" && leak.freedAfterSteps == 0 ? leak.bytesPerStep : 0;
    const auto isObjects = [](const Leak& it) {
        return it.holder.keeps == Keeps::Objects && it.holder.kind != "hooks";
    };
    const auto largest = std::ranges::find_if(leaks, isObjects);
    // An object of a class, such as a figure, may own far more memory in C than Python knows of.
    const auto leastShare = [](const Leak& it) {
        return isOneOf(it.holder.item, "dict list tuple str") ? 0.01 : 0.001;
    };
    if (largest != leaks.end() && rise > 32.0 * mebibyte && unexplained > rate / 2 &&
        largest->bytesPerStep > rate * leastShare(*largest))
        largest->bytesPerStep += unexplained;
    std::erase_if(leaks, [&](const Leak& it) {
        return isObjects(it) && (rise < 4.0 * mebibyte || it.bytesPerStep > 3 * rate || it.bytesPerStep < rate / 5);
    });
}

std::string atLineText(const CodeLine& line) {
    return line.file.empty() ? "" : " at " + lineText(line);
}

} // namespace layerscope
