#include "core/formats/pt2/export_graph.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <nlohmann/json.hpp>

#include <map>

namespace layerscope {
namespace {

using nlohmann::json;
using Kind = ExportValue::Kind;

ExportGraph parseGraph(const json& graph, int depth);

double parseFloat(const json& value) {
    // Infinity and NaN are written as strings.
    return value.is_string() ? parseReal(value.get<std::string>()).value_or(0) : value.get<double>();
}

ExportValue parseValue(const json& value, int depth);

/// `tag` says what `body` is: "as_int", "as_tensors" and so on.
ExportValue parseTagged(std::string_view tag, const json& body, int depth) {
    constexpr int deepest = 64;
    if (depth > deepest)
        throw Error("Its graph nests too deeply.");
    if (tag == "as_none")
        return {};
    if (tag == "as_tensor" || tag == "as_custom_obj")
        return {.kind = Kind::Reference, .text = body.at("name")};
    if (tag == "as_name")
        return {.kind = Kind::Reference, .text = body};
    if (tag == "as_int")
        return {.kind = Kind::Int, .integer = body};
    if (tag == "as_float")
        return {.kind = Kind::Float, .real = parseFloat(body)};
    if (tag == "as_bool")
        return {.kind = Kind::Bool, .integer = body.get<bool>() ? 1 : 0};
    if (tag == "as_string")
        return {.kind = Kind::String, .text = body};
    if (tag == "as_scalar_type")
        return {.kind = Kind::ScalarType, .dtype = exportDType(body)};
    if (tag == "as_memory_format" || tag == "as_layout")
        return {.kind = tag == "as_layout" ? Kind::Layout : Kind::MemoryFormat, .integer = body};
    if (tag == "as_device")
        return {.kind = Kind::Device, .text = body.at("type")};
    if (tag == "as_complex") {
        return {.kind = Kind::Complex,
                .real = parseFloat(body.at("real")),
                .items = {{.kind = Kind::Float, .real = parseFloat(body.at("imag"))}}};
    }
    if (tag == "as_graph")
        return {.kind = Kind::Graph, .graph = std::make_shared<ExportGraph>(parseGraph(body.at("graph"), depth + 1))};
    if (isOneOf(tag, "as_sym_int as_sym_float as_sym_bool as_optional_tensor"))
        return parseValue(body, depth + 1);
    if (!body.is_array())
        return {.kind = Kind::Unsupported, .text = std::string(tag)};

    static const std::map<std::string_view, std::string_view> listsOfLists{
        {"as_nested_tensors", "as_tensors"}, {"as_int_lists", "as_ints"}, {"as_float_lists", "as_floats"}};
    const auto nested = listsOfLists.find(tag);
    const auto itemTag = nested != listsOfLists.end() ? nested->second : tag.substr(0, tag.size() - 1);
    ExportValue list{.kind = Kind::List};
    for (const auto& item : body)
        list.items.push_back(parseTagged(itemTag, item, depth + 1));
    return list;
}

ExportValue parseValue(const json& value, int depth) {
    if (!value.is_object() || value.empty())
        throw Error("Its graph has an argument of no known form.");
    return parseTagged(value.begin().key(), value.front(), depth);
}

/// From "KEY,PATH,CLASS;KEY,PATH,CLASS".
std::vector<ExportScope> parseScopes(const json& node) {
    const std::string stack = node.at("metadata").value("nn_module_stack", "");
    std::vector<ExportScope> scopes;
    for (const auto entry : split(stack, ';')) {
        const auto fields = splitOutsideBrackets(entry, ',');
        if (fields.size() == 3 && !fields[1].starts_with("_empty_nn_module_stack"))
            scopes.push_back({std::string(fields[0]), std::string(fields[1]), std::string(lastName(fields[2]))});
    }
    return scopes;
}

std::vector<ExportValue> parseValues(const json& values, int depth) {
    std::vector<ExportValue> parsed;
    for (const auto& value : values)
        parsed.push_back(parseValue(value, depth));
    return parsed;
}

std::string checkpointOf(const json& node) {
    const json notes = json::parse(node.at("metadata").value("custom", "0"), nullptr, false);
    return notes.contains("layerscope_checkpoint") ? notes["layerscope_checkpoint"].dump() : "";
}

/// transformers has an operator of its own, in Python, for where it doubts that PyTorch's would run.
void replaceGroupedFallback(ExportNode& node) {
    if (node.target != "torch.ops.transformers.grouped_mm_fallback.default" || node.arguments.size() != 3)
        return;
    node.target = "torch.ops.aten._grouped_mm.default";
    node.arguments[0].first = "self";
    node.arguments[1].first = "mat2";
}

ExportGraph parseGraph(const json& graph, int depth) {
    ExportGraph parsed{.inputs = parseValues(graph.at("inputs"), depth),
                       .outputs = parseValues(graph.at("outputs"), depth)};
    for (const auto& node : graph.at("nodes")) {
        ExportNode& added = parsed.nodes.emplace_back();
        added.target = node.at("target");
        added.results = parseValues(node.at("outputs"), depth);
        added.scopes = parseScopes(node);
        for (const auto& argument : node.at("inputs"))
            added.arguments.emplace_back(argument.at("name"), parseValue(argument.at("arg"), depth));
        added.checkpoint = checkpointOf(node);
        added.stack = node.at("metadata").value("stack_trace", "");
        replaceGroupedFallback(added);
    }
    return parsed;
}

/// Gives scopes their checkpoint paths. Nested scopes that end up with the same path merge into the outermost.
void renameScopes(const ExportGraph& graph, const HelperNotes& notes) {
    forEachNode(graph, [&](const ExportNode& node) {
        auto& scopes = const_cast<ExportNode&>(node).scopes; // the graph is still ours
        std::erase_if(scopes, [&](const ExportScope& scope) { return notes.isWrapper(scope.path); });
        for (auto& scope : scopes)
            scope.path = notes.pathFor(scope.path);
        scopes.erase(
            std::unique(scopes.begin(), scopes.end(), [](const auto& a, const auto& b) { return a.path == b.path; }),
            scopes.end());
    });
}

} // namespace

ExportGraph parseExportGraph(const json& graph, const HelperNotes& notes) {
    ExportGraph parsed = parseGraph(graph, 0);
    if (notes.isWrapper(""))
        renameScopes(parsed, notes);
    return parsed;
}

DType exportDType(std::int64_t number) {
    static const std::map<std::int64_t, DType> dtypes{{1, DType::UInt8},           {2, DType::Int8},
                                                      {3, DType::Int16},           {4, DType::Int32},
                                                      {5, DType::Int64},           {6, DType::Float16},
                                                      {7, DType::Float32},         {8, DType::Float64},
                                                      {9, DType::Complex32},       {10, DType::Complex64},
                                                      {11, DType::Complex128},     {12, DType::Bool},
                                                      {13, DType::BFloat16},       {28, DType::UInt16},
                                                      {29, DType::Float8E4M3FN},   {30, DType::Float8E5M2},
                                                      {31, DType::Float8E4M3FNUZ}, {32, DType::Float8E5M2FNUZ},
                                                      {33, DType::Float8E8M0FNU},  {34, DType::UInt32},
                                                      {35, DType::UInt64}};
    const auto found = dtypes.find(number);
    return found == dtypes.end() ? DType::Unknown : found->second;
}

} // namespace layerscope
