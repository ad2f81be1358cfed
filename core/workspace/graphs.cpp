#include "core/workspace/graphs.h"

#include "core/base/error.h"
#include "core/jobs/launch/launcher.h"
#include "core/report/graph/dot.h"
#include "core/report/graph/svg.h"
#include "core/store/packed_recording.h"

#include <QDeadlineTimer>
#include <QFileInfo>
#include <QProcess>

namespace layerscope {
namespace {

/// The archive brings its own. It is only ever run, since its licence does not combine with ours.
void chooseDot(QProcess& dot) {
    const QString own = resourcePath("../../lib/graphviz");
    const bool hasOwn = QFileInfo::exists(own + "/dot");
    dot.setProgram(hasOwn ? own + "/dot" : "dot");
    QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
    if (hasOwn)
        environment.insert("GVBINDIR", own);
    dot.setProcessEnvironment(environment);
}

} // namespace

bool mayHaveGraph(const Run& run) {
    return run.execution && !run.recording.empty() && !run.layers.empty();
}

std::string whyNoGraph(const Run& run) {
    if (run.kind() == RunKind::Trace)
        return "A profiler's trace does not say which tensor goes where, so it has no graph. Open its model's file.";
    if (run.kind() == RunKind::Script)
        return "The graph comes from the script's second step, which has not been recorded.";
    if (!run.runnable())
        return "This file holds no model that can run, so it has no graph.";
    return run.execution ? "This run has kept no record of its operators. Run the model again."
                         : "The graph comes from a run of the model, and it has not run yet.";
}

std::shared_ptr<const OperatorLog> loadOperatorLog(const Run& run) {
    auto operatorLog = mayHaveGraph(run) ? unpackRecording(run.recording).operatorLog : nullptr;
    if (!operatorLog)
        throw Error(whyNoGraph(run));
    return operatorLog;
}

Picture laidOut(Picture picture, const std::function<bool()>& isCancelled) {
    QProcess dot;
    chooseDot(dot);
    dot.setArguments({"-Tjson0"});
    dot.start();
    if (!dot.waitForStarted())
        throw Error("The graph is laid out by the program dot, which was not found. Install the package graphviz.");
    dot.write(QString::fromStdString(dotText(picture)).toUtf8());
    dot.closeWriteChannel();
    constexpr int pollMilliseconds = 20;
    const QDeadlineTimer deadline(std::chrono::minutes(2));
    while (!dot.waitForFinished(pollMilliseconds) && dot.state() != QProcess::NotRunning) {
        const bool isTooSlow = deadline.hasExpired();
        if (!isTooSlow && !(isCancelled && isCancelled()))
            continue;
        dot.kill();
        dot.waitForFinished();
        if (isTooSlow)
            throw Error("Graphviz's dot has not laid out these " + std::to_string(picture.nodes.size()) +
                        " boxes in two minutes. Open fewer of them.");
        return picture;
    }
    const QByteArray layout = dot.readAllStandardOutput();
    if (dot.exitStatus() != QProcess::NormalExit || layout.isEmpty())
        throw Error("Graphviz's dot could not lay the graph out. " +
                    dot.readAllStandardError().trimmed().toStdString());
    applyLayout(picture, {layout.constData(), static_cast<std::size_t>(layout.size())});
    return picture;
}

Drawing graphDrawing(const std::shared_ptr<const Run>& run) {
    if (!mayHaveGraph(*run))
        return {};
    try {
        const ModelGraph model = foldedGraph(run, *loadOperatorLog(*run));
        return {"Graph", svgText(laidOut(pictureOf(model, fittingOpening(model), {&usualCostOf(*run)})), "")};
    } catch (const Error& error) {
        return {error.what()};
    }
}

} // namespace layerscope
