#include "core/analysis/script/memory_failure.h"

#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

/// Leaves room for the allocator's rounding and for workspaces.
constexpr double usableShare = 0.9;

/// An optimizer makes its state in its first step, so until then it is told from the optimizer's name.
std::int64_t fullOptimizerBytes(const MemoryFailure& failure) {
    std::int64_t copies = 0;
    for (const std::string& name : failure.optimizers) {
        copies = std::max<std::int64_t>(copies, isOneOf(name, "Adam AdamW NAdam RAdam Adamax Adadelta") ? 2
                                                : isOneOf(name, "Momentum RMSprop Adagrad")             ? 1
                                                                                                        : 0);
    }
    return failure.step > 1 ? failure.optimizerBytes
                            : std::max(failure.optimizerBytes, copies * failure.trainableBytes);
}

/// What does not depend on the batch, once a whole step has run.
std::int64_t fixedBytes(const MemoryFailure& failure) {
    return failure.weightBytes + std::max(failure.gradientBytes, failure.trainableBytes) + fullOptimizerBytes(failure);
}

std::int64_t tensorBytes(const MemoryFailure& failure) {
    return failure.weightBytes + failure.gradientBytes + failure.optimizerBytes + failure.savedBytes +
           failure.otherTensorBytes;
}

/// A process also holds Python and its libraries, which no change of the script's would free.
std::int64_t bytesInUse(const MemoryFailure& failure) {
    return failure.device.kind == DeviceKind::Cpu ? tensorBytes(failure)
                                                  : std::max(failure.heldBytes, tensorBytes(failure));
}

/// What tensors could have had. It is less than what was asked for, whatever the driver says is free: a limit may be
/// set elsewhere.
std::int64_t usableBytes(const MemoryFailure& failure) {
    const std::int64_t cached = std::max<std::int64_t>(0, failure.reservedBytes - failure.heldBytes);
    return bytesInUse(failure) +
           std::min(std::max<std::int64_t>(0, failure.freeBytes) + cached, failure.requestedBytes);
}

std::string failurePlaceText(const MemoryFailure& failure) {
    const std::string layer = !failure.layer ? "" : failure.layer->empty() ? "the top module" : *failure.layer;
    std::string text = failure.phase == "data"        ? "while it fetched a batch"
                       : failure.phase == "optimizer" ? "in the optimizer"
                       : failure.phase == "backward"
                           ? "in the backward pass" + (layer.empty() ? "" : ", at or just after " + layer)
                       : layer.empty() ? "outside the model"
                                       : "in the forward pass of " + layer;
    if (failure.inValidation)
        text = "in validation, " + text;
    return failure.line.file.empty() ? text : text + " (" + lineText(failure.line) + ")";
}

std::string holdersText(const MemoryFailure& failure) {
    std::vector<std::pair<std::int64_t, const char*>> parts{{failure.weightBytes, "weights"},
                                                            {failure.gradientBytes, "gradients"},
                                                            {failure.optimizerBytes, "optimizer state"},
                                                            {failure.savedBytes, "saved activations"},
                                                            {failure.otherTensorBytes, "other tensors"}};
    parts.emplace_back(failure.heldBytes - tensorBytes(failure), failure.device.kind == DeviceKind::Cpu
                                                                     ? "Python and its libraries"
                                                                     : "temporaries and workspaces");
    std::stable_sort(parts.begin(), parts.end(), [](const auto& a, const auto& b) { return a.first > b.first; });
    std::vector<std::string> texts;
    for (const auto& [bytes, name] : parts) {
        if (bytes > 0)
            texts.push_back(fmt::format("{} {}", name, bytesText(bytes)));
    }
    return texts.empty() ? "" : " In use: " + join(texts, ", ") + ".";
}

/// Graphs that it keeps from one batch to the next grow with the samples, however those are cut into batches.
bool isFromValidationGraphs(const MemoryFailure& failure, const Script& script) {
    const bool wereSeen = std::ranges::count(script.causes, NoticeCode::ValidationGraphs, &ScriptCause::code) > 0;
    return failure.inValidation && (wereSeen || failure.savedBytes > tensorBytes(failure) / 4);
}

/// A cause that lies in the steps before; "" if there is none.
std::string earlierCauseText(const MemoryFailure& failure, const Script& script) {
    const ScriptRank* rank = script.shown();
    if (isFromValidationGraphs(failure, script))
        return "The batch size is not to blame: validation builds autograd graphs, and keeps them. Call the model "
               "there inside torch.no_grad() or torch.inference_mode().";
    if (!rank || failure.step <= 1)
        return {};
    const double leaked =
        script.leaks.empty() ? 0 : script.leaks[0].bytesPerStep * static_cast<double>(failure.step - 1);
    if (leaked >= 0.1 * static_cast<double>(usableBytes(failure)))
        return fmt::format("Mend the leak at {}, which had taken about {}.", lineText(script.leaks[0].line),
                           bytesText(leaked));
    std::int64_t largest = 0;
    for (const Period& steps : script.steps)
        largest = std::max(largest, steps.number < failure.step ? steps.elements : 0);
    if (failure.inValidation && failure.otherTensorBytes > tensorBytes(failure) / 2)
        return "Training's batch size is not to blame. If validation gathers its results, move them to the CPU or keep "
               "only numbers. Otherwise make its own batches smaller.";
    if (failure.inValidation)
        return "Training's batch size is not to blame. Make validation's own batches smaller.";
    if (largest > 0 && failure.elements > largest)
        return fmt::format("This batch has {} elements, and those of up to {} fitted: cap their size there.",
                           groupedText(failure.elements), groupedText(largest));
    return {};
}

std::string changeThatFitsText(const MemoryFailure& failure) {
    const std::int64_t usable = usableBytes(failure);
    const std::int64_t fixed = fixedBytes(failure);
    if (fixed >= usable) {
        const std::int64_t state = fullOptimizerBytes(failure);
        const std::string start = fmt::format("No batch size would fit: weights, gradients and optimizer state need "
                                              "{} of the {} to be had. ",
                                              bytesText(fixed), bytesText(usable));
        return start + (fixed - state < usable
                            ? fmt::format("Plain SGD, which has no state, would save {}.", bytesText(state))
                            : "Freeze layers, lower the precision, or shard the model over GPUs.");
    }
    const auto batch = fittingBatch(failure);
    if (!batch)
        return "Make the batch smaller, or the tensor that was asked for.";
    if (*batch == 0)
        return "Not even one sample would fit. Use smaller inputs, activation checkpointing or mixed precision.";
    const std::int64_t chunks = (failure.batch + *batch - 1) / *batch;
    const bool sawAll = failure.phase != "forward" || !failure.layer;
    return sawAll ? fmt::format("A batch of {} in place of {} would fit; accumulate gradients over {} of them.", *batch,
                                failure.batch, chunks)
                  : fmt::format("A batch of {} in place of {} would fit up to this layer. The later ones had not run, "
                                "and may need it smaller.",
                                *batch, failure.batch);
}

} // namespace

std::optional<std::int64_t> fittingBatch(const MemoryFailure& failure) {
    if (failure.batch <= 0 || failure.requestedBytes <= 0 || failure.inValidation)
        return std::nullopt;
    // The optimizer asks for its own state, which is among the fixed bytes. What the forward pass asks for gets a
    // gradient of its size, and so does its input. A CPU does not tell of the gradient that was in use.
    const int copies = failure.phase == "optimizer"             ? 0
                       : failure.phase == "forward"             ? 3
                       : failure.device.kind == DeviceKind::Cpu ? 2
                                                                : 1;
    const std::int64_t ofBatch = bytesInUse(failure) - failure.weightBytes - failure.gradientBytes -
                                 failure.optimizerBytes + copies * failure.requestedBytes;
    const double room = usableShare * static_cast<double>(usableBytes(failure) - fixedBytes(failure));
    const double batch =
        static_cast<double>(failure.batch) * room / static_cast<double>(std::max<std::int64_t>(ofBatch, 1));
    return std::llround(std::clamp(std::floor(batch), 0.0, static_cast<double>(failure.batch - 1)));
}

std::string memoryFailureText(const MemoryFailure& failure, const Script& script) {
    std::string text = fmt::format("{} ran out of memory {} step {}, {}",
                                   failure.device.kind == DeviceKind::Cpu ? "The process" : failure.device.id,
                                   failure.inValidation ? "after" : "in", failure.step - (failure.inValidation ? 1 : 0),
                                   failurePlaceText(failure));
    text += failure.requestedBytes > 0 ? ", asking for " + bytesText(failure.requestedBytes) + "." : ".";
    text += holdersText(failure) + " ";
    const std::string earlier = earlierCauseText(failure, script);
    text += earlier.empty() ? changeThatFitsText(failure) : earlier;
    if (const std::int64_t cached = failure.reservedBytes - failure.heldBytes;
        failure.device.id.starts_with("cuda") && failure.requestedBytes > 0 && cached >= failure.requestedBytes) {
        text +=
            fmt::format(" The allocator had {} free, but in pieces: PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True "
                        "may be enough.",
                        bytesText(cached));
    }
    return text + (failure.survived ? " The script caught the error and went on." : "");
}

} // namespace layerscope
