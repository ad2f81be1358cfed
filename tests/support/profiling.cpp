#include "tests/support/profiling.h"

#include "core/analysis/model_run.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/formats/read_model.h"
#include "core/jobs/run_job.h"

#include <QEventLoop>

namespace layerscope::test {
namespace {

/// The MACs of a layer, with those of its other names that the expected file does not list.
std::int64_t macsUnderAllNames(const Outcome& outcome, const std::string& path, const QJsonObject& listed) {
    std::int64_t macs = outcome.costs(path).macs;
    for (const auto& layer : outcome.run->model->tree.layers()) {
        const bool alias = !layer.weights.empty() && !layer.weights[0].sharedWith.empty() &&
                           parentPath(layer.weights[0].sharedWith) == path;
        if (alias && !listed.contains(QString::fromStdString(layer.path)))
            macs += outcome.costs(layer.path).macs;
    }
    return macs;
}

} // namespace

const Row& Outcome::layer(const std::string& path) const {
    for (const auto& row : run->layers) {
        if (row.path == path)
            return row;
    }
    throw std::out_of_range("no layer '" + path + "'");
}

QString Outcome::warnings() const {
    QStringList texts;
    for (const Notice& notice : run->notices)
        texts << QString::fromStdString(notice.text);
    return texts.join('\n');
}

Outcome inspect(const QString& path) {
    try {
        return {std::make_shared<Run>(inspectionRun(std::make_shared<Model>(readModel(path.toStdString()))))};
    } catch (const Error& error) {
        return {nullptr, error.what(), error.notice().remedy};
    }
}

Outcome profile(const QString& path, const Trial& trial) {
    Outcome opened = inspect(path);
    if (!opened.run)
        return opened;
    JobOptions options{.timeout = std::chrono::seconds(trial.timeoutSeconds)};
    if (trial.device == testDevice)
        options.libraries.push_back(testDeviceLibrary().toStdString());
    if (trial.customOperators)
        options.libraries.push_back(customOperatorLibrary().toStdString());
    RunSettings settings{.task = ProfileTask{.warmup = 0, .repeat = trial.repeat},
                         .inputs = parseInputs(trial.inputs.toStdString()),
                         .device = trial.device.toStdString(),
                         .precision = trial.precision,
                         .batch = trial.batch,
                         .microbatch = trial.microbatch};
    if (trial.training)
        settings.task = TrainTask{*trial.training};
    else if (trial.dry)
        settings.task = CountTask();
    RunJob job({opened.run->model, settings, options});
    Outcome outcome;
    QEventLoop loop;
    QObject::connect(&job, &RunJob::published, [&](const std::shared_ptr<const Run>& run) { outcome.run = run; });
    QObject::connect(&job, &RunJob::succeeded, &loop, &QEventLoop::quit);
    QObject::connect(&job, &RunJob::failed, [&](const Notice& notice) {
        outcome.error = QString::fromStdString(notice.text);
        outcome.remedy = notice.remedy;
        loop.quit();
    });
    loop.exec();
    return outcome;
}

QString differences(const Outcome& outcome, const QJsonObject& expected) {
    QStringList found;
    const auto compare = [&](const QString& what, std::int64_t ours, const QJsonValue& theirs) {
        if (ours != theirs.toInteger(-1))
            found << QString("%1 is %2, not %3").arg(what).arg(ours).arg(theirs.toInteger(-1));
    };
    compare("params", outcome.sizes().params, expected["params"]);
    compare("macs", outcome.costs().macs, expected["macs"]);
    const QJsonObject layers = expected["layer_macs"].toObject();
    for (auto layer = layers.begin(); layer != layers.end(); ++layer) {
        if (layer->toInteger() != 0)
            compare(layer.key(), macsUnderAllNames(outcome, layer.key().toStdString(), layers), *layer);
    }
    for (const auto& name : outcome.costs().uncounted)
        found << QString::fromStdString(name + " is uncounted");
    return found.join("; ");
}

} // namespace layerscope::test
