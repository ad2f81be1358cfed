#include "core/analysis/timeline/span_costs.h"

#include "core/analysis/timeline/attribution.h"
#include "core/analysis/timeline/traced_operation.h"
#include "core/base/text.h"

#include <map>
#include <unordered_map>

namespace layerscope {
namespace {

/// It launches kernels, but computes nothing that FLOPs count.
bool onlyCommunicates(const std::string& name) {
    return name == "record_param_comms" || name.starts_with("nccl:") || contains(name, "c10d");
}

class SpanCounter {
public:
    SpanCounter(Timeline& timeline, const IndexedList<WorkIndex, TracedInputs>& inputs)
        : m_timeline(timeline), m_inputs(inputs), m_onGpu(timeline.hasKernels()) {}

    bool run() {
        m_timeline.hasCosts = !m_inputs.empty();
        for (std::size_t track = 0; m_timeline.hasCosts && track < m_timeline.tracks.size(); ++track) {
            if (!m_timeline.tracks[track].device)
                count(TrackIndex(track));
        }
        return m_inferred;
    }

private:
    using Spans = IndexedList<SpanIndex, Span>;

    /// For each operator of a thread: the time of the kernels that it launched, or without a GPU its self time.
    std::vector<float> ownTimes(TrackIndex track) const {
        const Spans& spans = m_timeline.tracks[track].spans;
        std::vector<float> times(spans.size());
        std::vector<std::size_t> open;
        for (std::size_t index = 0; !m_onGpu && index < spans.size(); ++index) {
            if (spans[index].kind != SpanKind::Operator)
                continue;
            while (!open.empty() && !startsWithin(spans[index], spans[open.back()]))
                open.pop_back();
            times[index] = static_cast<float>(spans[index].duration);
            if (!open.empty())
                times[open.back()] -= times[index];
            open.push_back(index);
        }
        for (const Track& stream : m_timeline.tracks) {
            for (std::size_t index = 0; stream.device && index < stream.spans.size(); ++index) {
                const Span& kernel = stream.spans[index];
                if (const SpanPlace caller = kernel.link.track == track ? m_timeline.at(kernel.link).link : SpanPlace())
                    times[caller.span.place()] += static_cast<float>(kernel.duration + 1);
            }
        }
        return times;
    }

    void count(TrackIndex track) {
        Spans& spans = m_timeline.tracks[track].spans;
        if (std::none_of(spans.begin(), spans.end(), [](const Span& span) { return span.kind == SpanKind::Operator; }))
            return;
        const std::vector<float> times = ownTimes(track);
        for (std::size_t index = 0; index < spans.size();) {
            Span& span = spans[index];
            const bool counts = span.kind == SpanKind::Operator && span.phase != Phase::Optimizer;
            const WorkIndex work = counts ? workFor(spans, index) : WorkIndex();
            if (!work) {
                span.work = counts && isLeftOut(span) ? uncountedWork(span.name) : WorkIndex();
                ++index;
                continue;
            }
            std::size_t heaviest = index;
            for (const std::size_t first = index;
                 index < spans.size() && (index == first || startsWithin(spans[index], span)); ++index) {
                spans[index].work = {};
                heaviest = times[index] > times[heaviest] ? index : heaviest;
            }
            spans[heaviest].work = work;
        }
    }

    /// Whether work is missing from the counts because this operator could not be counted. On a GPU its kernels tell.
    /// On a CPU nothing does, but for the operators that have most of the work.
    bool isLeftOut(const Span& span) const {
        const std::string& name = m_timeline.nameOf(span);
        if (m_onGpu)
            return span.launches && !onlyCommunicates(name);
        return (name.starts_with("aten::") && (contains(name, "mkldnn") || contains(name, "slow_conv") ||
                                               contains(name, "_fft") || contains(name, "linalg"))) ||
               name == "aten::convolution_backward" || name.starts_with("quantized::");
    }

    WorkIndex workFor(const Spans& spans, std::size_t index) {
        const Span& span = spans[index];
        if (!span.work)
            return {};
        const std::uint64_t key = std::uint64_t{span.name} << 32 | static_cast<std::uint32_t>(span.work.place());
        const auto [known, isNew] = m_counted.try_emplace(key);
        const std::string& name = m_timeline.nameOf(span);
        if (isNew) {
            known->second.needsOutput = lacksConvolutionSettings(name, m_inputs[span.work]);
            if (auto work = workOf(name, m_inputs[span.work]))
                known->second.work = m_timeline.works.add(std::move(*work));
        }
        const TensorSpec* output = known->second.needsOutput ? outputOfConvolution(spans, index) : nullptr;
        if (!output)
            return known->second.work;
        WorkIndex& inferred = m_inferredWorks[{key, output->shape}];
        if (auto work = inferred ? std::nullopt : workOf(name, m_inputs[span.work], output))
            inferred = m_timeline.works.add(std::move(*work));
        m_inferred = true;
        return inferred;
    }

    /// The first input of the next operator that takes a tensor with as many dimensions, if that can be the output.
    const TensorSpec* outputOfConvolution(const Spans& spans, std::size_t index) const {
        const TracedInputs& own = m_inputs[spans[index].work];
        const Shape& input = own[0].tensors[0].shape;
        const Shape& weight = own[1].tensors[0].shape;
        for (std::size_t next = index + 1;
             next < std::min(spans.size(), index + 200) && input.size() > 2 && !weight.empty(); ++next) {
            const Span& span = spans[next];
            if (startsWithin(span, spans[index]) || !span.work || m_inputs[span.work].empty())
                continue;
            const auto& first = m_inputs[span.work][0].tensors;
            if (first.empty() || first[0].shape.size() != input.size())
                continue;
            // Another branch that starts from the same input looks like a consumer of an output of the same size.
            const bool mayBeSibling = first[0].shape == input && span.name == spans[index].name;
            return first[0].shape[0] == input[0] && first[0].shape[1] == weight[0] && !mayBeSibling ? first.data()
                                                                                                    : nullptr;
        }
        return nullptr;
    }

    WorkIndex uncountedWork(std::uint32_t name) {
        WorkIndex& work = m_uncounted[name];
        if (!work) {
            work =
                m_timeline.works.add({.costs = {.uncounted = {m_timeline.names[name]}, .hasTraffic = false},
                                      .formula = "no cost rule, or the trace lacks what its rule needs; not counted"});
        }
        return work;
    }

    struct Counted {
        WorkIndex work;
        bool needsOutput = false;
    };

    Timeline& m_timeline;
    const IndexedList<WorkIndex, TracedInputs>& m_inputs;
    const bool m_onGpu;
    bool m_inferred = false;
    /// By name and inputs.
    std::unordered_map<std::uint64_t, Counted> m_counted;
    std::map<std::pair<std::uint64_t, Shape>, WorkIndex> m_inferredWorks;
    std::unordered_map<std::uint32_t, WorkIndex> m_uncounted;
};

} // namespace

bool countSpans(Timeline& timeline, const IndexedList<WorkIndex, TracedInputs>& inputs) {
    return SpanCounter(timeline, inputs).run();
}

} // namespace layerscope
