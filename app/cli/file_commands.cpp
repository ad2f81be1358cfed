#include "app/cli/file_commands.h"

#include "core/analysis/model_run.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/formats/values/tensor_values.h"
#include "core/report/csv.h"
#include "core/report/file_report.h"
#include "core/report/json_report.h"
#include "core/report/text_table.h"

namespace layerscope::cli {
namespace {

bool always(double /*done*/) {
    return true;
}

/// By its path in the file, or else by its name in the layer tree.
const StoredTensor& findTensor(const Model& model, const std::string& name) {
    const FileContents& contents = *model.contents;
    const StoredTensor* byEnd = nullptr;
    for (int index = 0; index < std::ssize(contents.values); ++index) {
        if (const int tensor = contents.values[index].tensor; tensor >= 0) {
            const std::string path = contents.pathOf(index);
            if (path == name || index == 0)
                return contents.tensors[tensor];
            if (!byEnd && path.ends_with("." + name) && path.starts_with(model.part))
                byEnd = &contents.tensors[tensor];
        }
    }
    if (!byEnd)
        throw Error(fileName(model.file) + " has no tensor '" + name + "'. --by value lists their paths.");
    return *byEnd;
}

std::string tensorReport(const Model& model, const Options& options) {
    const StoredTensor& tensor = findTensor(model, options.tensor);
    const TensorStatistics statistics = tensorStatistics(*model.contents, tensor, always).value_or(TensorStatistics());
    if (options.format == Format::Json)
        return statisticsJson(options.tensor, tensor, statistics);
    if (options.format == Format::Csv) {
        return csvLine({"path", "count", "min", "max", "mean", "zeros", "nan", "inf"}) +
               csvLine({options.tensor, statistics.count, cellOf(statistics.min), cellOf(statistics.max),
                        cellOf(statistics.mean), statistics.zeros, statistics.nans, statistics.infinities});
    }
    std::vector<TextLine> lines;
    for (const auto& [title, figure] : statisticsLines(statistics))
        lines.push_back({title, figure});
    return alignedAfterNames(lines, 1) + (statistics.note.empty() ? "" : printable(statistics.note) + "\n");
}

std::string checkReport(const FileContents& contents, Format format) {
    const WeightCheck check = checkWeights(contents, always).value_or(WeightCheck());
    if (format != Format::Table)
        return format == Format::Json ? checkJson(contents, check) : checkCsv(contents, check);
    std::vector<TextLine> lines;
    for (const auto& fault : check.faults)
        lines.push_back({contents.pathOf(fault.value), faultText(fault)});
    return aligned(lines, {false, false}) + checkText(check) + "\n";
}

} // namespace

bool asksForValues(const Options& options) {
    return options.checkWeights || !options.tensor.empty() || (options.byValue && options.format != Format::Json);
}

std::string valuesReport(const Model& model, const Options& options) {
    if (options.checkWeights)
        return checkReport(*model.contents, options.format);
    if (!options.tensor.empty())
        return tensorReport(model, options);
    return options.format == Format::Csv ? valuesCsv(*model.contents) : valuesText(*model.contents);
}

} // namespace layerscope::cli
