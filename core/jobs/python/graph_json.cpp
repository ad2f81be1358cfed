#include "core/jobs/python/graph_json.h"

#include "core/base/text.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace layerscope {
namespace {

using nlohmann::json;

json valuesJson(const std::vector<ExportValue>& values);

/// JSON has no "inf" or "nan".
json realJson(double real) {
    return std::isfinite(real) ? json(real) : json(std::to_string(real));
}

json valueJson(const ExportValue& value) {
    using Kind = ExportValue::Kind;
    switch (value.kind) {
    case Kind::None:
    case Kind::Graph:
        break;
    case Kind::Reference:
        return {{"name", value.text}};
    case Kind::Int:
        return value.integer;
    case Kind::Float:
        return {{"float", realJson(value.real)}};
    case Kind::Bool:
        return value.integer != 0;
    case Kind::String:
        return value.text;
    case Kind::Complex:
        return {{"complex", {realJson(value.real), realJson(value.items.at(0).real)}}};
    case Kind::ScalarType:
        return {{"dtype", dtypeName(value.dtype)}};
    case Kind::MemoryFormat:
        return {{"memory_format", value.integer}};
    case Kind::Layout:
        return {{"layout", value.integer}};
    case Kind::Device:
        return {{"device", value.text}};
    case Kind::List:
        return valuesJson(value.items);
    case Kind::Unsupported:
        return {{"unsupported", value.text}};
    }
    return nullptr;
}

json valuesJson(const std::vector<ExportValue>& values) {
    json list = json::array();
    for (const ExportValue& value : values)
        list.push_back(valueJson(value));
    return list;
}

/// The innermost place of the stack that is not in PyTorch itself, and what that line says.
json sourceJson(const std::string& stack) {
    const std::vector<std::string_view> lines = split(stack, '\n');
    for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
        const std::vector<std::string_view> parts = split(*line, '"');
        if (parts.size() < 3 || trimmed(parts[0]) != "File" || contains(parts[1], "/torch/") ||
            parts[1].starts_with('<'))
            continue;
        const std::vector<std::string_view> words = split(parts[2], ',');
        const auto number =
            words.size() > 1 && words[1].starts_with(" line ") ? parseInteger(words[1].substr(6)) : std::nullopt;
        if (number > 0 && number < 1'000'000'000)
            return {{"file", parts[1]},
                    {"line", number.value_or(0)},
                    {"code", line == lines.rbegin() ? "" : trimmed(*std::prev(line))}};
    }
    return {{"file", ""}, {"line", 0}, {"code", ""}};
}

json nodeJson(const ExportNode& node) {
    json arguments = json::array();
    json graphs = json::array();
    json scopes = json::array();
    for (const auto& [name, value] : node.arguments) {
        if (value.graph)
            graphs.push_back(graphJson(*value.graph));
        else
            arguments.push_back(json::array({name, valueJson(value)}));
    }
    for (const ExportScope& scope : node.scopes)
        scopes.push_back(json::array({scope.key, scope.path}));
    return {{"target", node.target}, {"arguments", arguments},
            {"graphs", graphs},      {"results", valuesJson(node.results)},
            {"scopes", scopes},      {"source", sourceJson(node.stack)}};
}

} // namespace

json graphJson(const ExportGraph& graph) {
    json nodes = json::array();
    for (const ExportNode& node : graph.nodes)
        nodes.push_back(nodeJson(node));
    return {{"inputs", valuesJson(graph.inputs)}, {"nodes", std::move(nodes)}, {"outputs", valuesJson(graph.outputs)}};
}

} // namespace layerscope
