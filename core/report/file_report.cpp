#include "core/report/file_report.h"

#include "core/base/units.h"
#include "core/report/formats/json_format.h"
#include "core/report/sections/contents.h"

#include <fmt/format.h>

#include <algorithm>

namespace layerscope {
namespace {

std::string figureText(const std::optional<double>& value) {
    return value ? fmt::format("{:.6g}", *value) : std::string(unknownText);
}

} // namespace

std::vector<NamedValue> statisticsLines(const TensorStatistics& statistics) {
    const double share =
        100 * static_cast<double>(statistics.zeros) / static_cast<double>(std::max<std::int64_t>(statistics.count, 1));
    return {{"Min", figureText(statistics.min)},   {"Max", figureText(statistics.max)},
            {"Mean", figureText(statistics.mean)}, {"Zeros", percentText(share)},
            {"NaN", groupedText(statistics.nans)}, {"Inf", groupedText(statistics.infinities)}};
}

std::string faultText(const WeightCheck::Fault& fault) {
    return fmt::format("{} NaN, {} Inf", groupedText(fault.nans), groupedText(fault.infinities));
}

std::string checkText(const WeightCheck& check) {
    const std::string tensors = groupedText(check.checked) + (check.checked == 1 ? " tensor" : " tensors");
    return (check.faults.empty()
                ? fmt::format("No NaN or Inf in {}.", tensors)
                : fmt::format("NaN or Inf in {} of {}.", groupedText(std::ssize(check.faults)), tensors)) +
           (check.skipped > 0 ? fmt::format(" The values of {} more cannot be read.", groupedText(check.skipped)) : "");
}

Report valuesReport(const Model& model) {
    const Table table = valuesTable(*model.contents, inTreeOrder(*model.contents));
    return listReport({.title = "The values in " + fileName(model.file), .sections = {{.table = table}}}, table,
                      "values");
}

Report tensorReport(const std::string& path, const StoredTensor& tensor, const TensorStatistics& statistics) {
    Table table{1};
    const std::vector<std::pair<std::string, Cell>> figures{{"path", path},
                                                            {"count", statistics.count},
                                                            {"min", cellOf(statistics.min)},
                                                            {"max", cellOf(statistics.max)},
                                                            {"mean", cellOf(statistics.mean)},
                                                            {"zeros", statistics.zeros},
                                                            {"nan", statistics.nans},
                                                            {"inf", statistics.infinities}};
    for (const auto& [key, cell] : figures)
        table.addConstant(key, cell);
    Json json = tableJson(table).at(0);
    json.update({{"shape", tensor.spec.shape},
                 {"dtype", dtypeName(tensor.spec.dtype)},
                 {"histogram", statistics.histogram},
                 {"note", orNull(statistics.note)}});
    const Section section{.table = namedValues("Figure", "Value", statisticsLines(statistics)),
                          .notes = {statistics.note}};
    return reportOf({.title = path, .sections = {section}}, table, json);
}

Report checkReport(const Model& model, const WeightCheck& check) {
    ListTable table(check.faults);
    table.add("path", "Tensor", Unit::Text, [&model](auto& it) { return model.contents->pathOf(it.value); });
    table.add("", "Not finite", Unit::Text, faultText);
    table.add("nan", &WeightCheck::Fault::nans);
    table.add("inf", &WeightCheck::Fault::infinities);
    table.needsTitles = false;
    return reportOf({.title = "The weights of " + fileName(model.file),
                     .sections = {{.table = table, .notes = {checkText(check)}}}},
                    table, {{"checked", check.checked}, {"skipped", check.skipped}, {"faults", tableJson(table)}});
}

} // namespace layerscope
