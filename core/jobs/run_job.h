// Carries out one task on the first of its routes that works, and publishes its Run in stages.
#pragma once

#include "core/jobs/attempt.h"
#include "core/jobs/images/image_inputs.h"
#include "core/jobs/python/text_inputs.h"
#include "core/jobs/routes.h"

namespace layerscope {

/// Destroying it stops it.
class RunJob : public QObject {
    Q_OBJECT

public:
    explicit RunJob(RunSpec spec, QObject* parent = nullptr);

    /// For a job that is about to be destroyed: publishes what training has finished, marked as stopped.
    void markStopped();
    /// Goes on after paused().
    void resume() { m_attempts.back()->resume(); }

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
    void begin();
    void exportGraph();
    /// Checks the settings against the graph, fits the inputs to it, and takes the first route.
    void fitInputs(const RunnableModel& graph);
    /// If the route gets no further than the one before it, `earlier` is reported in place of its own failure.
    void takeRoute(const std::optional<Notice>& earlier = std::nullopt);
    /// Takes the route that `code` leads to, or gives up with `failure`.
    void goOnAfter(NoticeCode code, const Notice& failure);

    /// Its model is as it was read from its file.
    RunSpec m_spec;
    /// Those that have not been tried.
    Routes m_routes;
    std::unique_ptr<TextInputs> m_texts;
    std::unique_ptr<ExportJob> m_export;
    RunnableModel m_graph;
    ImageInputs m_images;
    Background m_fitting;
    /// The last is the one that runs.
    std::vector<std::unique_ptr<Attempt>> m_attempts;
};

} // namespace layerscope
