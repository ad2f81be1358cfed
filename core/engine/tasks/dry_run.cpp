#include "core/engine/tasks/dry_run.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/engine/meta/meta_device.h"
#include "core/engine/runtime/allocation_journal.h"
#include "core/engine/runtime/task_failure.h"
#include "core/formats/read_model.h"
#include "core/model/layers/file_contents.h"
#include "core/model/layers/input_binding.h"
#include "core/model/layers/size_limits.h"
#include "core/platform/machine.h"

namespace layerscope {

namespace {

std::string whyValuesAreNeeded(const Failure& failure) {
    const auto path = failure.place ? failure.place->layer : std::nullopt;
    const std::string layer = !path ? "" : path->empty() ? " in the top module" : " in " + *path;
    return "It cannot run on shapes alone: " +
           (failure.operation ? shortOperatorName(failure.operation->name) : "an operator") + layer +
           " needs real values.";
}

/// Why the model cannot run on real values; unset if it can.
std::optional<Notice> obstacleToRealRun(const std::string& file) {
    const auto contents = readModel(file).contents;
    const auto isWeightless = [](const StoredTensor& tensor) { return tensor.device == "meta"; };
    if (std::any_of(contents->tensors.begin(), contents->tensors.end(), isWeightless))
        return Notice{.text = "This graph holds no weights to run it with. Export it with real ones; or, if it was "
                              "built from a checkpoint, run it for real.",
                      .remedy = Remedy::Run};
    if (contents->shares.weights > availableMemoryBytes())
        return Notice{NoticeCode::TooLarge, "Its " + bytesText(contents->shares.weights) +
                                                " of weights do not fit in this machine's free memory."};
    return std::nullopt;
}

} // namespace

void onShapesAlone(const std::string& file, RunSettings settings, const Send& send,
                   const std::function<void(LoadedModel&)>& task) {
    const auto attempt = [&](const char* device, const std::string& because) {
        settings.device = device;
        if (settings.as<ForecastTask>())
            AllocationJournal::instance().follow(because.empty());
        LoadedModel loaded(file, settings, send);
        loaded.operatorLog.conditions.realBecause = because;
        checkTextLength(tokensOf(loaded.operatorLog.conditions.inputs).value_or(0),
                        learntPositions(loaded.operatorLog));
        task(loaded);
    };
    prepareMetaDevice();
    if (settings.cardLacksBFloat16())
        unfuseBFloat16Attention();
    Failure failure;
    try {
        return attempt("meta", "");
    } catch (const std::exception&) {
        failure = currentFailure();
    }
    if (!failure.isInModel())
        throw TaskFailure(failure);
    if (const auto obstacle = obstacleToRealRun(file)) {
        if (failure.kind != FailureKind::NeedsValues)
            throw TaskFailure(failure);
        throw Error(*obstacle).withPrefix(fileName(file) + ": " + whyValuesAreNeeded(failure) + " ");
    }
    attempt("cpu", whyValuesAreNeeded(failure));
}

void dryRun(const std::string& file, const RunSettings& settings, const Send& send) {
    onShapesAlone(file, settings, send, [&](LoadedModel& loaded) { send(loaded.operatorLog); });
}

} // namespace layerscope
