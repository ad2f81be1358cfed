#include "core/formats/pt2/older_scopes.h"

#include "core/base/text.h"

#include <algorithm>
#include <span>
#include <unordered_set>

namespace layerscope {
namespace {

using ModulePaths = std::unordered_set<std::string>;

/// The dotted path that "getattr(L['self'].blocks[slice(2, None, None)]._modules['0'], 'fc')" reaches. Each step adds
/// to the end of the text, so it is enough to read the names from left to right.
std::string pathOfSource(std::string_view source) {
    std::string path;
    std::int64_t sliceStart = 0;
    source.remove_prefix(std::min(source.find(']', source.find("L[")), source.size() - 1) + 1);
    while (!source.empty()) {
        const bool isQuoted = source[0] == '\'';
        source.remove_prefix(isQuoted ? 1 : 0);
        const std::string_view word = source.substr(0, source.find_first_of(isQuoted ? "'" : ".[](), '"));
        source.remove_prefix(std::min(source.size(), word.size() + (isQuoted || word.empty() ? 1 : 0)));
        if (word == "slice" && source.starts_with('(')) {
            sliceStart = parseInteger(source.substr(1, source.find(',') - 1)).value_or(0);
            source.remove_prefix(std::min(source.find(')'), source.size()));
        } else if (const auto number = parseInteger(word)) {
            path = childPath(path, std::to_string(*number + std::exchange(sliceStart, 0)));
        } else if (!word.empty() && word != "_modules") {
            path = childPath(path, word);
        }
    }
    return path;
}

/// Counts an index such as [-1] from the end of its list.
std::string withoutNegativeIndices(const std::string& path, const ModulePaths& modules) {
    std::string plain;
    for (const std::string_view name : split(path, '.')) {
        const std::int64_t index = parseInteger(name).value_or(0);
        std::int64_t count = 0;
        while (index < 0 && modules.contains(childPath(plain, std::to_string(count))))
            ++count;
        plain = childPath(plain, index < 0 ? std::to_string(count + index) : std::string(name));
    }
    return plain;
}

bool isSource(const std::string& path) {
    return contains(path, "L[") || contains(path, "[slice(");
}

/// Returns whether the node had a scope that names no layer. That and those inside it are dropped.
bool resolveSources(ExportNode& node, const ModulePaths& modules) {
    std::vector<ExportScope> resolved;
    bool lostOne = false;
    for (ExportScope scope : node.scopes) {
        if (isSource(scope.path))
            scope.path = withoutNegativeIndices(
                pathOfSource(contains(scope.path, "L[") ? scope.path : "L[]." + scope.path), modules);
        lostOne |= !modules.contains(scope.path);
        if (!lostOne && (resolved.empty() || resolved.back().path != scope.path))
            resolved.push_back(std::move(scope));
    }
    node.scopes = std::move(resolved);
    return lostOne;
}

std::string innermostPath(const ExportNode& node) {
    return node.scopes.empty() ? "" : node.scopes.back().path;
}

/// Returns the layers that the export did not look into, or in which it lost track.
ModulePaths resolveAndFindOpaque(const ExportGraph& graph, const ModulePaths& modules) {
    ModulePaths opaque;
    ModulePaths transformers;
    ModulePaths entered;
    bool anyScope = false;
    forEachNode(graph, [&](const ExportNode& node) {
        anyScope |= !node.scopes.empty();
        const bool hasSources = std::ranges::any_of(node.scopes, isSource, &ExportScope::path);
        if (hasSources && resolveSources(const_cast<ExportNode&>(node), modules)) // the graph is still ours
            opaque.insert(innermostPath(node));
        if (node.scopes.size() > 1)
            entered.insert(node.scopes[node.scopes.size() - 2].path);
        if (!node.scopes.empty() &&
            isOneOf(
                node.scopes.back().type,
                "Transformer TransformerEncoder TransformerDecoder TransformerEncoderLayer TransformerDecoderLayer"))
            transformers.insert(innermostPath(node));
    });
    std::erase_if(transformers, [&](const std::string& path) { return entered.contains(path); });
    opaque.merge(transformers);
    return anyScope || graph.nodes.empty() ? opaque : ModulePaths{""};
}

std::string commonAncestor(std::string_view one, std::string_view other) {
    while (!one.empty() && !isWithin(other, one))
        one = parentPath(one);
    return std::string(one);
}

/// For each node, the layer whose weight it reads, directly or as a view; unset if there is none.
std::vector<std::optional<std::string>> ownersOfNodes(const ExportedProgram& program) {
    std::unordered_map<std::string_view, std::string> ownerOfValue;
    for (const ExportWeight& weight : program.weights) {
        std::string_view owner = parentPath(weight.name);
        // nn.MultiheadAttention uses the weight of its out_proj without calling it.
        owner = lastName(owner) == "out_proj" ? parentPath(owner) : owner;
        if (weight.role != ExportWeight::Role::Constant)
            ownerOfValue[program.graph.inputs[weight.input].text] = owner;
    }
    std::vector<std::optional<std::string>> owners;
    for (const ExportNode& node : program.graph.nodes) {
        auto& owner = owners.emplace_back();
        bool readsOthers = false;
        for (const auto& [name, argument] : node.arguments) {
            for (const ExportValue& value :
                 argument.items.empty() ? std::span(&argument, 1) : std::span(argument.items)) {
                const auto known = ownerOfValue.find(value.text);
                readsOthers |= value.kind == ExportValue::Kind::Reference && known == ownerOfValue.end();
                if (known != ownerOfValue.end())
                    owner = owner ? commonAncestor(*owner, known->second) : known->second;
            }
        }
        for (const ExportValue& result :
             owner && !readsOthers ? std::span(node.results) : std::span<const ExportValue>()) {
            for (const ExportValue& value : result.items.empty() ? std::span(&result, 1) : std::span(result.items))
                ownerOfValue[value.text] = owner.value_or("");
        }
    }
    return owners;
}

/// A node between two that read weights belongs to the innermost layer that holds both.
void fillGaps(std::vector<std::optional<std::string>>& owners) {
    std::optional<std::size_t> previous;
    for (std::size_t place = 0; place < owners.size(); ++place) {
        if (!owners[place])
            continue;
        for (std::size_t between = previous.value_or(place) + 1; between < place; ++between)
            owners[between] = commonAncestor(owners[previous.value_or(0)].value_or(""), owners[place].value_or(""));
        previous = place;
    }
}

/// Adds a scope for each layer from the node's innermost one down to `owner`, if that lies inside it.
void descendTo(ExportNode& node, const std::string& owner, const ModulePaths& modules) {
    const std::string outer = innermostPath(node);
    if (owner == outer || (!outer.empty() && !isWithin(owner, outer)) || !modules.contains(owner))
        return;
    if (node.scopes.empty())
        node.scopes.push_back({});
    const auto end = std::ssize(node.scopes);
    for (std::string_view path = owner; path != outer; path = parentPath(path)) {
        if (path == owner || !modules.contains(childPath(path, "0"))) // a list is never called
            node.scopes.insert(node.scopes.begin() + end, {std::string(path), std::string(path)});
    }
}

} // namespace

void repairScopes(ExportedProgram& program) {
    const ModulePaths modules(program.modules.begin(), program.modules.end());
    const ModulePaths opaque = resolveAndFindOpaque(program.graph, modules);
    if (opaque.empty())
        return;
    auto owners = ownersOfNodes(program);
    fillGaps(owners);
    for (std::size_t place = 0; place < owners.size(); ++place) {
        if (ExportNode& node = program.graph.nodes[place]; owners[place] && opaque.contains(innermostPath(node)))
            descendTo(node, owners[place].value_or(""), modules);
    }
    for (const std::string& path : program.modules) {
        bool isInside = false;
        for (std::string_view inner = path; !inner.empty(); inner = parentPath(inner))
            isInside |= opaque.contains(std::string(parentPath(inner)));
        if (isInside)
            program.untraced.push_back(path);
    }
}

} // namespace layerscope
