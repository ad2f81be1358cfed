#include "core/formats/pt2/exported_program.h"

#include "core/base/error.h"
#include "core/base/json_form.h"
#include "core/base/text.h"
#include "core/formats/pt2/export_graph.h"
#include "core/formats/pt2/export_payloads.h"
#include "core/formats/pt2/older_scopes.h"
#include "core/formats/pt2/repeated_blocks.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <span>

namespace layerscope {
namespace {

using nlohmann::json;
using Kind = ExportValue::Kind;

/// Reads a size of the form a × symbol + b from SymPy's "Add(Mul(Integer(2), Symbol('s0', ...)), Integer(1))".
/// torch.export allows no other form for an input.
DynamicSize parseDynamicSize(std::string_view expression, const json& ranges) {
    const auto between = [](std::string_view text, std::string_view open, char close) {
        const auto start = text.find(open);
        text.remove_prefix(start == std::string_view::npos ? text.size() : start + open.size());
        return text.substr(0, text.find(close));
    };
    // PyTorch 2.4 writes only a symbol's name.
    const bool isName = ranges.contains(expression) && expression.find_first_of(" (*") == std::string_view::npos;
    DynamicSize size{.symbol = std::string(isName ? expression : between(expression, "Symbol('", '\''))};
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

/// Without storages, tied weights show only in the graph: a layer reads another layer's weight, and never reads its own
/// weight of the same shape.
void findTiesWithoutStorage(ExportedProgram& program) {
    std::unordered_map<std::string_view, ExportWeight*> byValue;
    std::multimap<std::string_view, ExportWeight*> byLayer;
    for (auto& weight : program.weights) {
        if (weight.tensor.storage.empty()) {
            byValue[program.graph.inputs[weight.input].text] = &weight;
            byLayer.emplace(parentPath(weight.name), &weight);
        }
    }
    std::vector<std::pair<std::string_view, const ExportWeight*>> reads;
    std::set<const ExportWeight*> used;
    for (const auto& node : program.graph.nodes) {
        for (const auto& [name, argument] : node.arguments) {
            for (const auto& value : argument.items.empty() ? std::span(&argument, 1) : std::span(argument.items)) {
                const auto weight = byValue.find(value.text);
                if (weight == byValue.end())
                    continue;
                used.insert(weight->second);
                if (!node.scopes.empty())
                    reads.emplace_back(node.scopes.back().path, weight->second);
            }
        }
    }
    for (const auto& [layer, other] : reads) {
        for (auto [own, end] = byLayer.equal_range(layer); own != end && layer != parentPath(other->name); ++own) {
            if (!used.contains(own->second) && own->second->tensor.spec == other->tensor.spec &&
                lastName(own->second->name) == lastName(other->name))
                own->second->identity = other->identity;
        }
    }
}

class ProgramReader {
public:
    explicit ProgramReader(const Archive& archive)
        : m_archive(archive), m_notes(archive), m_layout(exportLayout(archive)),
          m_root(parseJson(archive.read(m_layout.graph))), m_module(m_root.at("graph_module")),
          m_graph(m_module.at("graph")) {}

    ExportedProgram read() {
        m_program.graph = parseExportGraph(m_graph, m_notes);
        for (const auto& entry : m_module.at("module_call_graph"))
            m_program.modules.push_back(m_notes.pathFor(entry.at("fqn").get<std::string>()));
        m_payloads = readPayloads(m_archive, m_layout);
        m_program.version = versionText();
        readInputs();
        if (const auto& repeats = m_notes.repeats())
            expandRepeatedBlocks(m_program, *repeats);
        repairScopes(m_program);
        findTiesWithoutStorage(m_program);
        const json& outputs = m_module.at("signature").at("output_specs");
        for (std::size_t i = 0; i < std::min(outputs.size(), m_program.graph.outputs.size()); ++i) {
            if (outputs[i].contains("user_output"))
                m_program.userOutputs.push_back(i);
        }
        if (m_archive.has(m_layout.examples) && m_archive.size(m_layout.examples) > 0)
            m_program.signature.examplesEntry = m_layout.examples;
        return std::move(m_program);
    }

private:
    std::string versionText() const {
        const json& schema = m_root.at("schema_version");
        const std::string writer = m_root.value("torch_version", "");
        return fmt::format("schema {}.{}{}", schema.at("major").dump(), schema.at("minor").dump(),
                           writer.empty() ? "" : ", written by PyTorch " + writer);
    }

    /// The dotted name of each user input, from the tree of (positional, keyword) arguments.
    std::vector<std::string> readInputNames() {
        const json& signature = m_module.at("module_call_graph").at(0).at("signature");
        const json tree = parseJson(signature.at("in_spec").get<std::string>());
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
        // Older layouts pickle a tensor without values in a way of their own, but the graph describes it too.
        const auto payload = m_payloads.find(name);
        StoredTensor tensor = payload != m_payloads.end()
                                  ? payload->second
                                  : parseTensorMeta(m_graph.at("tensor_values").at(m_program.graph.inputs[input].text));
        m_program.savedOnHost &= tensor.savedOnHost();
        std::string identity = tensor.storage.empty() ? name : tensor.identity();
        m_program.weights.push_back({input, m_notes.pathFor(name), role, std::move(tensor), std::move(identity)});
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
        m_program.savedOnHost &= tensor.savedOnHost();
        return {.shape = tensor.spec.shape, .dtype = tensor.spec.dtype};
    }

    void addUserInput(std::size_t input, const std::string& name) {
        InputSpec spec = describeInput(m_program.graph.inputs[input]);
        spec.name = name;
        m_program.signature.inputs.push_back(std::move(spec));
        m_program.userInputs.push_back(input);
    }

    const Archive& m_archive;
    const HelperNotes m_notes;
    const ExportLayout m_layout;
    const json m_root;
    const json& m_module;
    const json& m_graph;
    std::unordered_map<std::string, StoredTensor> m_payloads;
    ExportedProgram m_program;
};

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
        return ProgramReader(archive).read();
    } catch (const json::exception& error) {
        throw Error(fmt::format("Its graph is in a form that Layerscope does not know ({}). If it is from a newer "
                                "PyTorch, update Layerscope; if not, export it again.",
                                error.what()));
    } catch (const std::out_of_range&) {
        throw Error("Its graph and its signature disagree. Export it again.");
    }
}

} // namespace layerscope
