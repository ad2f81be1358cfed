#include "core/engine/inputs.h"

#include "core/engine/tensors.h"
#include "core/formats/read_model.h"
#include "core/model/error.h"
#include "core/model/input_binding.h"
#include "core/model/text.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/full.h>
#include <ATen/ops/randn.h>

namespace layerscope {
namespace {

std::vector<Input> readSaved(const Archive& archive, const std::string& name) {
    const Pickle pickle(archive.read("data.pkl"));
    std::vector<Input> leaves;
    for (auto& [spec, tensor] : savedValues(pickle.root(), name))
        leaves.push_back(
            {std::move(spec), tensor ? readTensor(archive, "data/" + tensor->storage, *tensor) : c10::IValue()});
    return leaves;
}

/// The leaves of a `file:` input. In an unnamed file, a tuple's items go by position and a dict's by key.
std::vector<Input> readFileInput(const InputSpec& file) {
    try {
        auto leaves = readSaved(openTorchArchive(file.value), file.name);
        for (auto& leaf : leaves) {
            if (file.name.empty() && parseInteger(firstName(leaf.spec.name)))
                leaf.spec.name.clear();
        }
        return leaves;
    } catch (const Error& error) {
        throw Error("Cannot read the inputs in " + file.value + ": " + error.what());
    }
}

/// The example of each of an exported program's inputs, or nothing: they are optional, and may hold any Python class.
std::vector<Input> readExamples(const Model& model) {
    if (model.signature.examplesEntry.empty())
        return {};
    try {
        auto examples =
            readSaved(Archive::fromBytes(Archive::open(model.file).read(model.signature.examplesEntry)), "");
        if (examples.size() != model.signature.inputs.size())
            return {};
        for (std::size_t i = 0; i < examples.size(); ++i)
            examples[i].spec.name = model.signature.inputs[i].name;
        return examples;
    } catch (const Error&) {
        return {};
    }
}

at::Tensor synthesize(const InputSpec& spec, IntegerFill fill, const at::Generator& generator) {
    const DType dtype = spec.dtype.value_or(DType::Float32);
    if (!isIntegral(dtype))
        return at::randn(spec.shape, generator, at::kFloat).to(toScalarType(dtype));
    // Some tables of token types have one row, and on a GPU a bad index cannot be retried.
    const bool zeros =
        (fill == IntegerFill::Zeros && !contains(spec.name, "mask")) || contains(spec.name, "token_type");
    return at::full(spec.shape, zeros ? 0 : 1, toScalarType(dtype));
}

c10::IValue plainValue(const InputSpec& spec) {
    switch (spec.kind) {
    case InputKind::Int:
        return parseInteger(spec.value).value_or(0);
    case InputKind::Float:
        return parseReal(spec.value).value_or(0);
    case InputKind::Bool:
        return spec.value == "true";
    case InputKind::String:
        return spec.value;
    default:
        return {};
    }
}

} // namespace

std::vector<Input> makeInputs(const Model& model, const Inputs& given, const Placement& placement, IntegerFill fill) {
    std::vector<Input> inputs;
    for (const auto& spec : given) {
        for (auto& leaf : spec.kind == InputKind::File ? readFileInput(spec) : std::vector<Input>{{spec}})
            inputs.push_back(std::move(leaf));
    }
    const Inputs bound = bindInputs(model, specsOf(inputs));
    inputs.resize(bound.size());

    const auto examples = readExamples(model);
    const auto generator = at::detail::createCPUGenerator(/*seed_val=*/0);
    for (std::size_t i = 0; i < bound.size(); ++i) {
        auto& [spec, value] = inputs[i];
        spec = bound[i];
        if (spec.kind != InputKind::Tensor) {
            value = plainValue(spec);
            continue;
        }
        for (const auto& example : examples) {
            if (value.isNone() && example.spec == spec)
                value = example.value;
        }
        value = placement.place(value.isNone() ? synthesize(spec, fill, generator) : value.toTensor());
        spec.dtype = toDType(value.toTensor().scalar_type());
    }
    return inputs;
}

Inputs specsOf(const std::vector<Input>& inputs) {
    Inputs specs;
    for (const auto& input : inputs)
        specs.push_back(input.spec);
    return specs;
}

} // namespace layerscope
