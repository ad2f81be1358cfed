// Reads the lines that training frameworks print: TorchDrug, Ultralytics, MMEngine, MMCV, detectron2, torchvision.
#pragma once

#include "core/imports/logs/findings.h"

namespace layerscope {

class TextLog {
public:
    /// Whether the line was one of a known format.
    bool read(const Line& line);
    /// Unset if no line had memory or an epoch's figures.
    std::optional<Log> result() const;

private:
    struct Track {
        SeriesBuilder points;
        /// The number of digits in the last value, to tell whether a value at the very end of the file is complete.
        std::size_t digits = 0;
    };

    bool readMemory(const Line& line);
    bool readUltralytics(std::string_view text);
    bool readEpochFigures(const Line& line);
    bool readTorchDrugFigures(const Line& line, std::int64_t epoch);

    Findings m_findings;
    /// By index in the table of formats.
    std::map<std::size_t, Track> m_tracks;
    bool m_sawUltralyticsHeader = false;
    /// Between TorchDrug's "Epoch N end" and whatever it starts next.
    std::optional<std::int64_t> m_endedEpoch;
    bool m_sawTorchDrug = false;
};

} // namespace layerscope
