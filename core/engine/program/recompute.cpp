#include "core/engine/program/recompute.h"

#include "core/engine/program/autocast.h"

#include <ATen/ops/empty.h>
#include <torch/csrc/autograd/autograd.h>
#include <torch/csrc/autograd/custom_function.h>

namespace layerscope {
namespace {

namespace autograd = torch::autograd;
using SegmentValues = std::vector<c10::IValue>;
using Replacement = std::function<at::Tensor(const at::Tensor&)>;

c10::IValue withEachTensor(const c10::IValue& value, const Replacement& replace);

SegmentValues withEachTensor(const SegmentValues& values, const Replacement& replace) {
    SegmentValues replaced;
    for (const c10::IValue& value : values)
        replaced.push_back(withEachTensor(value, replace));
    return replaced;
}

c10::IValue withEachTensor(const c10::IValue& value, const Replacement& replace) {
    if (value.isTensor() && value.toTensor().defined())
        return replace(value.toTensor());
    if (value.isTuple())
        return c10::ivalue::Tuple::create(withEachTensor(value.toTupleRef().elements().vec(), replace));
    if (value.isList()) {
        c10::impl::GenericList list(value.toList().elementType());
        for (c10::IValue& item : withEachTensor(value.toListRef().vec(), replace))
            list.push_back(std::move(item));
        return list;
    }
    if (!value.isGenericDict())
        return value;
    const c10::impl::GenericDict dict = value.toGenericDict().copy();
    for (const auto& item : dict)
        item.setValue(withEachTensor(item.value(), replace));
    return dict;
}

/// As opposed to a weight, whose gradient the repeated pass adds up itself.
bool isActivation(const at::Tensor& tensor) {
    return tensor.requires_grad() && !tensor.is_leaf();
}

struct KeptSegment : torch::CustomClassHolder {
    Segment segment;
    SegmentValues inputs;
    c10::DeviceType device = at::kCPU;
    LayerStack* layers = nullptr;
    std::optional<c10::ScalarType> lowerPrecision;
};

/// The same values, which may be changed in place although they come from a leaf.
struct Writable : autograd::Function<Writable> {
    static at::Tensor forward(autograd::AutogradContext* /*context*/, const at::Tensor& leaf) {
        return leaf.tensor_data();
    }
    static autograd::variable_list backward(autograd::AutogradContext* /*context*/, autograd::variable_list gradients) {
        return gradients;
    }
};

/// Returns its outputs, and for each activation among its inputs a leaf that gets its gradient.
std::pair<autograd::variable_list, autograd::variable_list> runAgain(KeptSegment& kept) {
    const c10::AutoGradMode withGradients(true);
    const AutocastScope autocast(kept.device, kept.lowerPrecision.has_value(), kept.lowerPrecision);
    autograd::variable_list outputs;
    autograd::variable_list leaves;
    SegmentValues inputs = withEachTensor(std::exchange(kept.inputs, {}), [&](const at::Tensor& input) {
        return isActivation(input) ? Writable::apply(leaves.emplace_back(input.tensor_data().requires_grad_())) : input;
    });
    const auto run = [&] {
        withEachTensor(kept.segment(std::move(inputs), true),
                       [&](const at::Tensor& output) { return outputs.emplace_back(output); });
    };
    if (kept.layers)
        kept.layers->repeat(run);
    else
        run();
    return {outputs, leaves};
}

struct Checkpoint : autograd::Function<Checkpoint> {
    /// `sources` are the activations among its inputs, and then one that makes sure that the backward pass comes here.
    static autograd::variable_list forward(autograd::AutogradContext* context, at::TensorList /*sources*/,
                                           const c10::intrusive_ptr<KeptSegment>& kept, SegmentValues* results) {
        context->saved_data["segment"] = c10::IValue::make_capsule(kept);
        context->set_materialize_grads(false);
        *results = kept->segment(kept->inputs, false);
        autograd::variable_list outputs;
        withEachTensor(*results, [&](const at::Tensor& output) { return outputs.emplace_back(output.tensor_data()); });
        return outputs;
    }

    static autograd::variable_list backward(autograd::AutogradContext* context, autograd::variable_list gradients) {
        const auto kept = c10::static_intrusive_pointer_cast<KeptSegment>(context->saved_data["segment"].toCapsule());
        auto [outputs, leaves] = runAgain(*kept);
        for (std::size_t place = outputs.size(); place-- > 0;) {
            if (!outputs[place].requires_grad() || !gradients.at(place).defined()) {
                outputs.erase(outputs.begin() + static_cast<std::ptrdiff_t>(place));
                gradients.erase(gradients.begin() + static_cast<std::ptrdiff_t>(place));
            }
        }
        if (!outputs.empty())
            autograd::backward(outputs, gradients);
        for (at::Tensor& leaf : leaves)
            leaf = leaf.grad();
        leaves.resize(leaves.size() + 3); // the other arguments of forward() have none
        return leaves;
    }
};

} // namespace

std::vector<c10::IValue> checkpointed(Segment segment, std::vector<c10::IValue> inputs, c10::DeviceType device,
                                      LayerStack* layers) {
    autograd::variable_list sources;
    withEachTensor(inputs,
                   [&](const at::Tensor& input) { return isActivation(input) ? sources.emplace_back(input) : input; });
    {
        const at::DisableRecordFunctionGuard unrecorded;
        sources.push_back(at::empty({0}).requires_grad_());
    }
    const auto kept = c10::make_intrusive<KeptSegment>();
    kept->segment = std::move(segment);
    kept->inputs = std::move(inputs);
    kept->device = device;
    kept->layers = layers;
    kept->lowerPrecision = currentAutocast(device);
    SegmentValues results;
    const autograd::variable_list outputs = Checkpoint::apply(at::TensorList(sources), kept, &results);
    std::size_t next = 0;
    return withEachTensor(results, [&](const at::Tensor& /*plain*/) { return outputs[next++]; });
}

} // namespace layerscope
