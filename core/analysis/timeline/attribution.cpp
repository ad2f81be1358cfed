#include "core/analysis/timeline/attribution.h"

#include "core/analysis/roll_up/roll_up.h"
#include "core/base/text.h"

#include <algorithm>
#include <map>
#include <unordered_map>

namespace layerscope {
namespace {

class Attributor {
public:
    explicit Attributor(Timeline& timeline) : m_timeline(timeline) {
        timeline.layers = {{}};
        const auto isModule = [](const Span& span) { return span.kind == SpanKind::Module; };
        for (const Track& track : timeline.tracks)
            m_hasModules = m_hasModules || std::any_of(track.spans.begin(), track.spans.end(), isModule);
    }

    void run() {
        // The backward pass needs the layers of the forward pass, on whichever thread that ran.
        for (const bool backward : {false, true}) {
            for (std::size_t track = 0; track < m_timeline.tracks.size(); ++track) {
                if (!m_timeline.tracks[track].device)
                    walk(TrackIndex(track), backward);
            }
        }
        for (Track& track : m_timeline.tracks) {
            for (std::size_t index = 0; track.device && index < track.spans.size(); ++index)
                followLaunch(track.spans[index]);
        }
    }

private:
    /// What a span hands down to those that it holds.
    struct Context {
        const Span* span = nullptr;
        /// None outside all modules.
        LayerIndex module;
        SpanIndex innermostOperator;
        Phase phase = Phase::Forward;
    };

    void walk(TrackIndex track, bool backward) {
        auto& spans = m_timeline.tracks[track].spans;
        std::vector<Context> open;
        for (std::size_t index = 0; index < spans.size(); ++index) {
            Span& span = spans[index];
            while (!open.empty() && !startsWithin(span, *open.back().span))
                open.pop_back();
            Context context = open.empty() ? Context() : open.back();
            context.span = &span;
            if (span.phase == Phase::Backward)
                context.phase = Phase::Backward;
            else if (span.kind == SpanKind::Annotation && m_timeline.nameOf(span).starts_with("Optimizer."))
                context.phase = Phase::Optimizer;
            if (span.kind == SpanKind::Operator)
                context.innermostOperator = SpanIndex(index);
            if ((context.phase == Phase::Backward) == backward)
                attribute(span, track, context);
            open.push_back(context);
        }
    }

    void attribute(Span& span, TrackIndex track, Context& context) {
        if (span.kind == SpanKind::Module) {
            context.module = moduleLayer(span, context);
        } else if (span.kind == SpanKind::Operator && span.link) {
            const LayerIndex forward = m_timeline.at(span.link).layer;
            context.module = forward == m_outside || forward == topLayer ? LayerIndex() : forward;
        } else if (span.kind == SpanKind::Launch && context.innermostOperator) {
            span.link = {track, context.innermostOperator};
        }
        span.phase = context.phase;
        const bool isWork = span.kind == SpanKind::Operator || (span.kind == SpanKind::Launch && span.link);
        span.layer = context.module ? context.module : isWork ? outsideLayer() : LayerIndex();
    }

    LayerIndex moduleLayer(const Span& span, const Context& context) {
        // Activation checkpointing runs a module again in the backward pass, without its parents.
        if (const auto known = m_firstLayerOf.find(span.name);
            known != m_firstLayerOf.end() && context.phase == Phase::Backward)
            return known->second;
        const LayerIndex parent = context.module ? context.module : topLayer;
        LayerIndex& layer = m_children[{parent, span.name}];
        if (layer)
            return layer;
        const std::string& above = m_timeline.layers[parent].path;
        if (constexpr std::ptrdiff_t deepest = 100; std::count(above.begin(), above.end(), '.') >= deepest)
            return layer = parent;
        std::string name = m_timeline.nameOf(span).substr(0, 200);
        std::replace(name.begin(), name.end(), '.', '_');
        name = name.empty() || name.starts_with('(') ? "Module_" + name : name;
        layer = m_timeline.layers.add({childPath(above, name), name.substr(0, name.rfind('_')), parent});
        m_firstLayerOf.emplace(span.name, layer);
        return layer;
    }

    LayerIndex specialLayer(LayerIndex& layer, std::string_view path) {
        return layer = layer ? layer : m_timeline.layers.add({std::string(path), "", topLayer});
    }

    LayerIndex outsideLayer() { return m_hasModules ? specialLayer(m_outside, outsideModulesPath) : topLayer; }

    void followLaunch(Span& work) {
        const Span* launch = work.link ? &m_timeline.at(work.link) : nullptr;
        work.phase = launch ? launch->phase : Phase::Forward;
        work.layer = launch ? launch->layer : LayerIndex();
        if (!work.layer && work.isKernel())
            work.layer = specialLayer(m_noOperator, noOperatorPath);
        if (launch && launch->link && work.isKernel())
            m_timeline.tracks[launch->link.track].spans[launch->link.span].launches = true;
    }

    Timeline& m_timeline;
    bool m_hasModules = false;
    LayerIndex m_outside;
    LayerIndex m_noOperator;
    /// By parent and name. The profiler numbers the instances of each class, so a name is one module.
    std::map<std::pair<LayerIndex, std::uint32_t>, LayerIndex> m_children;
    std::unordered_map<std::uint32_t, LayerIndex> m_firstLayerOf;
};

} // namespace

void attributeSpans(Timeline& timeline) {
    Attributor(timeline).run();
}

} // namespace layerscope
