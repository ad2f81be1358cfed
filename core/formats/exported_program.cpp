#include "core/formats/exported_program.h"

#include "core/formats/export_graph.h"
#include "core/model/error.h"
#include "core/model/text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace layerscope {
namespace {

using nlohmann::json;
using Kind = ExportValue::Kind;

/// A size as it was in the example.
std::int64_t exampleSize(const json& size) {
    return size.contains("as_int") ? size.at("as_int") : size.at("as_expr").at("hint").at("as_int");
}

StoredTensor parseTensorMeta(const json& meta) {
    StoredTensor tensor{.spec = {.dtype = exportDType(meta.at("dtype"))},
                        .offset = exampleSize(meta.at("storage_offset")),
                        .savedOnHost = isOneOf(meta.at("device").at("type").get<std::string>(), "cpu meta"),
                        .requiresGrad = meta.at("requires_grad")};
    for (const auto& size : meta.at("sizes"))
        tensor.spec.shape.push_back(exampleSize(size));
    for (const auto& stride : meta.at("strides"))
        tensor.strides.push_back(exampleSize(stride));
    return tensor;
}

/// Reads a size of the form a × symbol + b from SymPy's "Add(Mul(Integer(2), Symbol('s0', ...)), Integer(1))".
/// torch.export allows no other form for an input.
DynamicSize parseDynamicSize(std::string_view expression, const json& ranges) {
    const auto between = [](std::string_view text, std::string_view open, char close) {
        const auto start = text.find(open);
        text.remove_prefix(start == std::string_view::npos ? text.size() : start + open.size());
        return text.substr(0, text.find(close));
    };
    DynamicSize size{.symbol = std::string(between(expression, "Symbol('", '\''))};
    size.scale = std::max<std::int64_t>(1, parseInteger(between(expression, "Mul(Integer(", ')')).value_or(1));
    if (expression.starts_with("Add(")) {
        for (const auto term : splitOutsideBrackets(expression.substr(std::string_view("Add(").size()), ',')) {
            if (trimmed(term).starts_with("Integer("))
                size.offset = parseInteger(between(term, "Integer(", ')')).value_or(0);
        }
    }
    if (const auto range = ranges.find(size.symbol); range != ranges.end()) {
        if (range->at("min_val").is_number())
            size.min = range->at("min_val");
        if (range->at("max_val").is_number())
            size.max = range->at("max_val");
    }
    return size;
}

/// The names of the children of a node in a serialized pytree.
std::vector<std::string> childNames(const json& tree) {
    const json& context = tree.at("context");
    json keys = context.is_string() ? json::parse(context.get<std::string>(), nullptr, false) : json();
    const std::size_t count = tree.at("children_spec").size();
    std::vector<std::string> names;
    for (std::size_t i = 0; i < count; ++i) {
        const bool keyed = keys.is_array() && keys.size() == count && keys[i].is_primitive();
        names.push_back(!keyed ? std::to_string(i) : keys[i].is_string() ? keys[i].get<std::string>() : keys[i].dump());
    }
    return names;
}

void collectLeafNames(const json& tree, const std::string& name, int depth, std::vector<std::string>& leaves) {
    constexpr int deepest = 32;
    if (depth > deepest)
        throw Error("Its inputs nest too deeply.");
    if (tree.at("type").is_null()) {
        leaves.push_back(name);
        return;
    }
    const auto names = childNames(tree);
    for (std::size_t i = 0; i < names.size(); ++i)
        collectLeafNames(tree.at("children_spec").at(i), childPath(name, names[i]), depth + 1, leaves);
}

class ProgramReader {
public:
    ProgramReader(const Archive& archive, std::string name)
        : m_archive(archive), m_name(std::move(name)), m_root(json::parse(archive.read("models/" + m_name + ".json"))),
          m_module(m_root.at("graph_module")), m_graph(m_module.at("graph")) {}

    ExportedProgram read() {
        m_program.graph = parseExportGraph(m_graph);
        for (const auto& entry : m_module.at("module_call_graph"))
            m_program.modules.push_back(entry.at("fqn"));
        readPayloads("data/weights/", "_weights_config.json");
        readPayloads("data/constants/", "_constants_config.json");
        readInputs();
        const json& outputs = m_module.at("signature").at("output_specs");
        for (std::size_t i = 0; i < std::min(outputs.size(), m_program.graph.outputs.size()); ++i) {
            if (outputs[i].contains("user_output"))
                m_program.userOutputs.push_back(i);
        }
        if (const auto entry = "data/sample_inputs/" + m_name + ".pt";
            m_archive.has(entry) && m_archive.size(entry) > 0)
            m_program.signature.examplesEntry = entry;
        return std::move(m_program);
    }

private:
    void readPayloads(const std::string& folder, const std::string& suffix) {
        const std::string entry = folder + m_name + suffix;
        if (!m_archive.has(entry)) {
            throw Error("It is an exported program in the layout of PyTorch 2.8 or older, which this version does not "
                        "read. Export it again with a current PyTorch.");
        }
        const json config = json::parse(m_archive.read(entry));
        for (const auto& [name, payload] : config.at("config").items()) {
            if (payload.at("tensor_meta").is_null())
                continue;
            StoredTensor tensor = parseTensorMeta(payload.at("tensor_meta"));
            if (!payload.at("use_pickle"))
                tensor.storage = folder + payload.at("path_name").get<std::string>();
            m_payloads.emplace(name, std::move(tensor));
        }
    }

    /// The dotted name of each user input, from the tree of (positional, keyword) arguments.
    std::vector<std::string> readInputNames() {
        const json& signature = m_module.at("module_call_graph").at(0).at("signature");
        const json tree = json::parse(signature.at("in_spec").get<std::string>());
        const json& positional = tree.at(1).at("children_spec").at(0).at("children_spec");
        const json& keywords = tree.at(1).at("children_spec").at(1);
        const json declared = signature.value("forward_arg_names", json());

        auto& arguments = m_program.signature.arguments;
        std::vector<std::string> leaves;
        for (std::size_t i = 0; i < positional.size(); ++i) {
            arguments.push_back(i < declared.size() ? declared[i].get<std::string>() : fmt::format("arg{}", i));
            collectLeafNames(positional[i], arguments.back(), 0, leaves);
        }
        for (auto& name : childNames(keywords))
            arguments.push_back(std::move(name));
        collectLeafNames(keywords, "", 0, leaves);
        return leaves;
    }

    void readInputs() {
        const auto names = readInputNames();
        const json& specs = m_module.at("signature").at("input_specs");
        if (specs.size() != m_program.graph.inputs.size())
            throw Error("Its graph and its signature disagree. Export it again.");
        for (std::size_t i = 0; i < specs.size(); ++i) {
            const json& spec = specs[i];
            if (spec.contains("parameter"))
                addWeight(i, spec["parameter"].at("parameter_name"), ExportWeight::Role::Parameter);
            else if (spec.contains("buffer"))
                addWeight(i, spec["buffer"].at("buffer_name"), ExportWeight::Role::Buffer);
            else if (spec.contains("tensor_constant"))
                addWeight(i, spec["tensor_constant"].at("tensor_constant_name"), ExportWeight::Role::Constant);
            else if (spec.contains("user_input") || spec.contains("constant_input"))
                addUserInput(i, names.at(m_program.userInputs.size()));
        }
    }

    void addWeight(std::size_t input, const std::string& name, ExportWeight::Role role) {
        const auto payload = m_payloads.find(name);
        if (payload == m_payloads.end())
            throw Error(fmt::format("Its weight '{}' is missing. Export it again.", name));
        m_program.savedOnHost &= payload->second.savedOnHost;
        m_program.weights.push_back({input, name, role, payload->second});
    }

    void addDynamicSize(const json& size, std::size_t dimension) {
        if (!size.contains("as_expr"))
            return;
        DynamicSize rule =
            parseDynamicSize(size["as_expr"].at("expr_str").get<std::string>(), m_root.at("range_constraints"));
        rule.input = m_program.userInputs.size();
        rule.dimension = dimension;
        if (!rule.symbol.empty())
            m_program.signature.dynamicSizes.push_back(std::move(rule));
    }

    InputSpec describeInput(const ExportValue& value) {
        if (value.kind == Kind::Int)
            return {.kind = InputKind::Int, .value = std::to_string(value.integer)};
        if (value.kind == Kind::Float)
            return {.kind = InputKind::Float, .value = fmt::format("{}", value.real)};
        if (value.kind == Kind::Bool)
            return {.kind = InputKind::Bool, .value = value.integer != 0 ? "true" : "false"};
        if (value.kind == Kind::String)
            return {.kind = InputKind::String, .value = value.text};
        if (value.kind != Kind::Reference)
            return {.kind = InputKind::None};
        if (const json& integers = m_graph.at("sym_int_values"); integers.contains(value.text)) {
            addDynamicSize(integers[value.text], 0);
            return {.kind = InputKind::Int, .value = std::to_string(exampleSize(integers[value.text]))};
        }
        const json& meta = m_graph.at("tensor_values").at(value.text);
        const StoredTensor tensor = parseTensorMeta(meta);
        for (std::size_t dimension = 0; dimension < tensor.spec.shape.size(); ++dimension)
            addDynamicSize(meta.at("sizes").at(dimension), dimension);
        m_program.savedOnHost &= tensor.savedOnHost;
        return {.shape = tensor.spec.shape, .dtype = tensor.spec.dtype};
    }

    void addUserInput(std::size_t input, const std::string& name) {
        InputSpec spec = describeInput(m_program.graph.inputs[input]);
        spec.name = name;
        m_program.signature.inputs.push_back(std::move(spec));
        m_program.userInputs.push_back(input);
    }

    const Archive& m_archive;
    std::string m_name;
    const json m_root;
    const json& m_module;
    const json& m_graph;
    std::unordered_map<std::string, StoredTensor> m_payloads;
    ExportedProgram m_program;
};

std::string programName(const Archive& archive) {
    constexpr std::string_view folder = "models/";
    constexpr std::string_view suffix = ".json";
    for (const auto& entry : archive.names()) {
        if (entry.starts_with(folder) && entry.ends_with(suffix))
            return entry.substr(folder.size(), entry.size() - folder.size() - suffix.size());
    }
    throw Error("It holds no exported graph; an AOTInductor package has only compiled code. "
                "Save the program with torch.export.save instead.");
}

} // namespace

void forEachNode(const ExportGraph& graph, const std::function<void(const ExportNode&)>& visit) {
    for (const auto& node : graph.nodes) {
        visit(node);
        for (const auto& [name, value] : node.arguments) {
            if (value.graph)
                forEachNode(*value.graph, visit);
        }
    }
}

ExportedProgram readExportedProgram(const Archive& archive) {
    try {
        return ProgramReader(archive, programName(archive)).read();
    } catch (const json::exception& error) {
        throw Error(
            fmt::format("Its graph is damaged, or from a PyTorch that this version does not know ({}).", error.what()));
    } catch (const std::out_of_range&) {
        throw Error("Its graph and its signature disagree. Export it again.");
    }
}

} // namespace layerscope
