#include "core/formats/input_plan.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/formats/pickle/saved_values.h"
#include "core/formats/read_model.h"
#include "core/model/layers/input_binding.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

namespace layerscope {
namespace {

using Leaves = std::vector<PlannedInput>;

Leaves savedLeaves(const std::string& file, const Archive& archive, const std::string& name, const std::string& inner) {
    if (!archive.has(inner + "data.pkl") || archive.has(inner + "constants.pkl"))
        throw Error("It is no file of tensors that torch.save has written.");
    const Pickle pickle(archive.read(inner + "data.pkl"));
    Leaves leaves;
    for (auto& [spec, tensor] : savedValues(pickle.root(), name)) {
        PlannedInput& leaf = leaves.emplace_back(PlannedInput{std::move(spec)});
        if (tensor) {
            if (!tensor->isSparse() && (!tensor->form.empty() || tensor->storage.empty()) && inner.empty())
                throw Error(fmt::format(
                    "It holds a {} tensor, whose values cannot be read as an input. Save a plain or a sparse one.",
                    tensor->form.empty() ? tensor->device : tensor->form));
            tensor->storage.insert(0, inner);
            for (StoredTensor& part : tensor->parts)
                part.storage.insert(0, inner);
            leaf.saved = {file, *tensor};
        }
    }
    return leaves;
}

/// In an unnamed file, a tuple's items go by position and a dict's by key.
Leaves leavesOfFile(const InputSpec& file) {
    try {
        Leaves leaves = savedLeaves(file.value, openTorchArchive(file.value), file.name, "");
        for (PlannedInput& leaf : leaves) {
            if (file.name.empty() && parseInteger(firstName(leaf.spec.name)))
                leaf.spec.name.clear();
        }
        return leaves;
    } catch (const Error& error) {
        throw Error("Cannot read the inputs in " + file.value + ": " + error.what());
    }
}

/// The example of each of an exported program's inputs, or nothing: they are optional, and may hold any Python class.
Leaves examplesOf(const Model& model) {
    if (model.signature.examplesEntry.empty())
        return {};
    try {
        Leaves examples = savedLeaves(model.file, Archive::open(model.file), "", model.signature.examplesEntry + "!");
        if (examples.size() != model.signature.inputs.size())
            return {};
        for (std::size_t i = 0; i < examples.size(); ++i) {
            examples[i].spec.name = model.signature.inputs[i].name;
            examples[i].isExample = true;
        }
        std::erase_if(examples, [](const auto& it) { return !it.saved || it.saved->tensor.device == "meta"; });
        return examples;
    } catch (const Error&) {
        return {};
    }
}

/// A file of training data is (inputs..., target), or a dict with one key that the model does not take.
void setAsideTarget(const Model& model, InputPlan& plan) {
    const auto& arguments = model.signature.arguments;
    Leaves& leaves = plan.inputs;
    const auto target = std::find_if(leaves.begin(), leaves.end(), [&](const PlannedInput& leaf) {
        const std::string& name = leaf.spec.name;
        if (!leaf.saved || leaf.spec.shape.empty() || std::count(arguments.begin(), arguments.end(), name) > 0)
            return false;
        return isOneOf(name, "target targets label labels y") ||
               (name.empty() && &leaf == &leaves.back() && leaves.size() > arguments.size());
    });
    if (target == leaves.end())
        return;
    const auto isOwn = [&](const PlannedInput& leaf) { return leaf.spec.name == model.signature.target; };
    if (!model.signature.target.empty() && !target->spec.name.empty() && std::ranges::none_of(leaves, isOwn)) {
        target->spec.name = model.signature.target;
    } else if (leaves.size() == model.signature.inputs.size() + 1) {
        plan.target = target->saved;
        leaves.erase(target);
    }
}

/// The forms that targets for these inputs usually have, the likeliest first.
Inputs usualTargets(const Model& model, const Inputs& inputs) {
    const auto first = std::ranges::find_if(inputs, [](const InputSpec& it) { return !it.shape.empty(); });
    if (first == inputs.end())
        return {};
    const Shape& shape = first->shape;
    const bool isOfTokens = isIntegral(first->dtype.value_or(DType::Float32));
    std::int64_t outputs = 1;
    for (const Layer& layer : model.tree.layers()) {
        for (const Weight& weight : layer.weights)
            outputs = !weight.buffer && weight.spec.shape.size() >= 2 ? weight.spec.shape[0] : outputs;
    }
    const auto target = [&](Shape sizes, DType dtype) {
        return InputSpec{.name = model.signature.target, .shape = std::move(sizes), .dtype = dtype};
    };
    Inputs classes{target({shape[0]}, DType::Int64)};
    if (isOfTokens)
        classes.insert(classes.begin(), target(shape, DType::Int64));
    else if (shape.size() > 2) // for each pixel, or for each item of a sequence
        classes.push_back(
            target(shape.size() == 3 ? Shape{shape[0], shape[1]} : Shape{shape[0], shape[2], shape[3]}, DType::Int64));
    Inputs reals{target({shape[0], outputs}, model.savedPrecision()), target(shape, model.savedPrecision())};
    Inputs& likelier = model.signature.targetIsReal && !isOfTokens ? reals : classes;
    const Inputs& others = &likelier == &reals ? classes : reals;
    likelier.insert(likelier.end(), others.begin(), others.end());
    return likelier;
}

} // namespace

Inputs InputPlan::specs() const {
    Inputs all;
    for (const PlannedInput& input : inputs)
        all.push_back(input.spec);
    return all;
}

InputPlan planInputs(const Model& model, const Inputs& given, std::optional<std::int64_t> batch) {
    InputPlan plan;
    std::vector<std::string> files;
    for (const InputSpec& spec : given) {
        for (PlannedInput& leaf : spec.kind == InputKind::File ? leavesOfFile(spec) : Leaves{{spec}})
            plan.inputs.push_back(std::move(leaf));
        if (spec.kind == InputKind::File)
            files.push_back(fileName(spec.value));
    }
    setAsideTarget(model, plan);
    plan.givenCount = plan.inputs.size();
    const Inputs bound = bindInputs(model, plan.specs(), batch);
    const Leaves examples = examplesOf(model);
    plan.inputs.resize(bound.size());
    for (std::size_t i = 0; i < bound.size(); ++i) {
        PlannedInput& input = plan.inputs[i];
        if (input.saved && input.spec.shape < bound[i].shape)
            throw Error(fmt::format("{} has {} samples, too few for a batch of {}.", join(files, ", "),
                                    input.spec.shape[0], bound[i].shape[0]));
        input.spec = bound[i];
        for (const PlannedInput& example : examples) {
            if (!input.saved && example.spec == input.spec)
                input = example;
        }
    }
    plan.description = files.empty() ? "seeded synthetic batches"
                                     : "tensors from " + join(files, ", ") + (plan.target ? ", with targets" : "");
    return plan;
}

std::vector<Inputs> inputsToTry(const Model& model, const RunSettings& settings) {
    const Signature& signature = model.signature;
    std::vector<Inputs> plain{settings.inputs};
    if (settings.inputs.empty())
        plain.insert(plain.end(), signature.otherGuesses.begin(), signature.otherGuesses.end());
    if (!settings.training() || signature.target.empty())
        return plain;
    const auto isTarget = [&](const InputSpec& it) { return it.name == signature.target; };
    std::vector<Inputs> all;
    for (const Inputs& given : plain) {
        const InputPlan plan = planInputs(model, given, std::nullopt);
        const Inputs bound = plan.specs();
        const bool isGiven =
            !settings.inputs.empty() && std::ranges::any_of(std::span(bound).first(plan.givenCount), isTarget);
        Inputs others = settings.inputs.empty() ? bound : given;
        std::erase_if(others, isTarget);
        for (const InputSpec& target : isGiven ? Inputs() : usualTargets(model, bound))
            all.emplace_back(others).push_back(target);
        all.push_back(given);
    }
    return all;
}

bool shouldSettleOnCpu(const Model& model, const Inputs& given, const InputPlan& plan) {
    constexpr std::int64_t largeBytes = std::int64_t{2} << 30;
    const auto isMadeUpInteger = [](const PlannedInput& input) {
        return !input.saved && input.spec.dtype && isIntegral(*input.spec.dtype);
    };
    return model.tree.weightBytes() < largeBytes &&
           ((given.empty() && !model.signature.otherGuesses.empty()) ||
            std::any_of(plan.inputs.begin(), plan.inputs.end(), isMadeUpInteger));
}

std::int64_t smallestBatch(const Model& model, const InputPlan& plan) {
    try {
        // A trace may have any size baked in, and does not say.
        return batchSizeOf(model.traced ? plan.specs() : bindInputs(model, plan.specs(), 1));
    } catch (const Error&) {
        return batchSizeOf(plan.specs());
    }
}

} // namespace layerscope
