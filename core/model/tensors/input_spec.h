// One input of a model, and its text form: [NAME=]SHAPE[:DTYPE], int:16000, file:sample.pt and so on.
#pragma once

#include "core/base/names.h"
#include "core/model/tensors/tensor_spec.h"

#include <optional>

namespace layerscope {

enum class InputKind { Tensor, Int, Float, Bool, String, None, File, Text };

constexpr auto namesOf(InputKind /*kind*/) {
    return std::to_array<EnumName>({{"tensor"}, {"int"}, {"float"}, {"bool"}, {"str"}, {"none"}, {"file"}, {"text"}});
}

struct InputSpec {
    /// A dotted name reaches into dicts, lists and tuples. Empty means "the next input".
    std::string name;
    InputKind kind = InputKind::Tensor;
    Shape shape;
    /// Unset means "as the model expects".
    std::optional<DType> dtype;
    /// A plain value as text, or the path of a file.
    std::string value;

    bool operator==(const InputSpec&) const = default;
};

using Inputs = std::vector<InputSpec>;

/// These go by its extension.
bool isImageName(std::string_view path);
bool isTextName(std::string_view path);

/// Throws Error, with the accepted forms, for text that is not an input.
InputSpec parseInput(std::string_view text);
/// Several inputs with semicolons between them. A text may have semicolons of its own, so only another can follow it.
Inputs parseInputs(std::string_view text);

/// Text that parses back to the same input.
std::string inputText(const InputSpec& input);
std::string inputsText(const Inputs& inputs);
/// The short form for people: without the name of a lone input, and without "float32".
std::string shortInputsText(Inputs inputs);

} // namespace layerscope
