#include "core/imports/logs/text/yolo_log.h"

#include "core/base/text.h"
#include "core/imports/logs/values/quantity.h"

#include <QVersionNumber>

namespace layerscope {
namespace {

constexpr double gigabyte = 1e9;
constexpr double gibibyte = 1 << 30;

/// From a banner such as "Ultralytics YOLOv8.0.200 🚀 Python-3.10.12" or "YOLOv5 🚀 v7.0 Python-3.10.12".
std::optional<double> unitOfBanner(std::string_view text) {
    if (!textAfter(text, "torch"))
        return std::nullopt;
    if (auto rest = textAfter(text, "Ultralytics ")) {
        rest->remove_prefix(rest->starts_with("YOLOv") ? 5 : 0);
        const auto version = QVersionNumber::fromString(QLatin1String(rest->data(), std::ssize(*rest)));
        if (version.segmentCount() == 3)
            return version < QVersionNumber(8, 3, 76) ? gigabyte : gibibyte;
    }
    const bool isOlderFamily = textAfter(text, "YOLOv5 ") || textAfter(text, "YOLOv3 ") || textAfter(text, "YOLOR ");
    return isOlderFamily ? std::optional(gigabyte) : std::nullopt;
}

} // namespace

bool YoloLog::readOther(std::string_view text) {
    if (const auto unit = unitOfBanner(text))
        m_knownUnit = unit;
    const bool isLowerCase = textAfter(text, "gpu_mem ").has_value();
    if ((!isLowerCase && !textAfter(text, "GPU_mem ")) || !contains(text, "Epoch") ||
        std::any_of(text.begin() + static_cast<std::ptrdiff_t>(text.find("Epoch")), text.end(),
                    [](char c) { return c == '=' || c == ':'; }))
        return false;
    if (auto rest = textAfter(text, isLowerCase ? "gpu_mem " : "GPU_mem ").value_or(""); takeNumber(rest))
        return false; // somebody's own line, with its figure
    // Only YOLOv5 and its forks have these columns.
    if (isLowerCase || contains(text, "obj_loss") || contains(text, "train_loss"))
        m_knownUnit = gigabyte;
    return m_sawHeader = true;
}

/// Reads "3/100  4.21G" anywhere in the line, since a prefix may come before it.
bool YoloLog::readProgress(std::string_view text) {
    for (auto slash = m_sawHeader ? text.find('/') : std::string_view::npos; slash != std::string_view::npos;
         slash = text.find('/', slash + 1)) {
        const auto start = slash == 0 ? 0 : text.find_last_not_of("0123456789", slash - 1) + 1;
        const auto epoch = parseInteger(text.substr(start, slash - start));
        std::string_view rest = text.substr(slash + 1);
        if (!epoch || !takeNumber(rest) || !rest.starts_with(' '))
            continue;
        const auto memory = takeNumber(rest);
        if (!memory || (rest != "G" && !rest.starts_with("G ")))
            continue;
        // Ultralytics counts epochs from 1, and began to draw its bar with lines long after it had changed the unit.
        if (!m_knownUnit && (*epoch == 0 || textAfter(rest, "\u2501") || textAfter(rest, "\u2500")))
            m_knownUnit = *epoch == 0 ? gigabyte : gibibyte;
        m_guessedUnit |= !m_knownUnit && !m_chosenUnit;
        m_points.add(static_cast<double>(*epoch), *memory * m_chosenUnit.value_or(m_knownUnit.value_or(gibibyte)));
        return true;
    }
    return false;
}

void YoloLog::addTo(Findings& findings) const {
    findings.addSeries({"GPU_mem", Measures::CurrentReserved, Reset::NotAPeak, XUnit::Epoch}, m_points);
    if (m_guessedUnit) {
        findings.log.notes.push_back({NoticeCode::LogReading,
                                      "The log does not show its version, so GPU_mem is read in GiB. Up to 8.3.75, "
                                      "Ultralytics counted in GB, which are 7% smaller.",
                                      Remedy::ChooseUnit});
    }
}

} // namespace layerscope
