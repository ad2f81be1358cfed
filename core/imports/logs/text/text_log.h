// Reads the lines that known training frameworks print.
#pragma once

#include "core/imports/logs/text/yolo_log.h"

namespace layerscope {

class TextLog {
public:
    explicit TextLog(const LogOptions& options);

    /// Whether the line was one of a known format.
    bool read(const Line& line);
    bool hasMemory() const { return !m_tracks.empty() || !m_yolo.empty(); }
    /// The latest that a line has described.
    const std::optional<LoggedCard>& card() const { return m_card; }
    /// Unset if no line had memory or an epoch's figures.
    std::optional<Log> result() const;

private:
    struct Track {
        SeriesBuilder points;
        /// The number of digits in the last value, to tell whether a value at the very end of the file is complete.
        std::size_t digits = 0;
    };

    bool readMemory(const Line& line);
    bool readCard(const Line& line);
    bool readEpochFigures(const Line& line);
    bool readTorchDrugFigures(const Line& line, std::int64_t epoch);

    /// The bytes in the unit that the user has given.
    std::optional<double> m_chosenUnit;
    YoloLog m_yolo;
    Findings m_findings;
    /// By index in the table of formats.
    std::map<std::size_t, Track> m_tracks;
    std::optional<LoggedCard> m_card;
    /// Between TorchDrug's "Epoch N end" and whatever it starts next.
    std::optional<std::int64_t> m_endedEpoch;
    bool m_sawTorchDrug = false;
};

} // namespace layerscope
