#include "core/model/tensors/input_spec.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace layerscope {
namespace {

/// Whether it is written as NAME:VALUE.
bool hasValue(InputKind kind) {
    return kind != InputKind::Tensor && kind != InputKind::None;
}

[[noreturn]] void reject(std::string_view text, std::string_view cause) {
    throw Error(fmt::format("'{}' is not an input: {}. Write it like 1x3x224x224, input_ids=1x128:int64, int:16000, "
                            "file:sample.pt or text:Some words, or name an image.",
                            text, cause));
}

void replaceAll(std::string& text, std::string_view from, std::string_view to) {
    for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size()))
        text.replace(at, from.size(), to);
}

std::optional<InputKind> valueKind(std::string_view text) {
    const auto colon = text.find(':');
    const auto kind = valueNamed<InputKind>(lowercase(trimmed(text.substr(0, colon))));
    return colon != std::string_view::npos && kind && hasValue(*kind) ? kind : std::nullopt;
}

Shape parseShape(std::string_view text, std::string_view whole) {
    std::string plain = lowercase(trimmed(text));
    replaceAll(plain, "torch.size", "");
    replaceAll(plain, "\u00d7", "x");
    replaceAll(plain, "\u00a0", " ");
    std::string_view sizes = trimmed(plain);
    bool bracketed = false;
    while ((sizes.starts_with('(') && sizes.ends_with(')')) || (sizes.starts_with('[') && sizes.ends_with(']'))) {
        sizes = trimmed(sizes.substr(1, sizes.size() - 2));
        bracketed = true;
    }
    if (sizes == "scalar" || (bracketed && sizes.empty()))
        return {};
    if (sizes.empty())
        reject(whole, "it has no shape");
    if (bracketed && sizes.ends_with(',')) // Python's (5,)
        sizes.remove_suffix(1);

    // One kind of separator only: "1x3, 1x4" is two inputs written wrongly, not a shape of four sizes.
    const char separator = contains(sizes, "x") ? 'x' : contains(sizes, "*") ? '*' : contains(sizes, ",") ? ',' : ' ';
    Shape shape;
    for (const auto part : split(sizes, separator)) {
        if (separator == ' ' && part.empty())
            continue;
        const auto size = parseInteger(trimmed(part));
        if (!size || *size < 0)
            reject(whole, fmt::format("'{}' is not a size", trimmed(part)));
        shape.push_back(*size);
    }
    elementCount(shape); // rejects absurd sizes
    return shape;
}

std::string checkedValue(InputKind kind, std::string_view value, std::string_view whole) {
    if (kind == InputKind::Int && !parseInteger(value))
        reject(whole, fmt::format("'{}' is not a whole number", value));
    if (kind == InputKind::Float && !parseReal(value))
        reject(whole, fmt::format("'{}' is not a number with a decimal point", value));
    if (kind == InputKind::File && value.empty())
        reject(whole, "it names no file");
    if (kind == InputKind::Text && value.empty())
        reject(whole, "it has no text");
    if (kind != InputKind::Bool)
        return std::string(value);
    if (!isOneOf(lowercase(value), "true false 1 0"))
        reject(whole, fmt::format("'{}' is neither true nor false", value));
    return isOneOf(lowercase(value), "true 1") ? "true" : "false";
}

} // namespace

bool isImageName(std::string_view path) {
    return contains(path, ".") && isOneOf(lowercase(lastName(path)), "jpg jpeg png bmp gif tif tiff webp heic avif");
}

bool isTextName(std::string_view path) {
    return lowercase(path).ends_with(".txt");
}

InputSpec parseInput(std::string_view text) {
    const std::string_view whole = trimmed(text);
    std::string_view rest = whole;
    InputSpec input;
    if (const auto equals = rest.find('='); equals != std::string_view::npos && !valueKind(rest)) {
        input.name = trimmed(rest.substr(0, equals));
        rest = trimmed(rest.substr(equals + 1));
        const auto parts = split(input.name, '.');
        if (std::find(parts.begin(), parts.end(), "") != parts.end())
            reject(whole, "a name is missing before '='");
    }

    const auto colon = rest.find(':');
    if (lowercase(rest) == "none") {
        input.kind = InputKind::None;
    } else if (const auto kind = valueKind(rest)) {
        input.kind = *kind;
        input.value = checkedValue(*kind, trimmed(rest.substr(colon + 1)), whole);
    } else if (isImageName(rest) || isTextName(rest)) {
        input.kind = InputKind::File;
        input.value = rest;
    } else {
        input.shape = parseShape(rest.substr(0, colon), whole);
        if (colon != std::string_view::npos) {
            input.dtype = parseDType(rest.substr(colon + 1));
            if (!input.dtype)
                reject(whole, fmt::format("'{}' is not a dtype", trimmed(rest.substr(colon + 1))));
        }
    }
    return input;
}

Inputs parseInputs(std::string_view text) {
    Inputs inputs;
    for (const auto part : split(text, ';')) {
        if (!inputs.empty() && inputs.back().kind == InputKind::Text && !contains(part, "=text:"))
            inputs.back().value += ";" + std::string(part);
        else if (!trimmed(part).empty())
            inputs.push_back(parseInput(part));
    }
    return inputs;
}

std::string inputText(const InputSpec& input) {
    const std::string name = input.name.empty() ? "" : input.name + "=";
    if (input.kind == InputKind::None)
        return name + "none";
    if (hasValue(input.kind))
        return fmt::format("{}{}:{}", name, nameOf(input.kind), input.value);
    return name + shapeText(input.shape) + (input.dtype ? ":" + std::string(dtypeName(*input.dtype)) : "");
}

std::string inputsText(const Inputs& inputs) {
    std::vector<std::string> parts;
    for (const auto& input : inputs)
        parts.push_back(inputText(input));
    return join(parts, "; ");
}

std::string shortInputsText(Inputs inputs) {
    if (inputs.size() == 1 && !contains(inputs[0].name, "."))
        inputs[0].name.clear();
    for (auto& input : inputs) {
        if (input.dtype == DType::Float32)
            input.dtype.reset();
    }
    return inputsText(inputs);
}

} // namespace layerscope
