// Times some thirty operators on a device at growing sizes, in 32 and in 16 bits, and keeps the card that they give.
#pragma once

#include "core/analysis/timing/calibration.h"
#include "core/jobs/run_job.h"

namespace layerscope {

/// Destroying it stops it, and keeps nothing.
class CalibrationJob : public QObject {
    Q_OBJECT

public:
    /// Of the settings, the device, the host and the engine count. With no `name`, the card has the device's.
    CalibrationJob(const RunSettings& settings, JobOptions options, std::string name = {});

signals:
    void progressed(const layerscope::Progress& progress);
    /// Exactly one of these comes last.
    void succeeded(const layerscope::Card& card);
    void failed(const layerscope::Notice& notice);

private:
    using RunPointer = std::shared_ptr<const Run>;

    /// It starts from the event loop, outside the signals of the job before it.
    void start(const RunSettings& settings, const std::function<void(const RunPointer&)>& use);
    void timeOnDevice();
    void addCases(const RunPointer& measured, const Run& dry);
    void nextPrecision();
    void finish();

    RunSettings m_settings;
    const JobOptions m_options;
    const std::string m_name;
    std::optional<Device> m_device;
    std::vector<TimedCase> m_cases;
    /// Of this precision: those of the size before the last, and of the last.
    std::array<std::vector<TimedCase>, 2> m_latest;
    std::unique_ptr<RunJob> m_job;
};

/// What a calibration has found, in a sentence or two.
std::string calibrationText(const Card& card);

} // namespace layerscope
