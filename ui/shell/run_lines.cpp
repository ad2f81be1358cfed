#include "ui/shell/run_lines.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/model/layers/input_binding.h"
#include "core/report/forecast_report.h"
#include "core/report/summary.h"
#include "ui/style/qt_text.h"

#include <QDateTime>

namespace layerscope {
namespace {

QString dotted(std::vector<std::string> parts) {
    std::erase(parts, "");
    return qtText(join(parts, " \u00b7 "));
}

std::string peakText(const Run& run) {
    return displayText(cellOf(run.peakBytes()), Unit::Bytes);
}

/// The time of day for today's, and else the day.
std::string whenText(const Run& run) {
    const bool isOfToday = runDateText(run, "yyyyMMdd") == QDate::currentDate().toString("yyyyMMdd");
    return runDateText(run, isOfToday ? "HH:mm" : "d MMM").toStdString();
}

std::string trainingSpec(const TrainSettings& training) {
    return std::string(nameOf(training.optimizer)) + (training.lora ? ", LoRA" : "") +
           (training.recompute ? ", checkpointing" : "") +
           (training.mixedPrecision == MixedPrecision::Off ? "" : ", " + std::string(nameOf(training.mixedPrecision)));
}

QStringList forecastLines(const Run& run, const Forecast& forecast) {
    const auto card = run.card();
    const auto time = run.latency();
    const auto tokens = tokensOf(run.execution.value_or(Execution()).conditions.inputs);
    const Quantization quantization = weightQuantization(run);
    const int gpus = run.settings.training().value_or(TrainSettings()).gpus;
    const std::string task = run.training()     ? trainingSpec(run.training()->settings)
                             : forecast.serving ? "serving"
                                                : precisionText(run);
    return {dotted({"forecast", card && !card->name.empty() ? card->name : cardText(run)}), dotted({task}),
            dotted({"batch " + std::to_string(forecast.peaks.batch), tokens ? std::to_string(*tokens) + " tokens" : "",
                    quantization == Quantization::None ? "" : std::string(nameOf(quantization)),
                    gpus > 1 ? pluralText(gpus, "GPU") : ""}),
            forecast.serving && card
                ? QStringLiteral("%1 × %2 tokens").arg(forecast.serving->sequences).arg(forecast.serving->contextTokens)
                : dotted({peakText(run), time ? "about " + timeText(time->milliseconds) : ""})};
}

QStringList executionLines(const Run& run, const Conditions& conditions) {
    const Device& device = conditions.device;
    const std::string place = run.origin == Origin::Dry        ? "dry run"
                              : device.kind == DeviceKind::Cpu ? "CPU \u00d7" + std::to_string(conditions.threads)
                                                               : device.name;
    const std::string where = !device.host.empty()                  ? "on " + device.host
                              : conditions.engine == Engine::Python ? "Python"
                                                                    : "";
    if (run.training() && run.history)
        return {
            dotted({place, "training", where}),
            dotted({trainingSpec(run.training()->settings), "batch " + std::to_string(batchSizeOf(conditions.inputs))}),
            dotted({pluralText(std::ssize(run.history->epochs), "epoch"), peakText(run), whenText(run)})};
    const auto latency = run.latency();
    return {dotted({place, precisionText(run), where, run.sweep.empty() ? "" : "sweep"}),
            dotted({conditions.inputs.empty() ? "no input" : shapeText(conditions.inputs[0].shape),
                    latency ? timeText(latency->milliseconds) : "", whenText(run)})};
}

QStringList unnamedLines(const Run& run) {
    if (run.origin == Origin::Log && run.history)
        return {dotted({"log", run.history->source}), dotted({peakText(run), whenText(run)})};
    if (run.trace)
        return {dotted({"trace", run.trace->device.name}), dotted({whenText(run)})};
    if (const auto& script = run.script)
        return {dotted({script->state == ScriptState::Running ? "running" : "recorded", whenText(run)}),
                dotted({pluralText(script->shown() ? script->shown()->whole.steps : 0, "step"), peakText(run)})};
    if (run.snapshot)
        return {dotted({"snapshot"}), dotted({peakText(run), whenText(run)})};
    if (!run.execution)
        return {dotted({run.runnable() ? "not run" : "no model"})};
    return run.forecast ? forecastLines(run, *run.forecast) : executionLines(run, run.execution->conditions);
}

} // namespace

QString runDateText(const Run& run, const QString& format) {
    return QDateTime::fromString(qtText(run.label.date), Qt::ISODateWithMs).toLocalTime().toString(format);
}

QStringList runLines(const Run& run) {
    return run.label.name.empty() ? unnamedLines(run) : QStringList(qtText(run.label.name)) + unnamedLines(run);
}

} // namespace layerscope
