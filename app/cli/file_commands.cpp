#include "app/cli/file_commands.h"

#include "core/analysis/model_run.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/formats/values/tensor_values.h"
#include "core/report/file_report.h"
#include "core/report/kinds/kind.h"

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

} // namespace

bool asksForValues(const Options& options) {
    return options.checkWeights || !options.tensor.empty() || (options.by == View::Value && options.format != "json");
}

Report reportOnValues(const Model& model, const Options& options) {
    if (options.checkWeights)
        return checkReport(model, checkWeights(*model.contents, always).value_or(WeightCheck()));
    if (options.tensor.empty())
        return valuesReport(model);
    const StoredTensor& tensor = findTensor(model, options.tensor);
    return tensorReport(options.tensor, tensor,
                        tensorStatistics(*model.contents, tensor, always).value_or(TensorStatistics()));
}

} // namespace layerscope::cli
