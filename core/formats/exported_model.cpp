#include "core/formats/exported_model.h"

#include "core/model/text.h"

#include <algorithm>

namespace layerscope {
namespace {

using Kind = ExportValue::Kind;

bool holdsPositiveInteger(const ExportValue& value) {
    constexpr std::int64_t openEnd = std::numeric_limits<std::int64_t>::max(); // the end of x[1:]
    return (value.kind == Kind::Int && value.integer > 0 && value.integer != openEnd) ||
           std::any_of(value.items.begin(), value.items.end(), holdsPositiveInteger);
}

/// Whether a number in this argument may have been read off the example's shape.
bool mayBeABakedSize(std::string_view operatorName, std::string_view argument) {
    if (argument == "output_size")
        return !contains(operatorName, "adaptive");
    return isOneOf(argument, "size sizes shape repeats end length steps n split_size split_sizes") ||
           (argument == "index" && operatorName.starts_with("select"));
}

/// Why the graph is right only at the example's size, or "".
std::string whyFixed(const ExportGraph& graph) {
    std::string recurrent;
    std::string baked;
    forEachNode(graph, [&](const ExportNode& node) {
        const std::string name(lastName(parentPath(node.target)));
        if (isOneOf(name, "lstm gru rnn_tanh rnn_relu mkldnn_rnn_layer _cudnn_rnn"))
            recurrent = "the graph has a recurrent operator (" + name + ")";
        for (const auto& [argument, value] : node.arguments) {
            if (baked.empty() && !name.starts_with("_assert") && mayBeABakedSize(name, argument) &&
                holdsPositiveInteger(value))
                baked = "the graph has sizes written into it (first in " + name + ")";
        }
    });
    return recurrent.empty() ? baked : recurrent;
}

} // namespace

Model exportedModel(const ExportedProgram& program) {
    Model model{.kind = FileKind::ExportedProgram, .savedOnHost = program.savedOnHost, .signature = program.signature};
    for (const auto& path : program.modules)
        model.tree.add(path);
    forEachNode(program.graph, [&](const ExportNode& node) {
        for (const auto& scope : node.scopes)
            model.tree.setType(model.tree.add(scope.path), scope.type);
    });
    for (const auto& weight : program.weights) {
        if (weight.role != ExportWeight::Role::Constant) {
            model.tree.addWeight(weight.name, weight.tensor.spec, weight.role == ExportWeight::Role::Buffer,
                                 weight.tensor.identity(), !weight.tensor.requiresGrad);
        }
    }
    model.signature.fixedBecause =
        model.signature.dynamicSizes.empty() ? whyFixed(program.graph) : "it was not marked as dynamic in the export";
    return model;
}

} // namespace layerscope
