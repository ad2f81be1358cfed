// Runs the sample models on one device, and checks what comes out.
#pragma once

#include "core/jobs/python/python_engine.h"
#include "core/jobs/run_job.h"
#include "core/model/self_check.h"

#include <QElapsedTimer>

#include <deque>

namespace layerscope {

/// Destroying it stops it.
class SelfCheckJob : public QObject {
    Q_OBJECT

public:
    /// Only the device, the host and the engine of the settings count. It starts from the event loop.
    SelfCheckJob(const RunSettings& settings, JobOptions options);

    const SelfCheckResult& result() const { return m_result; }

signals:
    void progressed(const layerscope::Progress& progress);
    /// The result has one more check.
    void checked();
    void finished();

private:
    using RunPointer = std::shared_ptr<const Run>;

    RunSettings onDevice(Task task) const;
    /// Each of these starts one job. Once that has ended and `use` has its result, the next step is taken. A job that
    /// fails is a failed check of that kind.
    void runSample(const char* kind, const std::string& file, const RunSettings& settings,
                   const std::function<void(const RunPointer&)>& use);
    void runPlainLoop();
    void checkSample(const std::string& file, int triesLeft);
    Check withoutPlainLoop(const char* kind, const std::string& file) const;
    void checkTraining();
    void add(Check check);
    void nextStep();

    const JobOptions m_options;
    SelfCheckResult m_result;
    std::deque<std::function<void()>> m_steps;
    QElapsedTimer m_clock;
    /// Unset if no Python with PyTorch reaches the device.
    std::optional<BatchTimings> m_plain;
    /// The verdict and the reason of the checks that need it, while it is unset.
    Check m_withoutPlain;
    std::unique_ptr<RunJob> m_job;
    std::unique_ptr<PythonEngine> m_python;
};

} // namespace layerscope
