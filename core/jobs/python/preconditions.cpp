#include "core/jobs/python/preconditions.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/formats/checkpoint/model_folder.h"
#include "core/jobs/launch/launcher.h"
#include "core/jobs/python/base_model.h"
#include "core/model/layers/file_contents.h"
#include "core/model/layers/fine_tuning.h"
#include "core/model/layers/weight_storage.h"
#include "core/platform/machine.h"

#include <algorithm>

namespace layerscope {
namespace {

/// The least that loading takes. Python holds a checkpoint's tensors and the model that they are copied into, which is
/// in float32 unless a config.json builds it in the checkpoint's own type.
std::int64_t bytesToLoad(const Model& model) {
    const std::int64_t weights = model.tree.weightBytes();
    if (model.hasGraph() || model.isOnlyNamed())
        return weights;
    const bool keepsType = model.kind == FileKind::PickledModule ||
                           identityOf(configBeside(model.contents->files.at(0).path)) != FileIdentity();
    return weights + std::max(weights, keepsType ? 0 : 4 * model.tree.params());
}

} // namespace

void checkMemory(const Model& model) {
    if (const auto shortage = memoryShortage(model))
        throw Error(*shortage);
}

bool loadsWeightsHere(const RunSettings& settings) {
    return !settings.onShapesAlone() && settings.host.empty();
}

void checkUnchanged(const Model& model) {
    if (const Source* source = model.changedSource()) {
        throw Error({NoticeCode::SourceChanged,
                     fileName(source->path) +
                         " has changed or gone since it was read. Run it again once it is no longer being written.",
                     Remedy::Run});
    }
}

std::optional<Notice> memoryShortage(const Model& model) {
    const std::int64_t needed = bytesToLoad(model);
    const std::int64_t available = availableMemoryBytes();
    if (needed <= available)
        return std::nullopt;
    return Notice{NoticeCode::TooLarge,
                  "Loading its " + bytesText(model.tree.weightBytes()) + " of weights takes at least " +
                      bytesText(needed) + " of memory, and " + bytesText(available) +
                      " is free here. A dry run and a forecast need no weights, and give every figure but time.",
                  Remedy::DryRun};
}

void checkRunnable(const Model& model, const RunSettings& settings) {
    checkUnchanged(model);
    checkOptions(settings, model);
    // A file without values has a clearer error of its own. An export's weights go to a device one at a time.
    const auto& tensors = model.contents->tensors;
    const bool weightless =
        std::any_of(tensors.begin(), tensors.end(), [](const auto& it) { return it.device == "meta"; });
    if (!weightless && loadsWeightsHere(settings) && (model.kind == FileKind::TorchScript || settings.device == "cpu"))
        checkMemory(model);
}

void checkBuildable(const Model& checkpoint, const RunSettings& settings, const BuildOptions& options) {
    if (!checkpoint.runnable())
        throw Error({NoticeCode::NoModel, "It has no graph and no model weights."});
    checkUnchanged(checkpoint);
    checkOptions(settings, checkpoint);
    if (hasOnlyDryRuns(checkpoint, options) && !settings.onShapesAlone())
        throw Error("Its quantized weights need their own kernels, so it has a dry run and forecasts, but no real run. "
                    "To time it, open its base model.",
                    Remedy::DryRun);
    if (checkpoint.kind == FileKind::Lent && lenderSocket().isEmpty())
        throw Error("A live module is passed in Python, as in layerscope.profile(model, inputs).");
    if (checkpoint.isOnlyNamed())
        return;
    for (const auto& file : checkpoint.contents->files) {
        if (file.bigEndian)
            throw Error("It was saved on a big-endian machine. Load and save it again with PyTorch on this one.");
    }
    if (needsUnpickling(checkpoint, options) && !options.trust) {
        throw Error({NoticeCode::NeedsTrust,
                     "It is a whole pickled module, and loading one runs its code. Beyond PyTorch's safe list it would "
                     "import " +
                         shortList(checkpoint.contents->unsafeImports(), 40) + ".",
                     Remedy::Trust});
    }
}

void checkVerifiable(const Model& model, const Model* other, const RunSettings& settings, const JobOptions& options) {
    if (!settings.host.empty() && options.host.shapesOnly)
        throw Error("This host is sent only shapes, and values cannot be checked without the weights.");
    if (torchQuantization(model) != Quantization::None && settings.as<TuneTask>())
        throw Error("Its weights are quantized already. Tune the model that it was made from.");
    if (torchQuantization(model) != Quantization::None)
        throw Error("Its weights are quantized, so it has no values in float32. Name the model that it was made from "
                    "first, and this one second.");
    // The reference is in float32, and the candidate is beside it.
    const std::int64_t needed = 4 * model.tree.params() + (other ? other : &model)->tree.weightBytes();
    if (const std::int64_t available = availableMemoryBytes(); settings.host.empty() && needed > available)
        throw Error({NoticeCode::TooLarge,
                     "The reference and the candidate take " + bytesText(needed) + " together, and " +
                         bytesText(available) + " is free here.",
                     Remedy::AddHost});
    try {
        if (other && other->hasGraph())
            checkRunnable(*other, settings);
        else if (other)
            checkBuildable(*other, settings, options.build);
    } catch (const Error& error) {
        throw error.withPrefix("The candidate " + fileName(other->file) + " cannot be run. ");
    }
}

bool needsUnpickling(const Model& checkpoint, const BuildOptions& options) {
    return checkpoint.kind == FileKind::PickledModule && options.code.empty() && options.architecture.empty();
}

} // namespace layerscope
