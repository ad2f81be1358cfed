// One try at a run, on one route. It makes the stages of the Run from an engine's messages.
#pragma once

#include "core/analysis/run_assembler.h"
#include "core/jobs/python/export_job.h"
#include "core/jobs/routes.h"

namespace layerscope {

/// Each engine has a subclass in engine_attempts.cpp, which owns the conversation. Destroying it stops it.
class Attempt : public QObject {
    Q_OBJECT

public:
    bool hasPublished() const { return m_latest != nullptr; }
    /// Publishes the run with the epochs that have ended, and says why there will be no more if `ending` is set.
    void publish(std::optional<Ending> ending = std::nullopt);
    /// Goes on after paused().
    virtual void resume() = 0;

signals:
    void progressed(const layerscope::Progress& progress);
    void published(const std::shared_ptr<const layerscope::Run>& run);
    void paused();
    /// Exactly one of these comes last. An attempt is refused if it cannot even start its engine.
    void succeeded();
    void failed(const layerscope::Notice& notice);
    void refused(const layerscope::Notice& notice);

protected:
    Attempt(RunSpec spec, RunnableModel runnable);

    const RunSpec& spec() const { return m_spec; }
    /// Once the engine has started, only the background may change it.
    RunnableModel& runnable() { return m_runnable; }

    /// These two run in the background. The first takes the messages that every engine sends.
    void receive(Message message, std::string_view line, const Background::Ticket& ticket);
    RunAssembler& assembler();

    void succeed();
    void fail(const StreamFault& fault);

private:
    const RunSpec m_spec;
    RunnableModel m_runnable;

    // Only the background touches these.
    std::optional<RunAssembler> m_assembler;
    PackedRecording m_recording;

    /// Without the epochs.
    std::shared_ptr<const Run> m_latest;
    std::vector<Epoch> m_epochs;
    std::size_t m_publishedEpochs = 0;
    /// Runs for a while after epochs were published. Those that end meanwhile are published together.
    QTimer m_pause;
};

/// The live route does not use `graph`. The attempt's signals come from the event loop.
std::unique_ptr<Attempt> startAttempt(Route::Way way, const RunSpec& spec, const RunnableModel& graph);

} // namespace layerscope
