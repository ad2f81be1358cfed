#include "core/engine/exported/export_segments.h"

#include "core/base/text.h"

#include <span>
#include <unordered_set>

namespace layerscope {
namespace {

void forEachName(const ExportValue& value, const std::function<void(const std::string&)>& visit) {
    if (value.kind == ExportValue::Kind::Reference)
        visit(value.text);
    for (const ExportValue& item : value.items)
        forEachName(item, visit);
}

/// An export moves these to wherever their operands are first known.
bool computesSizes(const ExportNode& node) {
    return !node.target.starts_with("torch.ops.") || contains(node.target, ".sym_") || node.scopes.empty();
}

/// The same for the nodes of one segment; "" for a node outside all.
std::string segmentOf(const ExportNode& node, const Blocks& blocks) {
    if (!node.checkpoint.empty())
        return "checkpoint " + node.checkpoint;
    for (const ExportScope& scope : node.scopes) {
        if (const auto block = blocks.of(scope.path))
            return blocks.areGroups() ? "block " + std::to_string(*block) : "block " + scope.key;
    }
    return {};
}

ExportNode wrapped(std::span<ExportNode> nodes, const std::string& kind,
                   const std::function<bool(const std::string&)>& isReadLater) {
    const auto inner = std::make_shared<ExportGraph>();
    ExportNode wrapper{.target = "torch.ops.higher_order.layerscope_" + kind, .scopes = nodes[0].scopes};
    wrapper.arguments.emplace_back("", ExportValue{.kind = ExportValue::Kind::Graph, .graph = inner});
    std::unordered_set<std::string> known;
    const auto read = [&](const std::string& name) {
        if (known.insert(name).second)
            wrapper.arguments.emplace_back(
                "", inner->inputs.emplace_back(ExportValue{.kind = ExportValue::Kind::Reference, .text = name}));
    };
    const auto write = [&](const std::string& name) {
        known.insert(name);
        if (isReadLater(name))
            inner->outputs.push_back({.kind = ExportValue::Kind::Reference, .text = name});
    };
    for (ExportNode& node : nodes) {
        for (const auto& [name, value] : node.arguments)
            forEachName(value, read);
        for (const ExportValue& result : node.results)
            forEachName(result, write);
        inner->nodes.push_back(std::move(node));
    }
    wrapper.results = inner->outputs;
    return wrapper;
}

} // namespace

void wrapSegmentes(ExportGraph& graph, const Blocks& blocks) {
    std::vector<ExportNode> nodes = std::exchange(graph.nodes, {});
    std::unordered_map<std::string, std::size_t> lastRead;
    for (std::size_t place = 0; place < nodes.size(); ++place) {
        for (const auto& [name, value] : nodes[place].arguments)
            forEachName(value, [&](const std::string& read) { lastRead[read] = place; });
    }
    for (const ExportValue& output : graph.outputs)
        forEachName(output, [&](const std::string& read) { lastRead[read] = nodes.size(); });

    for (std::size_t first = 0, end = 1; first < nodes.size(); first = end++) {
        const std::string segment = computesSizes(nodes[first]) ? "" : segmentOf(nodes[first], blocks);
        if (segment.empty()) {
            graph.nodes.push_back(std::move(nodes[first]));
            continue;
        }
        while (end < nodes.size() && (computesSizes(nodes[end]) || segmentOf(nodes[end], blocks) == segment))
            ++end;
        graph.nodes.push_back(wrapped(std::span(nodes).subspan(first, end - first),
                                      segment.substr(0, segment.find(' ')),
                                      [&](const std::string& name) { return lastRead[name] >= end; }));
    }
}

} // namespace layerscope
