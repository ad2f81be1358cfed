#include "core/engine/exported/export_subgraphs.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/engine/program/autocast.h"
#include "core/engine/program/recompute.h"

#include <ATen/ops/stack.h>
#include <c10/core/GradMode.h>

namespace layerscope {
namespace {

using Values = ExportInterpreter::Values;

/// One execution of a higher-order node.
struct Call {
    const std::vector<ExportInterpreter>& graphs;
    c10::DeviceType device;
    Values& arguments;
    ScopeFollower& scopes;
    Interventions& interventions;

    Values run(std::size_t graph, Values inputs) const { return graphs.at(graph).run(std::move(inputs), scopes); }
    Values list(std::size_t index) const { return arguments.at(index).toListRef().vec(); }
    Values from(std::ptrdiff_t index) const {
        TORCH_CHECK(index <= std::ssize(arguments), "A sub-graph lacks its arguments.");
        return {std::make_move_iterator(arguments.begin() + index), std::make_move_iterator(arguments.end())};
    }
};

Values joined(Values first, const Values& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

bool isTrue(const c10::IValue& predicate) {
    return predicate.isTensor() ? predicate.toTensor().is_nonzero() : predicate.toScalar().toBool();
}

Values withGradMode(const Call& call) {
    const c10::AutoGradMode mode(c10::GradMode::is_enabled() && call.arguments.at(0).toBool());
    return call.run(0, call.from(1));
}

/// The arguments are (device type, dtype, enabled, cache enabled, inputs...).
Values withAutocast(const Call& call) {
    const AutocastScope scope(call.device, call.arguments.at(2).toBool(),
                              call.arguments[1].toOptional<c10::ScalarType>());
    return call.run(0, call.from(4));
}

Values checkpoint(const Call& call) {
    if (!c10::GradMode::is_enabled())
        return call.run(0, call.from(0));
    call.interventions.recomputed = true;
    LayerStack* layers = call.scopes.layers();
    const auto run = [&graph = call.graphs.at(0), first = &call.scopes, layers](Values inputs, bool again) {
        ScopeFollower second(layers);
        return graph.run(std::move(inputs), again ? second : *first);
    };
    return checkpointed(run, call.from(0), call.device, layers);
}

Values block(const Call& call) {
    return call.interventions.recomputesBlocks ? checkpoint(call) : call.run(0, call.from(0));
}

Values branch(const Call& call) {
    return call.run(isTrue(call.arguments.at(0)) ? 0 : 1, call.list(1));
}

Values loop(const Call& call) {
    Values carried = call.list(0);
    const Values fixed = call.list(1);
    while (isTrue(call.run(0, joined(carried, fixed)).at(0)))
        carried = call.run(1, joined(carried, fixed));
    return carried;
}

/// Runs the graph on each slice of `sequences`, carrying its first results over and stacking the others.
Values scan(const Call& call, Values carried, const Values& sequences, const Values& fixed) {
    std::vector<std::vector<at::Tensor>> collected;
    for (std::int64_t i = 0; i < sequences.at(0).toTensor().size(0); ++i) {
        Values inputs = carried;
        for (const auto& sequence : sequences)
            inputs.emplace_back(sequence.toTensor().select(0, i));
        const Values results = call.run(0, joined(std::move(inputs), fixed));
        TORCH_CHECK(results.size() >= carried.size(), "A scan returns too few values.");
        std::copy_n(results.begin(), carried.size(), carried.begin());
        collected.resize(results.size() - carried.size());
        for (std::size_t j = 0; j < collected.size(); ++j)
            collected[j].push_back(results[carried.size() + j].toTensor());
    }
    for (const auto& slices : collected)
        carried.emplace_back(at::stack(slices));
    return carried;
}

} // namespace

ExportInterpreter::Kernel subgraphKernel(const ExportNode& node, const Placement& placement, const std::string& file) {
    static const std::unordered_map<std::string_view, Values (*)(const Call&)> operators{
        {"wrap_with_set_grad_enabled", withGradMode},
        {"wrap_with_autocast", withAutocast},
        {"layerscope_checkpoint", checkpoint},
        {"layerscope_block", block},
        {"cond", branch},
        {"while_loop", loop},
        {"scan", [](const Call& call) { return scan(call, call.list(0), call.list(1), call.list(2)); }},
        {"map_impl", [](const Call& call) { return scan(call, {}, call.list(0), call.list(1)); }},
        {"invoke_subgraph", [](const Call& call) { return call.run(0, call.from(1)); }},
    };
    const auto found = operators.find(lastName(node.target));
    if (found == operators.end()) {
        throw Error({NoticeCode::NeedsPython, fileName(file) + " uses the higher-order operator " +
                                                  std::string(lastName(node.target)) +
                                                  ", which this version cannot run. Export the model without it, or "
                                                  "open its checkpoint with its code."});
    }
    auto graphs = std::make_shared<std::vector<ExportInterpreter>>();
    for (const auto& [name, value] : node.arguments) {
        if (value.graph)
            graphs->emplace_back(*value.graph, placement, file);
    }
    return [function = found->second, graphs, device = placement.device().type(),
            &interventions = placement.interventions()](Values& values, ScopeFollower& scopes) {
        values = function({*graphs, device, values, scopes, interventions});
    };
}

} // namespace layerscope
