#include "core/imports/traces/traced_inputs.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <simdjson.h>

#include <array>

namespace layerscope {
namespace {

/// The profiler writes the names of C++ types.
DType dtypeOfCppName(std::string_view name) {
    constexpr auto spelledOut =
        std::to_array<std::pair<std::string_view, DType>>({{"long int", DType::Int64},
                                                           {"long long", DType::Int64},
                                                           {"__int64", DType::Int64},
                                                           {"short int", DType::Int16},
                                                           {"signed char", DType::Int8},
                                                           {"unsigned char", DType::UInt8},
                                                           {"c10::complex<float>", DType::Complex64},
                                                           {"c10::complex<double>", DType::Complex128}});
    for (const auto& [spelling, dtype] : spelledOut) {
        if (spelling == name)
            return dtype;
    }
    // Older traces call a plain argument "Int", "Double" or "Bool".
    const bool isTensor = name.starts_with("c10::") || (!name.empty() && name[0] >= 'a');
    return isTensor ? parseDType(name.substr(name.starts_with("c10::") ? 5 : 0)).value_or(DType::Unknown)
                    : DType::Unknown;
}

Shape shapeOf(simdjson::dom::array sizes) {
    Shape shape;
    for (const std::int64_t size : sizes)
        shape.push_back(size);
    elementCount(shape); // rejects impossible shapes
    return shape;
}

/// From "[2, 2]", "True" or "0.5".
std::vector<double> numbersOf(std::string_view text) {
    if (text.starts_with('[') && text.ends_with(']'))
        text = text.substr(1, text.size() - 2);
    std::vector<double> numbers;
    for (const std::string_view part : split(text, ',')) {
        const std::string_view word = trimmed(part);
        const auto number = word == "True" ? 1 : word == "False" ? 0 : parseReal(word);
        if (!number || !(std::abs(*number) < 1e15))
            return {};
        numbers.push_back(*number);
    }
    return numbers;
}

/// Empty for "".
std::vector<std::string> textsOf(std::string_view list, simdjson::dom::parser& parser) {
    std::vector<std::string> texts;
    if (!list.empty()) {
        for (const std::string_view text : parser.parse(list.data(), list.size()).get_array())
            texts.emplace_back(text);
    }
    return texts;
}

} // namespace

std::string unescapedJson(std::string_view escaped) {
    if (!contains(escaped, "\\"))
        return std::string(escaped);
    simdjson::dom::parser parser;
    std::string_view text;
    return std::string(parser.parse('"' + std::string(escaped) + '"').get(text) == simdjson::SUCCESS ? text : escaped);
}

TracedInputs parseTracedInputs(std::string_view dimensions, std::string_view types, std::string_view values) {
    static thread_local simdjson::dom::parser parser;
    try {
        const std::vector<std::string> typeNames = textsOf(types, parser);
        const std::vector<std::string> valueTexts = textsOf(values, parser);
        TracedInputs inputs;
        for (const simdjson::dom::array sizes : parser.parse(dimensions.data(), dimensions.size()).get_array()) {
            const std::size_t place = inputs.size();
            TracedArgument& argument = inputs.emplace_back();
            const DType dtype = place < typeNames.size() ? dtypeOfCppName(typeNames[place]) : DType::Unknown;
            if (sizes.size() > 0 && sizes.at(0).is_array()) {
                for (const simdjson::dom::array each : sizes)
                    argument.tensors.push_back({shapeOf(each), DType::Unknown});
            } else if (sizes.size() > 0 || dtype != DType::Unknown) {
                argument.tensors.push_back({shapeOf(sizes), dtype});
            } else if (place < valueTexts.size()) {
                argument.numbers = numbersOf(valueTexts[place]);
            }
        }
        return inputs;
    } catch (const simdjson::simdjson_error&) {
        return {};
    } catch (const Error&) {
        return {};
    }
}

} // namespace layerscope
