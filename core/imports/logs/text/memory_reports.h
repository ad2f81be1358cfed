// Reads the reports of memory that Megatron and DeepSpeed print among a training's other lines.
#pragma once

#include "core/imports/logs/series/findings.h"
#include "core/imports/logs/tables/epoch_steps.h"
#include "core/imports/logs/values/labelled_figures.h"

#include <array>

namespace layerscope {

/// Unlike a format of TextLog, a report may come only at start-up, so a log's other memory may be the better series.
class MemoryReports {
public:
    explicit MemoryReports(const LogOptions& options);

    /// Whether the line has a report that is wanted. One that names no step is at `latest`.
    bool read(const Line& line, const PositionText& latest);
    /// Unset if there was none.
    std::optional<Log> result() const;
    /// How many points of the first series are known to be of the training and not of its start-up.
    std::size_t trainingPoints() const;

private:
    /// The peak allocated, the allocated and the reserved memory.
    static constexpr std::size_t figureCount = 3;
    using Figures = std::array<SeriesBuilder, figureCount>;

    /// The reports of one format, along each axis that they may turn out to have.
    struct Track {
        Figures byEpoch;
        Figures byStep;
        Figures bySample;
        EpochSteps epochSteps;
        std::int64_t count = 0;
        bool namesSteps = false;
        double lastStep = 0;
        /// Whether two were at different steps.
        bool hasMoved = false;

        void mergeSamples();
        std::pair<XUnit, const Figures*> axis() const;
        std::size_t trainingPoints() const;
    };

    bool readReport(std::size_t index, std::string_view before, std::string_view after, bool isCut,
                    const LinePosition& latest);

    /// In lower case.
    std::string m_chosenName;
    std::optional<double> m_chosenUnit;
    /// By index in the table of formats.
    std::map<std::size_t, Track> m_tracks;
    bool m_nextEndsStartUp = false;
    bool m_droppedCutLine = false;
};

} // namespace layerscope
