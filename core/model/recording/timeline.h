// What ran when, on each CPU thread and GPU stream, and how much memory was in use meanwhile.
#pragma once

#include "core/model/recording/costs.h"
#include "core/model/recording/memory.h"
#include "core/model/tensors/indices.h"
#include "core/model/tensors/tensor_spec.h"

#include <cstdint>

namespace layerscope {

/// From the start of the timeline.
using Nanoseconds = std::int64_t;

struct TimeRange {
    Nanoseconds start = 0;
    Nanoseconds end = 0;

    bool operator==(const TimeRange&) const = default;
};

inline double millisecondsIn(Nanoseconds time) {
    return static_cast<double>(time) / 1e6;
}

/// Of two spans that cover the same time, the kind that comes first here holds the other.
enum class SpanKind : std::uint8_t {
    Step,
    /// A range that the program named with record_function.
    Annotation,
    Module,
    Operator,
    /// A call of the GPU's runtime or driver.
    Launch,
    Kernel,
    /// A kernel of NCCL or the like.
    Communication,
    /// A memcpy or a memset.
    Copy,
};

constexpr auto namesOf(SpanKind /*kind*/) {
    return std::to_array<EnumName>(
        {{"step"}, {"annotation"}, {"module"}, {"operator"}, {"launch"}, {"kernel"}, {"communication"}, {"copy"}});
}

using TrackIndex = Index<struct TrackTag>;
using SpanIndex = Index<struct SpanTag>;
/// In Timeline::works.
using WorkIndex = Index<struct WorkTag>;

struct SpanPlace {
    TrackIndex track;
    SpanIndex span;

    explicit operator bool() const { return static_cast<bool>(span); }
    bool operator==(const SpanPlace&) const = default;
};

/// There can be many millions, so it is kept small.
struct Span {
    Nanoseconds start = 0;
    Nanoseconds duration = 0;
    /// In Timeline::names.
    std::uint32_t name = 0;
    /// For work on a GPU, its launch. For a launch, the innermost operator around it. For a node of the backward pass,
    /// its forward operator.
    SpanPlace link;
    /// In Timeline::layers.
    LayerIndex layer;
    WorkIndex work;
    SpanKind kind = SpanKind::Operator;
    Phase phase = Phase::Forward;
    /// An operator that launched a kernel itself.
    bool launches = false;

    Nanoseconds end() const { return start + duration; }
    bool isKernel() const { return kind == SpanKind::Kernel || kind == SpanKind::Communication; }
};

/// One thread or stream.
struct Track {
    std::string title;
    /// The GPU that it is a stream of; unset for a thread.
    std::optional<int> device;
    /// By start, with each span before those that it holds.
    IndexedList<SpanIndex, Span> spans;
};

/// The costs of one call of an operator, shared by all calls with the same inputs.
struct OperatorWork {
    Costs costs;
    Family family = Family::Other;
    std::string formula;
    std::vector<TensorSpec> inputs;
    std::vector<TensorSpec> outputs;
    /// The shape of its weight, if it takes one. Layers are recognised by this.
    Shape weight;
};

struct TimelineLayer {
    std::string path;
    std::string type;
    LayerIndex parent;
};

struct MemorySample {
    Nanoseconds time = 0;
    std::int64_t allocatedBytes = 0;
    /// 0 where unknown.
    std::int64_t reservedBytes = 0;
};

struct Timeline {
    std::vector<std::string> names;
    IndexedList<TrackIndex, Track> tracks;
    /// A parent comes before its children, and the first is the whole.
    IndexedList<LayerIndex, TimelineLayer> layers;
    IndexedList<WorkIndex, OperatorWork> works;
    /// Whether operators without a work have no costs, rather than unknown ones.
    bool hasCosts = false;
    /// In order of time.
    std::vector<MemorySample> memory;
    /// What those bytes are: "GPU 0 memory".
    std::string memoryTitle;
    /// The bytes are the change since the start, because what was in use before is not known.
    bool memoryIsRelative = false;
    Nanoseconds duration = 0;

    const Span& at(SpanPlace place) const { return tracks[place.track].spans[place.span]; }
    const std::string& nameOf(const Span& span) const { return names[span.name]; }
    std::size_t spanCount() const;
    bool hasKernels() const;
};

} // namespace layerscope
