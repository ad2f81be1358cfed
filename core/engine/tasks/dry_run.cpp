#include "core/engine/tasks/dry_run.h"

#include "core/engine/runtime/allocation_journal.h"
#include "core/platform/machine.h"
#include "core/engine/meta/meta_device.h"
#include "core/engine/runtime/task_failure.h"
#include "core/formats/read_model.h"
#include "core/model/file_contents.h"
#include "core/base/text.h"
#include "core/base/units.h"

namespace layerscope {

namespace {

/// Whether it is about the meta device, as opposed to a fault that the model has anywhere.
bool isForLackOfValues(const Failure& failure) {
    return contains(lowercase(failure.message), "meta") || contains(failure.message, "no rule for") ||
           contains(failure.message, "data-independent");
}

std::string whyValuesAreNeeded(const Failure& failure) {
    const std::string layer = !failure.layer           ? ""
                              : failure.layer->empty() ? " in the top module"
                                                       : " in " + *failure.layer;
    return "It cannot run on shapes alone: " +
           (failure.operation ? shortOperatorName(failure.operation->name) : "an operator") + layer +
           " needs real values.";
}

/// "" if nothing speaks against a real run.
std::string obstacleToRealRun(const std::string& file) {
    const auto contents = readModel(file).contents;
    const auto isHollow = [](const StoredTensor& tensor) { return tensor.device == "meta"; };
    if (std::any_of(contents->tensors.begin(), contents->tensors.end(), isHollow))
        return "This graph holds no weights to run it with; export it with real ones, or press Run.";
    if (contents->shares.weights > availableMemoryBytes())
        return "Its " + bytesText(static_cast<double>(contents->shares.weights)) +
               " of weights do not fit in this machine's free memory.";
    return {};
}

} // namespace

void onShapesAlone(const std::string& file, RunSettings settings, const Send& send,
                   const std::function<void(LoadedModel&)>& task) {
    const auto attempt = [&](const char* device, const std::string& because) {
        settings.device = device;
        if (settings.forecast)
            AllocationJournal::instance().follow(because.empty());
        LoadedModel loaded(file, settings, send);
        loaded.trace.conditions.realBecause = because;
        task(loaded);
    };
    prepareMetaDevice();
    Failure failure;
    try {
        return attempt("meta", "");
    } catch (const std::exception&) {
        failure = currentFailure();
    }
    if (failure.kind != FailureKind::InModel)
        throw TaskFailure(failure);
    if (const std::string obstacle = obstacleToRealRun(file); !obstacle.empty())
        throw TaskFailure(isForLackOfValues(failure)
                              ? Failure{.message = fileName(file) + ": " + whyValuesAreNeeded(failure) + " " + obstacle}
                              : failure);
    attempt("cpu", whyValuesAreNeeded(failure));
}

void dryRun(const std::string& file, const RunSettings& settings, const Send& send) {
    onShapesAlone(file, settings, send, [&](LoadedModel& loaded) { send(loaded.trace); });
}

} // namespace layerscope
