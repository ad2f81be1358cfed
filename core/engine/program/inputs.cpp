#include "core/engine/program/inputs.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/engine/runtime/tensors.h"
#include "core/formats/read_model.h"
#include "core/model/input_binding.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/full.h>
#include <ATen/ops/randn.h>

namespace layerscope {
namespace {

std::vector<Input> readSaved(const Archive& archive, const std::string& name, const std::string& inner = "") {
    const Pickle pickle(archive.read(inner + "data.pkl"));
    std::vector<Input> leaves;
    for (auto& [spec, tensor] : savedValues(pickle.root(), name))
        leaves.push_back(
            {std::move(spec), tensor ? readTensor(archive, inner + tensor->storage, *tensor) : c10::IValue()});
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
        auto examples = readSaved(Archive::open(model.file), "", model.signature.examplesEntry + "!");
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

Batches::Batches(const Model& model, const Inputs& given, std::optional<std::int64_t> batch, const Placement& placement,
                 IntegerFill fill)
    : m_placement(placement), m_fill(fill), m_generator(at::detail::createCPUGenerator(/*seed_val=*/0)),
      m_examples(placement.device().is_meta() ? std::vector<Input>() : readExamples(model)) {
    for (const auto& spec : given) {
        for (auto& leaf : spec.kind == InputKind::File ? readFileInput(spec) : std::vector<Input>{{spec}})
            m_leaves.push_back(std::move(leaf));
        if (spec.kind == InputKind::File)
            m_files.push_back(fileName(spec.value));
    }
    setAsideTarget(model);
    const Inputs bound = bindInputs(model, specsOf(m_leaves), batch);
    m_leaves.resize(bound.size());
    for (std::size_t i = 0; i < bound.size(); ++i) {
        auto& [spec, value] = m_leaves[i];
        if (value.isTensor() && spec.shape < bound[i].shape) {
            throw Error(c10::str(join(m_files, ", "), " has ", spec.shape[0], " samples, too few for a batch of ",
                                 bound[i].shape[0], "."));
        }
        spec = bound[i];
    }
}

/// A file of training data is (inputs..., target), or a dict with one key that the model does not take.
void Batches::setAsideTarget(const Model& model) {
    const auto& arguments = model.signature.arguments;
    const bool oneTooMany = m_leaves.size() == model.signature.inputs.size() + 1;
    const auto target = std::find_if(m_leaves.begin(), m_leaves.end(), [&](const Input& leaf) {
        const std::string& name = leaf.spec.name;
        if (!leaf.value.isTensor() || leaf.spec.shape.empty() ||
            std::count(arguments.begin(), arguments.end(), name) > 0)
            return false;
        return isOneOf(name, "target targets label labels y") ||
               (name.empty() && &leaf == &m_leaves.back() && m_leaves.size() > arguments.size());
    });
    if (oneTooMany && target != m_leaves.end()) {
        m_target = target->value.toTensor();
        m_leaves.erase(target);
    }
}

/// The current batch's rows of `samples`. Cycles through the full batches, and never uses a partial last one.
at::Tensor Batches::rowsOf(const at::Tensor& samples, std::int64_t count) const {
    if (count == 0 || samples.size(0) <= count)
        return samples;
    return samples.narrow(0, (m_batchesGiven - 1) % (samples.size(0) / count) * count, count);
}

std::vector<Input> Batches::next() {
    ++m_batchesGiven;
    std::vector<Input> inputs = m_leaves;
    for (auto& [spec, value] : inputs) {
        if (spec.kind != InputKind::Tensor) {
            value = plainValue(spec);
            continue;
        }
        for (const auto& example : m_examples) {
            if (value.isNone() && example.spec == spec)
                value = example.value;
        }
        if (value.isNone() && m_placement.device().is_meta())
            value = at::empty(spec.shape, at::device(at::kMeta).dtype(m_placement.placedType(
                                              toScalarType(spec.dtype.value_or(DType::Float32)))));
        else if (value.isNone())
            value = synthesize(spec, m_fill, m_generator);
        else if (!spec.shape.empty())
            value = rowsOf(value.toTensor(), spec.shape[0]);
        value = m_placement.place(value.toTensor());
        spec.dtype = toDType(value.toTensor().scalar_type());
    }
    // Random integers might be invalid for the model, so integer examples are reused for every batch.
    std::erase_if(m_examples,
                  [](const Input& example) { return !isIntegral(example.spec.dtype.value_or(DType::Unknown)); });
    return inputs;
}

at::Tensor Batches::target() const {
    return m_target.defined() ? m_placement.place(rowsOf(m_target, batchSizeOf(specsOf(m_leaves)))) : at::Tensor();
}

std::string Batches::description() const {
    if (m_files.empty())
        return "seeded synthetic batches";
    return "tensors from " + join(m_files, ", ") + (m_target.defined() ? ", with targets" : "");
}

Inputs specsOf(const std::vector<Input>& inputs) {
    Inputs specs;
    for (const auto& input : inputs)
        specs.push_back(input.spec);
    return specs;
}

} // namespace layerscope
