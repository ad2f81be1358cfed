#include "core/engine/training/loss.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/engine/runtime/tensors.h"
#include "core/model/layers/training_plan.h"

#include <ATen/ops/arange.h>
#include <ATen/ops/cross_entropy_loss.h>
#include <ATen/ops/mse_loss.h>

namespace layerscope {
namespace {

[[noreturn]] void rejectTarget(const at::Tensor& output, const at::Tensor& target) {
    throw Error("The targets in the file (" + shapeText(target.sizes().vec()) + ") do not fit the model's output (" +
                shapeText(output.sizes().vec()) + "). Give class numbers, or values of the output's shape.");
}

at::Tensor crossEntropy(const at::Tensor& scores, const Chunk& chunk, const at::Tensor& target) {
    const std::int64_t classes = scores.size(-1);
    const std::int64_t rows = scores.numel() / classes;
    if (!target.defined()) {
        const std::int64_t first = chunk.start * (rows / chunk.size);
        const at::Tensor labels =
            at::arange(first, first + rows, scores.options().dtype(at::kLong)).remainder_(classes);
        return at::cross_entropy_loss(scores.flatten(0, -2), labels);
    }
    if (target.numel() == rows)
        return at::cross_entropy_loss(scores.flatten(0, -2), target.flatten().to(at::kLong));
    if (target.numel() * scores.size(1) != scores.numel()) // a label for each pixel, with classes as channels
        rejectTarget(scores, target);
    return at::cross_entropy_loss(scores, target.reshape(scores.select(1, 0).sizes()).to(at::kLong));
}

at::Tensor squaredError(const at::Tensor& output, const at::Tensor& target) {
    if (!target.defined())
        return at::mse_loss(output, output.new_zeros({}).expand_as(output));
    if (target.numel() != output.numel())
        rejectTarget(output, target);
    return at::mse_loss(output, target.reshape_as(output).to(output.scalar_type()));
}

bool callsLossFunction(const OperatorLog& forward) {
    return std::any_of(forward.operations.begin(), forward.operations.end(), [](const Operation& it) {
        return contains(it.name, "_loss") || contains(it.name, "cross_entropy") || it.name == "aten::kl_div";
    });
}

} // namespace

Loss::Loss(const Model& model, const OperatorLog& forward)
    : m_vocabularies(vocabulariesOf(model)), m_callsLossFunction(callsLossFunction(forward)),
      m_widensScores(widensScores(model)) {}

Loss::Term Loss::termFor(const Shape& output, const at::Tensor& target) const {
    if (output.empty())
        return Term::Own;
    if (output.size() < 2 || output.back() < 2)
        return Term::SquaredError;
    const bool scores =
        target.defined() ? !target.is_floating_point() : output.size() == 2 || m_vocabularies.contains(output.back());
    return scores ? Term::CrossEntropy : Term::SquaredError;
}

at::Tensor Loss::compute(const c10::IValue& output, const Chunk& chunk, const at::Tensor& target,
                         bool underAutocast) const {
    auto tensors = tensorsIn(output);
    std::erase_if(tensors, [](const at::Tensor& it) {
        return !it.requires_grad() || !it.is_floating_point() || it.numel() == 0;
    });
    if (tensors.empty()) {
        throw Error("None of its outputs depends on a trainable parameter, so there is nothing to train. Freeze fewer "
                    "layers, or save the model without no_grad and post-processing in its forward method.");
    }
    const auto scalar =
        std::find_if(tensors.begin(), tensors.end(), [](const at::Tensor& it) { return it.dim() == 0; });
    const bool own = scalar != tensors.end() && scalarsAreAll(scalar == tensors.begin());
    at::Tensor total;
    at::Tensor ownTarget = target.defined() ? target.narrow(0, chunk.start, chunk.size) : target;
    for (const auto& tensor : tensors) {
        const Term term = termFor(tensor.sizes().vec(), ownTarget);
        if (own && term != Term::Own)
            continue;
        // The loss is computed in at least float32. On a GPU, autocast does that itself, and uses less memory than a
        // cast here.
        const bool leftToAutocast = underAutocast && !m_widensScores && (tensor.is_meta() || tensor.is_cuda());
        const at::Tensor wide = tensor.itemsize() < 4 && !leftToAutocast ? tensor.to(at::kFloat) : tensor;
        const at::Tensor value = term == Term::Own            ? wide
                                 : term == Term::CrossEntropy ? crossEntropy(wide, chunk, ownTarget)
                                                              : squaredError(wide, ownTarget);
        total = total.defined() ? total.add(value) : value;
        ownTarget.reset();
    }
    return total;
}

std::string Loss::description(const std::vector<TensorUse>& outputs, const at::Tensor& target) const {
    std::vector<std::string> names;
    for (const auto& output : outputs) {
        if (!isPrecision(output.spec.dtype))
            continue;
        const Term term = termFor(output.spec.shape, names.empty() ? target : at::Tensor());
        std::string name = term == Term::Own            ? "the model's own loss"
                           : term == Term::CrossEntropy ? "cross-entropy"
                                                        : "mean squared error";
        if (term == Term::Own && scalarsAreAll(names.empty()))
            return name;
        if (std::find(names.begin(), names.end(), name) == names.end())
            names.push_back(name);
    }
    return join(names, " + ");
}

} // namespace layerscope
