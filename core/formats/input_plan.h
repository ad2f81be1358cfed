// Decides, for either engine, what each input of a run is and where its values lie. It reads no values.
#pragma once

#include "core/model/layers/file_contents.h"
#include "core/model/layers/model.h"
#include "core/model/settings/run_settings.h"

namespace layerscope {

/// A tensor in a zip that torch.save or torch.export.save wrote. Its storage is the name of an entry.
struct SavedTensor {
    std::string file;
    StoredTensor tensor;
};

struct PlannedInput {
    /// Of one batch.
    InputSpec spec;
    /// Unset for a plain value, and for a tensor that is to be made up.
    std::optional<SavedTensor> saved;
    /// What is saved is an exported program's example of this size, and not the user's data.
    bool isExample = false;
};

struct InputPlan {
    std::vector<PlannedInput> inputs;
    /// What the user's file holds beyond the model's inputs.
    std::optional<SavedTensor> target;
    /// Where the values come from, in words.
    std::string description;
    /// How many of the inputs were given. They come first.
    std::size_t givenCount = 0;

    Inputs specs() const;
};

/// Binds `given` to the model's signature. With `batch`, a file is a data set that is read in batches of that size.
/// Throws Error.
InputPlan planInputs(const Model& model, const Inputs& given, std::optional<std::int64_t> batch);

/// What to give planInputs(), in the order in which to try it: the user's inputs, or else each guess. In training, a
/// scripted model that takes targets gets made-up ones first, since it may skip most of its work without them.
std::vector<Inputs> inputsToTry(const Model& model, const RunSettings& settings);

/// Whether inputs should be tried on the CPU before an accelerator gets them. Made-up integers and guessed sizes can
/// index out of range, and after that a GPU runs nothing more. A large model is not worth loading twice for it.
bool shouldSettleOnCpu(const Model& model, const Inputs& given, const InputPlan& plan);

/// For such a trial: 1 if the model takes that, and else the plan's own batch size.
std::int64_t smallestBatch(const Model& model, const InputPlan& plan);

} // namespace layerscope
