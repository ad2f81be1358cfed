#include "core/analysis/compare/likeness.h"

#include <algorithm>

namespace layerscope {
namespace {

std::int64_t paramsOf(const Run& run) {
    return run.layers.empty() ? 0 : run.layers[topRow].sizes.value_or(Sizes()).params;
}

std::string modelFileOf(const Run& run) {
    return run.trace && run.trace->match ? run.trace->match->model : run.file;
}

/// The class of its model; in a trace, that of the outermost module with the most time. "" if none is named.
std::string_view mainClassOf(const Run& run) {
    const Row* main = nullptr;
    for (const Row& row : run.layers) {
        if (!row.type.empty() && row.depth <= (run.kind() == RunKind::Trace ? 1 : 0) &&
            (!main || row.timePercent > main->timePercent))
            main = &row;
    }
    return main ? std::string_view(main->type) : std::string_view();
}

/// A file's name says little, since one model is saved in many ways. A trace knows only the classes of its modules.
bool areOtherModels(const Run& one, const Run& other) {
    if (one.model && other.model)
        return paramsOf(one) != paramsOf(other) || (paramsOf(one) == 0 && one.subject() != other.subject());
    const auto lacksClassOf = [](const Run& run, const Run& sought) {
        const std::string_view type = mainClassOf(sought);
        return !type.empty() && std::ranges::find(run.layers, type, &Row::type) == run.layers.end();
    };
    return modelFileOf(one) != modelFileOf(other) && lacksClassOf(one, other) && lacksClassOf(other, one);
}

/// The shapes of its inputs, without the batch.
std::vector<Shape> sampleShapesOf(const Run& run) {
    std::vector<Shape> shapes;
    const auto add = [&](const Shape& shape) {
        if (!shape.empty())
            shapes.emplace_back(shape.begin() + 1, shape.end());
    };
    if (run.trace && run.trace->input)
        add(run.trace->input->shape);
    for (const InputSpec& input : run.execution ? run.execution->conditions.inputs : Inputs())
        add(input.shape);
    return shapes;
}

bool takeTheSameSamples(const Run& one, const Run& other) {
    const std::vector<Shape> ours = sampleShapesOf(one);
    const std::vector<Shape> theirs = sampleShapesOf(other);
    return !ours.empty() && !theirs.empty() && ours[0] == theirs[0];
}

/// Its time is that of a pass or a step, where a trace without steps has only its total.
bool isTimedByPass(const Run& run) {
    if (!run.trace || run.trace->steps > 0 || run.trace->match)
        return true;
    const std::string_view type = mainClassOf(run);
    const auto main = std::ranges::find(run.layers, type, &Row::type);
    return !type.empty() && main->calls == 1;
}

} // namespace

Likeness likenessOf(const Run& baseline, const Run& other) {
    if (!baseline.passTime() || !other.passTime())
        return {};
    const bool isAnotherModel = areOtherModels(baseline, other);
    const bool oneServes = baseline.settings.serving().has_value() != other.settings.serving().has_value();
    return {isTimedByPass(baseline) != isTimedByPass(other)          ? Mismatch::WholeTrace
            : baseline.hasBackward() != other.hasBackward()          ? Mismatch::Training
            : oneServes                                              ? Mismatch::Serving
            : isAnotherModel && !takeTheSameSamples(baseline, other) ? Mismatch::Unrelated
                                                                     : Mismatch::None,
            isAnotherModel};
}

} // namespace layerscope
