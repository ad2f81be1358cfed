// Carries out one task in the engine that suits it, and publishes its Run in stages.
#pragma once

#include "core/analysis/run_assembler.h"
#include "core/jobs/images/image_inputs.h"
#include "core/jobs/python/export_job.h"
#include "core/jobs/python/python_engine.h"

namespace layerscope {

/// A fresh id, and the time now.
RunLabel newRunLabel();

/// Destroying it stops it.
class RunJob : public QObject {
    Q_OBJECT

public:
    struct Spec {
        /// As read from its file.
        std::shared_ptr<const Model> model;
        RunSettings settings;
        JobOptions options;
        RunLabel label = newRunLabel();
        /// For a forecast: what has been recorded already, for another card.
        PackedRecording recording;
        /// It pauses between its timed passes.
        bool takesTurns = false;
    };

    explicit RunJob(Spec spec, QObject* parent = nullptr);

    /// For a job that is about to be destroyed: publishes what training has finished, marked as stopped.
    void markStopped();
    /// Goes on after paused().
    void resume();

signals:
    void progressed(const layerscope::Progress& progress);
    /// First with the counts, then again with the times too; in training, after each epoch as well.
    void published(const std::shared_ptr<const layerscope::Run>& run);
    /// Only if it takes turns.
    void paused();
    /// Exactly one of these comes last.
    void succeeded();
    void failed(const layerscope::Notice& notice);

private:
    /// The ways to run a model, each tried only if the one before cannot.
    enum class Route { Worker, PythonOnGraph, PythonLive };

    /// Runs `step` in the background, and fails if it throws.
    void attempt(Background::Work step);
    void exportGraph();
    /// Once there is a graph. Fits the inputs to it, and takes the first route.
    void runGraph();
    void take(Route route);
    /// Starts the worker again with the operators of a torchvision that was built for its LibTorch, if there is one.
    void lookForTorchvision(const Notice& failure);
    /// Takes the next route, or gives up.
    void goOnAfter(const Notice& notice);
    void startWorker();
    void startPython(PythonEngine::Spec spec);
    /// Unset if no other way would do better than the one that has failed so.
    std::optional<Route> routeAfter(NoticeCode failure) const;
    /// In the background.
    void adoptLiveModel(const Built& built);
    void answerReady(const Background::Ticket& ticket);
    void succeed();
    /// In the background.
    void receive(Message message, std::string_view line, const Background::Ticket& ticket);
    void startAssembler();
    void addEpoch(const Epoch& epoch);
    void publish(std::optional<Ending> ending = std::nullopt);
    void fail(const StreamFault& fault);

    const Spec m_spec;
    /// The brief's, or the one that Python built from it.
    std::shared_ptr<const Model> m_model;
    std::unique_ptr<ExportJob> m_export;
    Route m_route = Route::Worker;
    /// What the engine runs: a graph's file, or "" while there is none; its model as the engine sees it, once the
    /// Python engine needs that; and what is left to do of the brief's settings.
    std::string m_graph;
    std::shared_ptr<const Model> m_engineModel;
    RunSettings m_engineSettings;
    /// Why the first route failed. It stands unless a later one gets further.
    std::optional<Notice> m_firstFailure;
    std::unique_ptr<PythonQuery> m_torchvisionQuery;
    std::string m_torchvisionLibrary;
    /// What the worker said before it got that library.
    std::optional<Notice> m_failureWithoutTorchvision;

    // Only the background touches these.
    ImageInputs m_images;
    std::optional<RunAssembler> m_assembler;
    PackedRecording m_recording;

    /// Without the epochs.
    std::shared_ptr<const Run> m_latest;
    std::vector<Epoch> m_epochs;
    std::size_t m_publishedEpochs = 0;
    /// Runs for a while after epochs were published. Those that end meanwhile are published together.
    QTimer m_pause;

    Background m_checking;
    /// Last, so that its background has ended before the members that it uses go.
    std::unique_ptr<MessageStream> m_worker;
    /// The last is the one that runs.
    std::vector<std::unique_ptr<PythonEngine>> m_pythons;
};

} // namespace layerscope
