#include "core/analysis/diagnosis.h"

#include "core/analysis/costs/operands.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace layerscope {
namespace {

/// What the operator needed of its input, where LibTorch's own message speaks only of its internal matrices.
std::string expectation(const Operation& operation) {
    const std::string name = shortOperatorName(operation.name);
    const Operands operands(operation);
    try {
        if (name == "linear" || name == "addmm") {
            const bool linear = name == "linear";
            const TensorSpec& input = operands.tensor(linear ? 0 : 1);
            const std::int64_t features = linear ? sizeAt(operands.tensor(1), -1) : sizeAt(operands.tensor(2), 0);
            if (sizeAt(input, -1) != features) {
                return fmt::format("It expects {} features in the last dimension, but got {}.", features,
                                   shapeText(input.shape));
            }
        } else if (contains(name, "conv") && operands.has("weight")) {
            const TensorSpec& input = operands.tensor(0);
            const TensorSpec& weight = operands.tensor("weight");
            const bool transposed = contains(name, "transpose") || operands.integer("transposed") != 0;
            const std::int64_t channels =
                transposed ? sizeAt(weight, 0) : sizeAt(weight, 1) * operands.integer("groups");
            if (input.shape.size() != weight.shape.size() || sizeAt(input, 1) != channels) {
                return fmt::format("It expects {} dimensions with {} channels in the second, but got {}.",
                                   weight.shape.size(), channels, shapeText(input.shape));
            }
        }
    } catch (const std::out_of_range&) {
        return {};
    }
    return {};
}

std::string asSentence(const std::string& text) {
    return text.empty() || text.ends_with('.') ? text : text + ".";
}

std::string causeInModel(const Failure& failure) {
    if (!failure.operation) {
        std::vector<std::string> given;
        given.reserve(failure.layerInputs.size());
        for (const Shape& shape : failure.layerInputs)
            given.push_back(shapeText(shape));
        return (given.empty() ? "" : "That layer was given " + shortList(given, 6) + ", and says: ") +
               asSentence(failure.notice.text);
    }
    if (std::string expected = expectation(*failure.operation); !expected.empty())
        return expected;
    std::vector<std::string> shapes;
    for (const auto& argument : failure.operation->arguments) {
        for (const auto& use : argument.tensors)
            shapes.push_back(shapeText(use.spec.shape));
    }
    constexpr std::size_t mostShapes = 4;
    shapes.resize(std::min(shapes.size(), mostShapes));
    return fmt::format("{}({}) says: {}", shortOperatorName(failure.operation->name), join(shapes, ", "),
                       asSentence(failure.notice.text));
}

bool sameShapes(const Inputs& a, const Inputs& b) {
    return std::is_permutation(a.begin(), a.end(), b.begin(), b.end(),
                               [](const auto& x, const auto& y) { return x.name == y.name && x.shape == y.shape; });
}

std::string nextStep(const Model& model, const RunSettings& settings, const Failure& failure) {
    const Signature& signature = model.signature;
    if (failure.step) // the same input ran without gradients, so it is not the cause
        return "The model runs, but not in training. Capture it after model.train(), and not under no_grad.";
    if (settings.training() && std::ranges::count(signature.arguments, "targets") > 0 &&
        std::ranges::none_of(failure.inputs, [](const InputSpec& it) { return firstName(it.name) == "targets"; }))
        return "In training it needs its argument 'targets'. Give them as inputs; or, for one of torchvision's "
               "detectors, open its state dict, which gets made-up ones.";
    if (model.build && !model.build->architectures.empty() && settings.as<ForecastTask>())
        return "The cause is not the input: a forecast's graph is made at another batch size and length, and this "
               "model's does not carry over. A dry run makes one for just this input.";
    if (model.kind == FileKind::Lent)
        return "Check the inputs' shapes and types.";
    if (settings.inputs.empty() && signature.source == InputSource::Guess)
        return "That input is a guess, because the file records none. Enter the right one.";
    if (signature.source == InputSource::File && !signature.inputs.empty() &&
        !sameShapes(failure.inputs, signature.inputs)) {
        if (model.traced && failure.operation && !expectation(*failure.operation).empty())
            return fmt::format("The file was traced with {}.", shortInputsText(signature.inputs));
        return model.traced ? fmt::format("The file was traced with {}. A trace can fix sizes, so the trace itself may "
                                          "be the cause; if so, trace it again at this size.",
                                          shortInputsText(signature.inputs))
                            : fmt::format("The file was exported with {}.", shortInputsText(signature.inputs));
    }
    if (settings.precision && *settings.precision != model.savedPrecision())
        return fmt::format("If the input is right, try it as saved, in {}.", dtypeName(model.savedPrecision()));
    if (settings.device != "cpu" && !settings.onShapesAlone())
        return "If the input is right, try it on the CPU.";
    return "Check the input's shape and dtype. If the model needs real values, give them as file:PATH.";
}

} // namespace

std::string describePlace(const Model& model, const Place& place) {
    if (!place.layer)
        return place.phase == Phase::Forward    ? "the loss"
               : place.phase == Phase::Backward ? "the backward pass"
                                                : "the optimizer";
    const std::string& path = *place.layer;
    const LayerIndex index = model.tree.find(path);
    const std::string type = index ? model.tree.layers()[index].type : "";
    return (path.empty() ? "the top module" : "layer " + path) + (type.empty() ? "" : " (" + type + ")");
}

Notice explainFailure(const Model& model, const RunSettings& settings, const Failure& failure) {
    const std::string file = fileName(model.file);
    const std::string where = (failure.step ? fmt::format(" at step {}", *failure.step) : "") +
                              (failure.place ? " in " + describePlace(model, *failure.place) : "");
    Notice notice = failure.notice;
    const std::string device = settings.device + (settings.host.empty() ? "" : " of " + settings.host);
    if (failure.kind == FailureKind::Busy) {
        notice.text = fmt::format("Cannot run {}: {} is busy, since another process has it to itself. Choose another "
                                  "card or wait; nvidia-smi shows who uses it. ({})",
                                  file, device, notice.text);
    } else if (failure.kind == FailureKind::NoKernels) {
        notice = {
            NoticeCode::NoSuchDevice,
            fmt::format("Cannot run {}: this PyTorch has no kernels for {}. Use one that was built for that card. "
                        "({})",
                        file, device, notice.text),
            Remedy::ChoosePython};
    } else if (failure.kind == FailureKind::OutOfMemory && !failure.place && settings.device != "cpu") {
        notice.code = NoticeCode::TooLarge;
        notice.text = fmt::format("{} ran out of memory on {} before it could start. {}The card may be busy with other "
                                  "programs: choose a free one, or a lower precision.",
                                  file, device, notice.text.empty() ? "" : asSentence(notice.text) + " ");
    } else if (failure.kind == FailureKind::OutOfMemory) {
        notice.code = NoticeCode::TooLarge;
        notice.text =
            fmt::format("{} ran out of memory on {}{}. {}Try a smaller batch, microbatches or a lower precision.", file,
                        device, where, notice.text.empty() ? "" : asSentence(notice.text) + " ");
    } else if (failure.kind == FailureKind::Explained) {
        if (failure.place)
            notice.text = fmt::format("{} was stopped{}. {}", file, where, notice.text);
    } else if (!failure.place) {
        notice.text = fmt::format("Cannot run {}: {}", file, asSentence(notice.text));
    } else {
        notice.text = fmt::format("{} failed{} with {}. {} {}", file, where,
                                  failure.inputs.empty() ? "an input that has no tensors"
                                                         : "the input " + shortInputsText(failure.inputs),
                                  causeInModel(failure), nextStep(model, settings, failure));
    }
    return notice;
}

} // namespace layerscope
