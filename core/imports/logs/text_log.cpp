#include "core/imports/logs/text_log.h"

#include "core/base/text.h"
#include "core/imports/logs/quantity.h"

#include <array>
#include <charconv>
#include <cmath>
#include <cstring>

namespace layerscope {
namespace {

constexpr double mebibyte = 1024.0 * 1024;

struct TextFormat {
    std::string_view source;
    std::string_view seriesName;
    /// What comes just before the memory, and just before the epoch or step, anywhere in the line. So prefixes such as
    /// a time or a rank do not matter. Empty where the format has its own code below.
    std::string_view beforeMemory;
    std::string_view beforeX;
    XUnit xUnit;
    /// The unit that the framework really uses, whatever the line calls it.
    double bytesPerUnit;
    Measures measures;
    Reset reset;
};

constexpr auto formats = std::to_array<TextFormat>({
    {"TorchDrug", "max GPU memory", "GPU memory: ", "", XUnit::Epoch, 1e6, Measures::PeakAllocated, Reset::EachEpoch},
    {"Ultralytics", "GPU_mem", "", "", XUnit::Epoch, 1024 * mebibyte, Measures::CurrentReserved, Reset::NotAPeak},
    {"MMEngine", "memory", "memory: ", "Epoch(train)", XUnit::Epoch, mebibyte, Measures::PeakAllocated,
     Reset::EachLine},
    {"MMEngine", "memory", "memory: ", "Iter(train)", XUnit::Step, mebibyte, Measures::PeakAllocated, Reset::EachLine},
    {"MMCV", "memory", "memory: ", "Epoch [", XUnit::Epoch, mebibyte, Measures::PeakAllocated, Reset::Never},
    {"MMCV", "memory", "memory: ", "Iter [", XUnit::Step, mebibyte, Measures::PeakAllocated, Reset::Never},
    {"detectron2", "max_mem", "max_mem: ", " iter: ", XUnit::Step, mebibyte, Measures::PeakAllocated, Reset::Never},
    {"torchvision", "max mem", "max mem: ", "Epoch: [", XUnit::Epoch, mebibyte, Measures::PeakAllocated, Reset::Never},
});
constexpr std::size_t ultralytics = 1;

/// Faster than string_view::find, which stops at every occurrence of the first letter.
std::optional<std::string_view> after(std::string_view text, std::string_view marker) {
    const auto* found = static_cast<const char*>(memmem(text.data(), text.size(), marker.data(), marker.size()));
    if (!found)
        return std::nullopt;
    return text.substr(found - text.data() + marker.size());
}

/// Reads a number past any spaces and opening brackets, and removes it from `text`.
std::optional<double> takeNumber(std::string_view& text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t["), text.size()));
    double number = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (error != std::errc())
        return std::nullopt;
    text.remove_prefix(end - text.data());
    return number;
}

/// The number after `marker`, leaving in `rest` what follows it.
std::optional<double> numberAfter(std::string_view text, std::string_view marker, std::string_view& rest) {
    if (marker.starts_with(' ') && text.starts_with(marker.substr(1)))
        marker.remove_prefix(1);
    const auto found = after(text, marker);
    rest = found.value_or("");
    return found ? takeNumber(rest) : std::nullopt;
}

std::optional<double> secondsPer(std::string_view unit) {
    constexpr std::array<std::pair<std::string_view, double>, 4> units{
        {{"sec", 1}, {"min", 60}, {"hour", 3600}, {"day", 86400}}};
    for (const auto& [name, seconds] : units) {
        if (trimmed(unit).starts_with(name))
            return seconds;
    }
    return std::nullopt;
}

} // namespace

bool TextLog::read(const Line& line) {
    return (after(line.text, "mem") && readMemory(line)) || (m_sawUltralyticsHeader && readUltralytics(line.text)) ||
           readEpochFigures(line);
}

bool TextLog::readMemory(const Line& line) {
    const auto tryFormat = [&](std::size_t index) {
        const TextFormat& format = formats[index];
        std::string_view rest;
        std::optional<double> x = m_endedEpoch;
        if (!format.beforeX.empty())
            x = numberAfter(line.text, format.beforeX, rest);
        if (!x || format.beforeMemory.empty())
            return false;
        const auto value = after(line.text, format.beforeMemory);
        rest = value.value_or("");
        const auto number = takeNumber(rest);
        // "Epoch [3/10] ... memory: 2.5 GB" is somebody's own loop, in which the unit is not MMCV's.
        if (!number || (format.source.starts_with("MM") &&
                        (!contains(line.text, "lr") || bytesPerUnit(trimmed(rest.substr(0, rest.find(',')))))))
            return false;
        Track& track = m_tracks[index];
        const std::size_t digits = value->size() - rest.size();
        if (!line.whole && rest.empty() && (digits < track.digits || format.beforeX.empty()))
            m_findings.droppedCutLine = true;
        else
            track.points.add(*x, *number * format.bytesPerUnit);
        track.digits = digits;
        return true;
    };
    // A log keeps to its format, so the one already seen is tried first.
    if (!m_tracks.empty() && tryFormat(m_tracks.begin()->first))
        return true;
    for (std::size_t index = 0; index < formats.size(); ++index) {
        if (tryFormat(index))
            return true;
    }
    const bool isHeader =
        contains(line.text, "Epoch") && (contains(line.text, "GPU_mem ") || contains(line.text, "gpu_mem "));
    m_sawUltralyticsHeader |= isHeader;
    return isHeader;
}

/// Reads "3/100  4.21G" anywhere in the line, since a prefix may come before it.
bool TextLog::readUltralytics(std::string_view text) {
    for (auto slash = text.find('/'); slash != std::string_view::npos; slash = text.find('/', slash + 1)) {
        const auto start = slash == 0 ? 0 : text.find_last_not_of("0123456789", slash - 1) + 1;
        const auto epoch = parseInteger(text.substr(start, slash - start));
        std::string_view rest = text.substr(slash + 1);
        if (!epoch || !takeNumber(rest) || !rest.starts_with(' '))
            continue;
        if (const auto memory = takeNumber(rest); memory && (rest == "G" || rest.starts_with("G "))) {
            m_tracks[ultralytics].points.add(static_cast<double>(*epoch), *memory * formats[ultralytics].bytesPerUnit);
            return true;
        }
    }
    return false;
}

bool TextLog::readEpochFigures(const Line& line) {
    const std::string_view text = line.text;
    std::string_view rest;
    if (after(text, "Epoch")) {
        if (const auto number = numberAfter(text, "Epoch ", rest); number && isOneOf(trimmed(rest), "begin end")) {
            m_endedEpoch = trimmed(rest) == "end" ? std::optional(std::llround(*number)) : std::nullopt;
            return true;
        }
        const auto number = numberAfter(text, "Epoch: [", rest);
        const auto total = number && line.whole ? after(rest, "Total time: ") : std::nullopt;
        if (const auto seconds = total ? parseTimestamp(total->substr(0, total->find(" ("))) : std::nullopt)
            m_findings.epoch(std::llround(*number)).seconds = seconds;
        return total.has_value();
    }
    if (m_endedEpoch && contains(text, "Evaluate on")) // the metrics that follow are not the epoch's
        m_endedEpoch.reset();
    return m_endedEpoch && readTorchDrugFigures(line, *m_endedEpoch);
}

bool TextLog::readTorchDrugFigures(const Line& line, std::int64_t epoch) {
    std::string_view rest;
    if (const auto duration = numberAfter(line.text, "duration: ", rest); duration && secondsPer(rest)) {
        m_findings.epoch(epoch).seconds = *duration * secondsPer(rest).value_or(1);
    } else if (const auto speed = numberAfter(line.text, "speed: ", rest); speed && contains(rest, "batch")) {
        m_findings.epoch(epoch).batchesPerSecond = speed;
    } else if (const auto average = after(line.text, "average "); average && line.whole) {
        const auto colon = average->rfind(": ");
        const auto value =
            colon == std::string_view::npos ? std::nullopt : parseReal(trimmed(average->substr(colon + 2)));
        if (!value)
            return false;
        auto& averages = m_findings.epoch(epoch).averages;
        const std::string name(average->substr(0, std::min<std::size_t>(colon, 200)));
        std::erase_if(averages, [&](const auto& earlier) { return earlier.first == name; }); // of a resumed run
        constexpr std::size_t mostAverages = 200;
        if (averages.size() < mostAverages)
            averages.emplace_back(name, *value);
    } else {
        return false;
    }
    m_sawTorchDrug = true;
    return true;
}

std::optional<Log> TextLog::result() const {
    Findings findings = m_findings;
    for (const auto& [index, track] : m_tracks) {
        const TextFormat& format = formats[index];
        if (findings.log.history.series.empty())
            findings.log.history.source = format.source;
        findings.addSeries({std::string(format.seriesName), format.measures, format.reset, format.xUnit}, track.points);
    }
    if (findings.log.history.series.empty()) {
        if (!m_sawTorchDrug)
            return std::nullopt;
        findings.log.history.source = formats[0].source;
    }
    return std::move(findings).finish();
}

} // namespace layerscope
