#include "core/report/summary.h"

#include "core/model/text.h"
#include "core/report/units.h"

#include <fmt/format.h>

namespace layerscope {
namespace {

Headline latencyHeadline(const Run& run) {
    Headline headline{"latency", {}, Unit::Milliseconds, "Median time of a pass with no recording"};
    if (run.execution && run.execution->latency) {
        const Duration& latency = *run.execution->latency;
        headline.value = latency.milliseconds;
        if (latency.spread) {
            headline.meaning += fmt::format(", over {} passes; interquartile range {}", run.execution->repeat,
                                            timeText(*latency.spread));
        }
    }
    return headline;
}

std::string placeText(const Conditions& conditions) {
    const Device& device = conditions.device;
    if (device.kind == DeviceKind::Cpu)
        return fmt::format("CPU ({}, {} thread{})", device.name, conditions.threads,
                           conditions.threads == 1 ? "" : "s");
    return fmt::format("{} ({})", device.id, device.kind == DeviceKind::Gpu ? device.name : "plug-in device");
}

} // namespace

std::vector<Headline> headlines(const Run& run) {
    const auto figure = [&](std::string label, std::string_view key) {
        const Column& source = column(key);
        return Headline{std::move(label), source.cell(run.layers.at(0)), source.unit, std::string(source.meaning)};
    };
    const bool onCpu = run.execution && run.execution->conditions.device.kind == DeviceKind::Cpu;
    return {figure("params", "params"),
            figure("MACs", "macs"),
            figure("FLOPs", "flops"),
            figure("weights", "weight_bytes"),
            figure(onCpu ? "peak CPU memory" : "peak memory", "peak_bytes"),
            latencyHeadline(run)};
}

std::string deviceText(const Device& device) {
    const std::string kind = device.kind == DeviceKind::Cpu   ? "CPU"
                             : device.kind == DeviceKind::Gpu ? "GPU"
                                                              : "Plug-in";
    if (!device.available())
        return fmt::format("{}: unavailable ({})", kind, device.unavailableBecause);
    const std::string index = device.kind == DeviceKind::Gpu ? " " + device.id.substr(device.id.find(':') + 1) : "";
    return fmt::format("{}{}: {}{}", kind, index, device.name,
                       device.memoryBytes > 0 ? ", " + bytesText(static_cast<double>(device.memoryBytes)) : "");
}

std::string conditionsText(const Run& run) {
    std::vector<std::string> parts{std::string(fileKindName(run.model->kind)) + (run.model->traced ? " (traced)" : "")};
    if (run.execution) {
        const Conditions& conditions = run.execution->conditions;
        parts.push_back(fmt::format("{} on {}", originName(run.execution->origin), placeText(conditions)));
        parts.emplace_back(dtypeName(conditions.precision));
        if (!conditions.inputs.empty()) {
            parts.push_back((conditions.inputSource == InputSource::Guess ? "guessed input " : "input ") +
                            briefInputsText(conditions.inputs));
        }
    } else {
        parts.emplace_back("read from the file's index, not run");
    }
    return join(parts, " \u00b7 ");
}

std::string_view deviceKindName(DeviceKind kind) {
    return kind == DeviceKind::Cpu ? "cpu" : kind == DeviceKind::Gpu ? "gpu" : "plug-in";
}

std::string_view inputSourceName(InputSource source) {
    return source == InputSource::File ? "file" : source == InputSource::Guess ? "guess" : "user";
}

} // namespace layerscope
