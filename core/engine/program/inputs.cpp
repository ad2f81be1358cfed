#include "core/engine/program/inputs.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/engine/runtime/devices.h"
#include "core/engine/runtime/tensors.h"
#include "core/model/layers/input_binding.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/full.h>
#include <ATen/ops/randn.h>

namespace layerscope {
namespace {

at::Tensor valuesOf(const SavedTensor& saved) {
    try {
        return readTensor(Archive::open(saved.file), saved.tensor.storage, saved.tensor);
    } catch (const Error& error) {
        throw Error("Cannot read the inputs in " + saved.file + ": " + error.what());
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

Batches::Batches(const InputPlan& plan, const Placement& placement, IntegerFill fill)
    : m_placement(placement), m_fill(fill), m_generator(at::detail::createCPUGenerator(/*seed_val=*/0)),
      m_target(plan.target ? valuesOf(*plan.target) : at::Tensor()), m_description(plan.description) {
    for (const auto& [spec, saved, isExample] : plan.inputs) {
        m_leaves.push_back({spec, saved && !isExample ? valuesOf(*saved) : c10::IValue()});
        if (saved && isExample && !placement.device().is_meta())
            m_examples.push_back({spec, valuesOf(*saved)});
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
        if (value.isNone() && m_placement.device().is_meta()) {
            value = at::empty(spec.shape, at::device(at::kMeta).dtype(m_placement.placedType(
                                              toScalarType(spec.dtype.value_or(DType::Float32)))));
        } else if (value.isNone()) {
            // It waits for the device first, as the copy would, so that no time of the device's is taken off with this.
            at::Tensor made;
            m_makingSeconds += timeOnDevice(m_placement.device(),
                                            [&, &wanted = spec] { made = synthesize(wanted, m_fill, m_generator); }) /
                               1000;
            value = std::move(made);
        } else if (!spec.shape.empty()) {
            value = rowsOf(value.toTensor(), spec.shape[0]);
        }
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

Inputs specsOf(const std::vector<Input>& inputs) {
    Inputs specs;
    for (const auto& input : inputs)
        specs.push_back(input.spec);
    return specs;
}

} // namespace layerscope
