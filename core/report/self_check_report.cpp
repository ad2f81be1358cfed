#include "core/report/self_check_report.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/csv.h"
#include "core/report/json_values.h"
#include "core/report/summary.h"
#include "core/report/text_table.h"

#include <fmt/format.h>

namespace layerscope {

std::string selfCheckVerdict(const SelfCheckResult& result) {
    return result.passed()                   ? "The self-check has passed."
           : result.count(Verdict::Fail) > 0 ? "Something has failed."
                                             : "The self-check has not passed, because some checks could not run.";
}

std::string selfCheckText(const SelfCheckResult& result, bool isFinished) {
    std::vector<TextLine> about{{"Software", result.software}, {"Device", result.asked.device}};
    if (const auto& conditions = result.conditions) {
        const Device& device = conditions->device;
        about[1][1] +=
            ", " + deviceText(device) +
            (device.computeCapability > 0 ? fmt::format(", compute capability {:.1f}", device.computeCapability) : "");
        about.push_back({"Engine", fmt::format("{}, with PyTorch {} and {}", titleOf(conditions->engine),
                                               conditions->libTorchVersion, threadsText(conditions->threads))});
        about.push_back({"Input", shortInputsText(conditions->inputs)});
        if (device.kind == DeviceKind::PlugIn)
            about.push_back({"Note", "This device comes from a loaded library. These are not GPU measurements."});
    } else if (!result.asked.host.empty()) {
        about[1][1] += " of " + result.asked.host;
    }
    std::vector<TextLine> lines;
    for (const Check& check : result.checks)
        lines.push_back({std::string(nameOf(check.verdict)), check.kind, check.model, check.detail});
    const std::string total = fmt::format(
        "\n{} passed, {} failed and {} skipped, in {}. {}\n", result.count(Verdict::Pass), result.count(Verdict::Fail),
        result.count(Verdict::Skip), longTimeText(result.seconds), selfCheckVerdict(result));
    return alignedAfterNames(about, 2) + "\n" + (lines.empty() ? "" : alignedAfterNames(lines, 4)) +
           (isFinished ? total : "");
}

std::string selfCheckJson(const SelfCheckResult& result) {
    Json report{{"passed", result.passed()},         {"software", result.software}, {"device", result.asked.device},
                {"host", orNull(result.asked.host)}, {"seconds", result.seconds},   {"checks", Json::array()}};
    if (const auto& conditions = result.conditions)
        report.update({{"device_name", conditions->device.name},
                       {"device_kind", nameOf(conditions->device.kind)},
                       {"engine", nameOf(conditions->engine)},
                       {"libtorch", conditions->libTorchVersion}});
    for (const Check& check : result.checks)
        report["checks"].push_back({{"check", check.kind},
                                    {"model", orNull(check.model)},
                                    {"result", nameOf(check.verdict)},
                                    {"detail", check.detail}});
    return reportText(report);
}

std::string selfCheckCsv(const SelfCheckResult& result) {
    std::string csv = csvLine({"check", "model", "result", "detail"});
    for (const Check& check : result.checks)
        csv += csvLine({check.kind, check.model, std::string(nameOf(check.verdict)), check.detail});
    return csv;
}

} // namespace layerscope
