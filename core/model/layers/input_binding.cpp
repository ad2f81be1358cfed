#include "core/model/layers/input_binding.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace layerscope {
namespace {

const InputSpec* findInput(const Inputs& inputs, std::string_view name) {
    const auto found = std::find_if(inputs.begin(), inputs.end(), [&](const auto& in) { return in.name == name; });
    return found == inputs.end() ? nullptr : &*found;
}

bool mentions(const Inputs& inputs, std::string_view argument) {
    return std::any_of(inputs.begin(), inputs.end(), [&](const auto& in) { return firstName(in.name) == argument; });
}

bool isArgument(const Signature& signature, std::string_view name) {
    return std::find(signature.arguments.begin(), signature.arguments.end(), name) != signature.arguments.end();
}

[[noreturn]] void rejectExtra(const Model& model, const InputSpec& input) {
    const auto& signature = model.signature;
    throw Error(fmt::format("{} has no place for the input {}. It takes: {}.", fileName(model.file), inputText(input),
                            signature.inputs.empty() ? "no inputs" : inputsText(signature.inputs)));
}

std::string nextFreeArgument(const Model& model, const Inputs& given, const InputSpec& wanting) {
    for (const auto& argument : model.signature.arguments) {
        if (!mentions(given, argument))
            return argument;
    }
    rejectExtra(model, wanting);
}

/// Traces and exports often lose the names of arguments, so a name that the model does not know goes by position.
void renameUnknown(const Model& model, Inputs& given) {
    const auto& signature = model.signature;
    for (auto& input : given) {
        if (input.name.empty() || isArgument(signature, firstName(input.name)))
            continue;
        const auto leaf = std::find_if(signature.inputs.begin(), signature.inputs.end(), [&](const auto& known) {
            return known.name.ends_with("." + input.name) && !findInput(given, known.name);
        });
        if (leaf != signature.inputs.end()) {
            input.name = leaf->name;
        } else if (contains(input.name, ".")) {
            const std::string unknown(firstName(input.name));
            const std::string argument = nextFreeArgument(model, given, input);
            for (auto& other : given) {
                if (firstName(other.name) == unknown)
                    other.name.replace(0, unknown.size(), argument);
            }
        } else {
            input.name.clear();
        }
    }
}

void nameByPosition(const Model& model, Inputs& given) {
    const auto& known = model.signature.inputs;
    for (auto& input : given) {
        if (!input.name.empty())
            continue;
        const auto free =
            std::find_if(known.begin(), known.end(), [&](const auto& leaf) { return !findInput(given, leaf.name); });
        input.name = free != known.end() ? free->name : nextFreeArgument(model, given, input);
    }
    std::set<std::string_view> seen;
    for (const auto& input : given) {
        if (!seen.insert(input.name).second)
            throw Error(fmt::format("The input '{}' is given twice. Give it once.", input.name));
    }
}

void addMissing(const Signature& signature, Inputs& inputs) {
    const Inputs given = inputs;
    for (const auto& leaf : signature.inputs) {
        // A guessed list or dict is replaced whole by the user's; a recorded one has a fixed structure.
        const bool replaced = signature.source == InputSource::Guess && mentions(given, firstName(leaf.name));
        if (!replaced && !findInput(given, leaf.name))
            inputs.push_back(leaf);
    }
}

void checkDynamicSize(const Model& model, const InputSpec& input, const DynamicSize& rule,
                      std::map<std::string, std::int64_t>& symbols) {
    const std::int64_t size = input.shape[rule.dimension];
    const std::string where = fmt::format("{} cannot take {} in dimension {} of '{}'", fileName(model.file), size,
                                          rule.dimension, input.name);
    if ((size - rule.offset) % rule.scale != 0) {
        throw Error(fmt::format("{}: it was exported for a multiple of {}{}.", where, rule.scale,
                                rule.offset != 0 ? fmt::format(", plus {}", rule.offset) : ""));
    }
    const std::int64_t value = (size - rule.offset) / rule.scale;
    const auto sizeAt = [&](std::int64_t symbol) { return symbol * rule.scale + rule.offset; };
    // Export writes a minimum of 2 for every dynamic size, yet PyTorch runs such programs at 1.
    if (value > rule.max || (value < rule.min && rule.min > 2)) {
        throw Error(fmt::format("{}: it was exported for at {} {}. Export it again with a wider torch.export.Dim.",
                                where, value > rule.max ? "most" : "least",
                                sizeAt(value > rule.max ? rule.max : rule.min)));
    }
    if (const auto [earlier, isNew] = symbols.emplace(rule.symbol, value); !isNew && earlier->second != value) {
        throw Error(
            fmt::format("{}: that size is tied to an earlier one, so it must be {}.", where, sizeAt(earlier->second)));
    }
}

bool sameValue(const InputSpec& a, const InputSpec& b) {
    return a.value == b.value || (parseReal(a.value) && parseReal(a.value) == parseReal(b.value));
}

/// An exported graph checks nothing itself, and some operators corrupt memory when sizes disagree.
void checkAgainstExport(const Model& model, const Inputs& inputs) {
    const auto& signature = model.signature;
    for (const auto& input : inputs) {
        if (!findInput(signature.inputs, input.name))
            rejectExtra(model, input);
    }
    std::map<std::string, std::int64_t> symbols;
    for (std::size_t i = 0; i < signature.inputs.size(); ++i) {
        const InputSpec& expected = signature.inputs[i];
        const InputSpec& input = *findInput(inputs, expected.name);
        const std::string mismatch = fmt::format("{} cannot take {}: it was exported for {}.", fileName(model.file),
                                                 inputText(input), inputText(expected));
        if (input.kind != expected.kind || input.shape.size() != expected.shape.size())
            throw Error(mismatch);

        Shape allowed = expected.shape;
        bool dynamicValue = false;
        for (const auto& rule : signature.dynamicSizes) {
            if (rule.input == i && input.kind == InputKind::Tensor) {
                checkDynamicSize(model, input, rule, symbols);
                allowed[rule.dimension] = input.shape[rule.dimension];
            }
            dynamicValue |= rule.input == i;
        }
        if (!dynamicValue && !sameValue(input, expected))
            throw Error(mismatch + " Export it again to change a plain value.");
        if (!signature.fixedBecause.empty() && input.shape != allowed)
            throw Error(mismatch + " " + fixedSizeAdvice(model));
    }
}

bool isText(const InputSpec& input) {
    return input.kind == InputKind::Tensor && input.shape.size() == 2 && input.dtype && !isPrecision(*input.dtype) &&
           !contains(input.name, "decoder");
}

/// As a detector takes them: each an item of a list, with its channels first.
bool isListedImage(const InputSpec& input) {
    return input.shape.size() == 3 && (input.shape[0] == 1 || input.shape[0] == 3) &&
           parseInteger(lastName(input.name)) && (contains(input.name, "image") || contains(input.name, "img"));
}

} // namespace

std::optional<std::int64_t> tokensOf(const Inputs& inputs) {
    const auto text = std::find_if(inputs.begin(), inputs.end(), isText);
    return text == inputs.end() ? std::nullopt : std::optional(text->shape[1]);
}

Inputs withTokens(const Model& model, const Inputs& given, std::int64_t tokens) {
    Inputs inputs = bindInputs(model, given);
    for (InputSpec& input : inputs) {
        if (isText(input))
            input.shape[1] = tokens;
    }
    if (!tokensOf(inputs))
        throw Error("It has no input of tokens, whose length could be set. Give the input's shape.",
                    Remedy::EnterInput);
    return inputs;
}

std::int64_t batchSizeOf(const Inputs& inputs) {
    const auto first = std::find_if(inputs.begin(), inputs.end(), [](const auto& in) { return !in.shape.empty(); });
    if (first != inputs.end() && isListedImage(*first))
        return std::count_if(inputs.begin(), inputs.end(), isListedImage);
    return first == inputs.end() ? 1 : first->shape[0];
}

bool isBatched(const InputSpec& input, std::int64_t batch) {
    return !input.shape.empty() && input.shape[0] == batch && !isListedImage(input);
}

Inputs bindInputs(const Model& model, Inputs given, std::optional<std::int64_t> batch) {
    const std::int64_t givenBatch = batchSizeOf(given);
    const std::int64_t ownBatch = batchSizeOf(model.signature.inputs);
    const std::size_t givenCount = given.size();
    renameUnknown(model, given);
    nameByPosition(model, given);
    addMissing(model.signature, given);
    if (batch && std::ranges::any_of(given, isListedImage) && *batch != batchSizeOf(given))
        throw Error(
            fmt::format(
                "{} takes a list of images, so its batch is as large as that list. Give an input for each image.",
                fileName(model.file)),
            Remedy::EnterInput);
    for (std::size_t i = 0; batch && i < given.size(); ++i) {
        if (isBatched(given[i], i < givenCount ? givenBatch : ownBatch))
            given[i].shape[0] = *batch;
    }
    const DType precision = model.savedPrecision();
    for (auto& input : given) {
        if (input.kind != InputKind::Tensor || input.dtype)
            continue;
        const InputSpec* known = findInput(model.signature.inputs, input.name);
        input.dtype = known && known->dtype ? *known->dtype : precision;
    }
    if (model.kind == FileKind::ExportedProgram)
        checkAgainstExport(model, given);
    return given;
}

void checkMicrobatches(const Model& model, const Inputs& inputs, std::int64_t microbatch) {
    try {
        // One sample more shows where each output has its samples.
        for (const auto size : {microbatch, (batchSizeOf(inputs) - 1) % microbatch + 1, microbatch + 1})
            bindInputs(model, inputs, size);
    } catch (const Error& error) {
        throw Error(fmt::format("Cannot split the batch into microbatches of {}. {}", microbatch, error.what()));
    }
}

std::string fixedSizeAdvice(const Model& model) {
    if (model.kind == FileKind::ExportedProgram && model.signature.source != InputSource::File) // Python has built it
        return "Its code fixes the sizes of its graph. For another batch size or length, give that in the shape of its "
               "input.";
    return fmt::format("The size is fixed because {}. To change it, export again with a dynamic size: "
                       "torch.export.export(model, (x,), dynamic_shapes=({{0: torch.export.Dim.DYNAMIC}},)), "
                       "from an example where that size is 2 or more.",
                       model.signature.fixedBecause);
}

} // namespace layerscope
