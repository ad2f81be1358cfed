#include "core/analysis/timeline/matching.h"

#include "core/analysis/costs/operation_costs.h"
#include "core/analysis/roll_up/roll_up.h"
#include "core/analysis/timeline/attribution.h"
#include "core/analysis/timeline/span_tallies.h"
#include "core/analysis/timeline/traced_operation.h"
#include "core/base/error.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace layerscope {
namespace {

/// One operator of a forward pass that has a weight or does arithmetic.
struct Move {
    /// A layer of the timeline, or a path of the model.
    LayerIndex layer;
    std::string path;
    Family family = Family::Other;
    Shape weight;
};

/// A forward pass, cut at the operators that have a weight.
struct Walk {
    std::vector<Move> weighted;
    /// The others that follow each of those.
    std::vector<std::vector<Move>> after;

    void add(Move move) {
        if (!move.weight.empty()) {
            weighted.push_back(std::move(move));
            after.emplace_back();
        } else if (!after.empty()) {
            after.back().push_back(std::move(move));
        }
    }
};

Walk walkOf(const OperatorLog& operatorLog) {
    Walk walk;
    for (const CountedOperation& counted : countOperations(operatorLog, Dataflow(operatorLog))) {
        const Operation& operation = *counted.operation;
        Move move{.path = operatorLog.calls.at(operation.call).path,
                  .family = counted.family,
                  .weight = weightShapeOf(operation)};
        if (operation.phase == Phase::Forward && (counted.costs.flops > 0 || !move.weight.empty()))
            walk.add(std::move(move));
    }
    return walk;
}

struct TracedModel {
    LayerIndex top;
    Walk walk;
    int calls = 0;
};

/// The first call of each outermost module.
std::vector<TracedModel> tracedModels(const Timeline& timeline) {
    std::map<LayerIndex, TracedModel> models;
    for (const Track& track : timeline.tracks) {
        for (std::size_t index = 0; !track.device && index < track.spans.size(); ++index) {
            const Span& module = track.spans[index];
            if (module.kind != SpanKind::Module || module.phase != Phase::Forward || !module.layer ||
                timeline.layers[module.layer].parent != topLayer)
                continue;
            TracedModel& model = models[module.layer];
            model.top = module.layer;
            for (std::size_t inner = index + 1;
                 model.calls == 0 && inner < track.spans.size() && startsWithin(track.spans[inner], module); ++inner) {
                const Span& span = track.spans[inner];
                if (const OperatorWork* work = span.work ? &timeline.works[span.work] : nullptr;
                    work && (work->costs.flops > 0 || !work->weight.empty()))
                    model.walk.add({.layer = span.layer, .family = work->family, .weight = work->weight});
            }
            ++model.calls;
        }
    }
    std::vector<TracedModel> list;
    list.reserve(models.size());
    for (auto& model : models)
        list.push_back(std::move(model.second));
    return list;
}

/// A sequence of weights that both have, in the same order.
struct Overlap {
    std::size_t inTrace = 0;
    std::size_t inModel = 0;
    std::size_t length = 0;
};

/// A head or a stem may differ, as a pooler does from a classifier. A whole block has more weights than this.
constexpr std::size_t mostUnmatched = 2;

/// The longest that leaves few weights out. Unset if there is none, or if two are equally good.
std::optional<Overlap> overlapOf(const std::vector<Move>& traced, const std::vector<Move>& model) {
    std::optional<Overlap> best;
    bool tied = false;
    for (std::size_t inTrace = 0; inTrace <= mostUnmatched; ++inTrace) {
        for (std::size_t inModel = 0; inModel <= mostUnmatched; ++inModel) {
            std::size_t length = 0;
            while (inTrace + length < traced.size() && inModel + length < model.size() &&
                   traced[inTrace + length].weight == model[inModel + length].weight)
                ++length;
            const std::size_t leftOut = std::max(traced.size(), model.size()) - length;
            if (length == 0 || leftOut > mostUnmatched || 10 * leftOut > length || (best && length < best->length))
                continue;
            tied = best && length == best->length;
            best = {inTrace, inModel, length};
        }
    }
    return tied ? std::nullopt : best;
}

[[noreturn]] void refuseMatch(const Timeline& timeline, const Walk& traced, const Walk& model) {
    const auto [inTrace, inModel] =
        std::mismatch(traced.weighted.begin(), traced.weighted.end(), model.weighted.begin(), model.weighted.end(),
                      [](const Move& a, const Move& b) { return a.weight == b.weight; });
    std::string reason = fmt::format("The trace uses {} weights in a pass, and the model {}.", traced.weighted.size(),
                                     model.weighted.size());
    if (inTrace != traced.weighted.end() && inModel != model.weighted.end()) {
        reason += fmt::format(" They first differ at number {}: {} has the sizes {}, and {} has {}.",
                              inTrace - traced.weighted.begin() + 1, lastName(timeline.layers[inTrace->layer].path),
                              shapeText(inTrace->weight), inModel->path, shapeText(inModel->weight));
    }
    throw Error(reason);
}

using Targets = IndexedList<LayerIndex, std::optional<std::string>>;

/// Makes `target` the deepest layer that holds both it and `path`.
void widen(std::optional<std::string>& target, const std::string& path) {
    if (!target)
        target = path;
    while (!target->empty() && !isWithin(path, *target))
        target = std::string(parentPath(*target));
}

/// Between two weights, operators of one family are paired in order, if both sides have equally many.
void matchBetween(const std::vector<Move>& traced, const std::vector<Move>& model, Targets& targets) {
    for (const Family family : valuesOf<Family>()) {
        const auto ofFamily = [family](std::vector<Move> moves) {
            std::erase_if(moves, [family](const Move& move) { return move.family != family; });
            return moves;
        };
        const auto ours = ofFamily(model);
        const auto theirs = ofFamily(traced);
        for (std::size_t i = 0; ours.size() == theirs.size() && i < ours.size(); ++i)
            widen(targets[theirs[i].layer], ours[i].path);
    }
}

/// A module with only one matched child has got that child's layer. This moves it up to the layer around that one, as
/// far as there is room below its own parent's.
void raiseWrappers(const Timeline& timeline, Targets& whole) {
    IndexedList<LayerIndex, int> levels(whole.size());
    for (std::size_t layer = whole.size(); layer-- > 1;) {
        if (const LayerIndex parent = timeline.layers[layer].parent; whole[layer] && whole[layer] == whole[parent])
            levels[parent] = std::max(levels[parent], levels[layer] + 1);
    }
    for (std::size_t layer = 1; layer < whole.size(); ++layer) {
        auto& path = whole[layer];
        const std::size_t above = whole[timeline.layers[layer].parent].value_or("").size();
        for (int level = 0; path && level < levels[layer] && parentPath(*path).size() > above; ++level)
            path = std::string(parentPath(*path));
    }
}

/// For each layer of the timeline, the model's layer that gets its own operators. Unset for one that is not matched.
Targets targetsOf(const Timeline& timeline, const TracedModel& traced, const Walk& model, const Overlap& overlap) {
    const std::size_t count = timeline.layers.size();
    Targets own(count);
    for (std::size_t i = 0; i < overlap.length; ++i) {
        widen(own[traced.walk.weighted[overlap.inTrace + i].layer], model.weighted[overlap.inModel + i].path);
        matchBetween(traced.walk.after[overlap.inTrace + i], model.after[overlap.inModel + i], own);
    }
    IndexedList<LayerIndex, char> unmatched(count);
    for (const Move& move : traced.walk.weighted)
        unmatched[move.layer] = own[move.layer] ? 0 : 1;
    // A module with no matched operator of its own goes to the layer that holds its children, or else with its parent.
    Targets whole = own;
    for (std::size_t layer = count; layer-- > 1;) {
        const LayerIndex parent = timeline.layers[layer].parent;
        if (const auto& path = whole[layer])
            widen(whole[parent], *path);
        else if (unmatched[layer] != 0)
            unmatched[parent] = 1;
    }
    whole[traced.top] = "";
    raiseWrappers(timeline, whole);
    for (std::size_t layer = 1; layer < count; ++layer) {
        if (const LayerIndex parent = timeline.layers[layer].parent;
            !whole[layer] && unmatched[layer] == 0 && parent != topLayer)
            whole[layer] = whole[parent];
        own[layer] = own[layer] ? own[layer] : whole[layer];
    }
    return own;
}

/// The model's layers, and at their end a row for each part of the trace that is not among them.
void takeTree(Run& trace, const Timeline& timeline, const Run& model, const Targets& targets, LayerMatch& match) {
    IndexedList<LayerIndex, TimelineLayer> layers;
    for (const Row& row : model.layers)
        layers.push_back({row.path, row.type, LayerIndex(row.parent.place())});
    match.paths.emplace_back();
    for (std::size_t place = 1; place < timeline.layers.size(); ++place) {
        const TimelineLayer& layer = timeline.layers[place];
        if (targets[place]) {
            match.paths.push_back(*targets[place]);
        } else if (layer.parent != topLayer && !targets[layer.parent]) {
            match.paths.push_back(match.paths[layer.parent]);
        } else {
            match.paths.push_back(layer.type.empty() ? layer.path : "(" + std::string(lastName(layer.path)) + ")");
            layers.push_back({match.paths.back(), layer.type, topLayer});
        }
    }
    trace.layers = layerRowsOf(layers).rows;
    trace.flatLayers.clear();
}

} // namespace

Run matchedToModel(Run trace, const Timeline& timeline, const Run& model, const OperatorLog& recorded) {
    const std::vector<TracedModel> candidates = tracedModels(timeline);
    if (candidates.empty())
        throw Error("The trace has no modules. Record it with with_stack=True.");
    if (!timeline.hasCosts)
        throw Error("The trace has no shapes to recognise layers by. Record it with record_shapes=True.");
    const Walk ours = walkOf(recorded);
    std::vector<std::pair<const TracedModel*, Overlap>> fitting;
    for (const TracedModel& candidate : candidates) {
        if (const auto overlap = overlapOf(candidate.walk.weighted, ours.weighted))
            fitting.emplace_back(&candidate, *overlap);
    }
    const auto fewerWeights = [](const TracedModel& a, const TracedModel& b) {
        return a.walk.weighted.size() < b.walk.weighted.size();
    };
    if (fitting.empty())
        refuseMatch(timeline, std::max_element(candidates.begin(), candidates.end(), fewerWeights)->walk, ours);
    if (fitting.size() > 1)
        throw Error(fmt::format("Both {} and {} in the trace fit the model.",
                                timeline.layers[fitting[0].first->top].path,
                                timeline.layers[fitting[1].first->top].path));

    const auto& [traced, overlap] = fitting[0];
    TraceSummary summary = trace.trace.value_or(TraceSummary());
    takeTree(trace, timeline, model, targetsOf(timeline, *traced, ours, overlap),
             summary.match.emplace(LayerMatch{model.file}));
    if (traced->calls != summary.passes)
        summary.pass = "a call of the model";
    summary.passes = traced->calls;
    trace.trace = summary;
    rollUpSpans(timeline, {0, timeline.duration}, summary.passes, trace);

    std::string text = fmt::format("Its modules are named after the layers of {}, by the order and shapes of {} "
                                   "weights. Neighbours of equal shape are told apart by their order alone.",
                                   fileName(model.file), overlap.length);
    if (const std::size_t inTrace = traced->walk.weighted.size() - overlap.length,
        inModel = ours.weighted.size() - overlap.length;
        inTrace + inModel > 0)
        text += fmt::format(" Not matched: {} in the trace, and {} in the model.", inTrace, inModel);
    std::erase_if(trace.notices, [](const Notice& notice) { return notice.code == NoticeCode::NotMatched; });
    trace.notices.push_back({NoticeCode::Matched, text});
    return trace;
}

} // namespace layerscope
