#include "core/report/self_check_report.h"

#include "core/base/units.h"
#include "core/report/formats/json_format.h"
#include "core/report/sections/conditions.h"

#include <fmt/format.h>

namespace layerscope {
namespace {

Table checkedDeviceTable(const SelfCheckResult& result) {
    std::vector<NamedValue> about{{"Software", result.software}, {"Device", result.asked.device}};
    if (const auto& conditions = result.conditions) {
        const Device& device = conditions->device;
        about[1].value +=
            ", " + deviceText(device) +
            (device.computeCapability > 0 ? fmt::format(", compute capability {:.1f}", device.computeCapability) : "");
        about.push_back({"Engine", fmt::format("{}, with PyTorch {} and {}", titleOf(conditions->engine),
                                               conditions->libTorchVersion, threadsText(conditions->threads))});
        about.push_back({"Input", shortInputsText(conditions->inputs)});
        if (device.kind == DeviceKind::PlugIn)
            about.push_back({"Note", "This device comes from a loaded library. These are not GPU measurements."});
    } else if (!result.asked.host.empty()) {
        about[1].value += " of " + result.asked.host;
    }
    return namedValues("About", "The check", std::move(about), Unit::Text);
}

} // namespace

std::string selfCheckVerdict(const SelfCheckResult& result) {
    return result.passed()                   ? "The self-check has passed."
           : result.count(Verdict::Fail) > 0 ? "Something has failed."
                                             : "The self-check has not passed, because some checks could not run.";
}

Report selfCheckReport(const SelfCheckResult& result, bool isFinished) {
    const auto verdictOf = [](const Check& check) { return textCell(nameOf(check.verdict)); };
    ListTable checks(result.checks);
    checks.add("", "Result", Unit::Text, verdictOf);
    checks.add("check", "Check", Unit::Text, &Check::kind);
    checks.add(
        "model", "Model", Unit::Text, [](auto& it) { return textCell(it.model); }, &Check::model);
    checks.add("result", verdictOf);
    checks.add("detail", "Detail", Unit::Text, &Check::detail);
    checks.needsTitles = false;

    const std::string total = fmt::format("{} passed, {} failed and {} skipped, in {}. {}", result.count(Verdict::Pass),
                                          result.count(Verdict::Fail), result.count(Verdict::Skip),
                                          longTimeText(result.seconds), selfCheckVerdict(result));
    const Sections sections{
        {.table = checkedDeviceTable(result)}, {.table = checks}, {.paragraphs = {isFinished ? total : ""}}};

    Json json{{"passed", result.passed()},         {"software", result.software}, {"device", result.asked.device},
              {"host", orNull(result.asked.host)}, {"seconds", result.seconds},   {"checks", tableJson(checks)}};
    if (const auto& conditions = result.conditions)
        json.update({{"device_name", conditions->device.name},
                     {"device_kind", nameOf(conditions->device.kind)},
                     {"engine", nameOf(conditions->engine)},
                     {"libtorch", conditions->libTorchVersion}});
    return reportOf({.title = "Self-check", .sections = sections}, checks, json);
}

} // namespace layerscope
