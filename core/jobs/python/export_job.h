// Gets a graph for a checkpoint: from the cache, or else from the Python helper.
#pragma once

#include "core/jobs/launch/job_options.h"
#include "core/jobs/launch/message_stream.h"
#include "core/jobs/python/export_cache.h"
#include "core/jobs/python/python_search.h"

namespace layerscope {

/// A model as an engine is given it.
struct RunnableModel {
    /// For a checkpoint, the one that Python has built from it.
    std::shared_ptr<const Model> model;
    /// The file that the engine runs; "" if it builds the model itself.
    std::string graph;
    /// What is left for the engine to do.
    RunSettings settings;
};

/// Destroying it stops it.
class ExportJob : public QObject {
    Q_OBJECT

public:
    ExportJob(std::shared_ptr<const Model> checkpoint, RunSettings settings, JobOptions options);

signals:
    void progressed(const layerscope::Progress& progress);
    /// Exactly one of these comes last. The notice does not name the checkpoint.
    void built(const layerscope::RunnableModel& graph);
    void failed(const layerscope::Notice& notice);

private:
    /// Runs `step` in the background, and fails if it throws.
    void attempt(Background::Work step);
    void findPython();
    void lookInCache(const Background::Ticket& ticket);
    void startHelper(const std::string& request);
    void keepGraph(const Background::Ticket& ticket);
    /// Announces the result, or starts again if the graph does not take the length that is asked for.
    void useGraph(const Built& report, const Background::Ticket& ticket);
    void exportAtOneLength();

    const std::shared_ptr<const Model> m_checkpoint;
    RunSettings m_settings;
    const JobOptions m_options;
    Interpreter m_python;
    /// A forecast first tries for one graph that serves every length of text.
    bool m_anyLength = m_settings.as<ForecastTask>() != nullptr;
    Built m_report;
    std::unique_ptr<PythonSearch> m_search;
    std::unique_ptr<ExportCache> m_cache;
    /// After the cache, so that the helper has ended before its draft is removed.
    std::unique_ptr<MessageStream> m_helper;
    Background m_background;
};

} // namespace layerscope
