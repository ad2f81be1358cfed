// Reads the progress lines of Ultralytics, YOLOv5 and their forks, and works out what their "G" is.
#pragma once

#include "core/imports/logs/series/findings.h"

namespace layerscope {

class YoloLog {
public:
    /// `chosenUnit` is the bytes in the unit that the user has given.
    explicit YoloLog(std::optional<double> chosenUnit) : m_chosenUnit(chosenUnit) {}

    /// Whether the line has the memory of an epoch. It is quick to refuse until the header has come.
    bool readProgress(std::string_view text);
    /// Notes what any other line says of the version. Returns whether it is the header.
    bool readOther(std::string_view text);
    bool empty() const { return m_points.empty(); }
    void addTo(Findings& findings) const;

private:
    std::optional<double> m_chosenUnit;
    /// What the version or the layout has told.
    std::optional<double> m_knownUnit;
    bool m_guessedUnit = false;
    bool m_sawHeader = false;
    SeriesBuilder m_points;
};

} // namespace layerscope
