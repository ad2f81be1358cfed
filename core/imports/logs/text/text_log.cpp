#include "core/imports/logs/text/text_log.h"

#include "core/base/text.h"
#include "core/imports/logs/values/labelled_figures.h"
#include "core/imports/logs/values/quantity.h"
#include "core/imports/logs/values/timestamp.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace layerscope {
namespace {

constexpr double mebibyte = 1024.0 * 1024;

struct TextFormat {
    std::string_view source;
    std::string_view seriesName;
    /// What comes just before the memory, and just before the epoch or step, anywhere in the line. So prefixes such as
    /// a time or a rank do not matter. TorchDrug's epoch is on an earlier line.
    std::string_view beforeMemory;
    std::string_view beforeX;
    /// What tells it from a line in somebody's own words: the text right after the memory, and a word anywhere.
    std::string_view afterMemory;
    std::string_view sign;
    XUnit xUnit;
    /// The unit that the framework really uses, whatever the line calls it.
    double bytesPerUnit;
    Reset reset;
    Measures measures = Measures::PeakAllocated;
};

constexpr auto formats = std::to_array<TextFormat>({
    {"TorchDrug", "max GPU memory", "GPU memory: ", "", " MiB", "", XUnit::Epoch, 1e6, Reset::EachEpoch},
    {"MMEngine", "memory", "memory: ", "Epoch(train)", "", "lr", XUnit::Epoch, mebibyte, Reset::EachLine},
    {"MMEngine", "memory", "memory: ", "Iter(train)", "", "lr", XUnit::Step, mebibyte, Reset::EachLine},
    {"MMCV", "memory", "memory: ", "Epoch [", "", "lr", XUnit::Epoch, mebibyte, Reset::Never},
    {"MMCV", "memory", "memory: ", "Iter [", "", "lr", XUnit::Step, mebibyte, Reset::Never},
    {"detectron2", "max_mem", "max_mem: ", " iter: ", "M", "", XUnit::Step, mebibyte, Reset::Never},
    {"torchvision", "max mem", "max mem: ", "Epoch: [", "", "", XUnit::Epoch, mebibyte, Reset::Never},
    {"Swin", "mem", "mem ", "Train: [", "MB", "eta ", XUnit::Epoch, mebibyte, Reset::Never},
    {"torchtitan", "memory", "memory: ", "step: ", "GiB(", "", XUnit::Step, 1024 * mebibyte, Reset::EachLine,
     Measures::PeakReserved},
});

/// A line that gives a card's name, and its size in GiB.
struct CardFormat {
    std::string_view sign;
    std::string_view beforeSize;
    std::string_view afterSize;
    /// Otherwise the name is between the sign and the size.
    bool isNameLast = false;
};

constexpr auto cardFormats = std::to_array<CardFormat>({
    // torchtitan's "CUDA capacity: NVIDIA H100 with 79.10GiB memory".
    {" capacity: ", " with ", "GiB memory"},
    // fairseq lists every rank's card, and then logs the memory of rank 0.
    {" 0: capabilities = ", "total memory = ", " GB ; name = ", true},
});

/// Whether `rest`, which follows a number, is what the format writes there. A line that is cut may have only its start.
bool endsAsFormat(std::string_view rest, const TextFormat& format, bool whole) {
    if (!format.afterMemory.empty())
        return rest.starts_with(format.afterMemory) || (!whole && format.afterMemory.starts_with(rest));
    if (rest.empty() || rest[0] == ',' || rest.starts_with("  "))
        return true;
    rest = trimmed(rest);
    return !isByteUnit(rest.substr(0, rest.find_first_of(" ,;|)\t")));
}

/// The number after `marker`, leaving in `rest` what follows it.
std::optional<double> numberAfter(std::string_view text, std::string_view marker, std::string_view& rest) {
    if (marker.starts_with(' ') && text.starts_with(marker.substr(1)))
        marker.remove_prefix(1);
    const auto found = textAfter(text, marker);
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

/// An epoch's time, as "0:00:30". Where the file ends in it, two digits of seconds show that none of it is missing.
std::optional<double> epochSeconds(std::string_view clock, bool isWhole) {
    if (!isWhole && (std::ranges::count(clock, ':') != 2 || clock.size() - clock.rfind(':') < 3))
        return std::nullopt;
    const auto time = parseTimestamp(clock);
    return time ? std::optional(time->seconds) : std::nullopt;
}

} // namespace

TextLog::TextLog(const LogOptions& options) : m_chosenUnit(bytesPerUnit(options.unit)), m_yolo(m_chosenUnit) {}

bool TextLog::read(const Line& line) {
    return m_yolo.readProgress(line.text) || (textAfter(line.text, "mem") && (readMemory(line) || readCard(line))) ||
           m_yolo.readOther(line.text) || readEpochFigures(line);
}

bool TextLog::readMemory(const Line& line) {
    const auto tryFormat = [&](std::size_t index) {
        const TextFormat& format = formats[index];
        std::string_view rest;
        std::optional<double> x = m_endedEpoch;
        if (!format.beforeX.empty())
            x = numberAfter(line.text, format.beforeX, rest);
        if (!x)
            return false;
        const auto value = textAfter(line.text, format.beforeMemory);
        rest = value.value_or("");
        const auto number = takeNumber(rest);
        if (!number || !endsAsFormat(rest, format, line.whole) || !contains(line.text, format.sign))
            return false;
        Track& track = m_tracks[index];
        const std::size_t digits = value->size() - rest.size();
        if (!line.whole && rest.empty() && (digits < track.digits || format.beforeX.empty()))
            m_findings.droppedCutLine = true;
        else
            track.points.add(*x, *number * m_chosenUnit.value_or(format.bytesPerUnit));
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
    return false;
}

bool TextLog::readCard(const Line& line) {
    for (const CardFormat& format : cardFormats) {
        std::string_view rest;
        const auto card = textAfter(line.text, format.sign);
        const auto size = card ? numberAfter(*card, format.beforeSize, rest) : std::nullopt;
        if (!card || !size || !rest.starts_with(format.afterSize) || !(*size > 0 && *size < 1e6))
            continue;
        const std::string_view name =
            format.isNameLast ? rest.substr(format.afterSize.size()) : card->substr(0, card->find(format.beforeSize));
        m_card = {std::string(trimmed(name.substr(0, 100))), std::llround(*size * 1024 * mebibyte), line.number};
        return true;
    }
    return false;
}

bool TextLog::readEpochFigures(const Line& line) {
    const std::string_view text = line.text;
    std::string_view rest;
    if (textAfter(text, "Epoch")) {
        if (const auto number = numberAfter(text, "Epoch ", rest); number && isOneOf(trimmed(rest), "begin end")) {
            m_endedEpoch = trimmed(rest) == "end" ? std::optional(std::llround(*number)) : std::nullopt;
            return true;
        }
        const auto number = numberAfter(text, "Epoch: [", rest);
        const auto total = number ? textAfter(rest, "Total time: ") : std::nullopt;
        if (const auto seconds = total ? epochSeconds(total->substr(0, total->find(" (")), line.whole) : std::nullopt)
            m_findings.epoch(std::llround(*number)).seconds = seconds;
        return total.has_value();
    }
    if (const auto number = numberAfter(text, "EPOCH ", rest)) { // Swin's
        const auto seconds = epochSeconds(textAfter(rest, " training takes ").value_or(""), line.whole);
        if (seconds)
            m_findings.epoch(std::llround(*number)).seconds = seconds;
        return seconds.has_value();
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
    } else if (const auto average = textAfter(line.text, "average "); average && line.whole) {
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
    const auto capacity = m_card ? std::optional(m_card->bytes) : std::nullopt;
    findings.log.history.device = m_card ? m_card->name : "";
    for (const auto& [index, track] : m_tracks) {
        const TextFormat& format = formats[index];
        if (findings.log.history.series.empty())
            findings.log.history.source = format.source;
        findings.addSeries({std::string(format.seriesName), format.measures, format.reset, format.xUnit, {}, capacity},
                           track.points);
    }
    if (findings.log.history.series.empty() && !m_yolo.empty())
        findings.log.history.source = "Ultralytics";
    m_yolo.addTo(findings);
    if (findings.log.history.series.empty()) {
        if (!m_sawTorchDrug)
            return std::nullopt;
        findings.log.history.source = formats[0].source;
    }
    return std::move(findings).finish();
}

} // namespace layerscope
