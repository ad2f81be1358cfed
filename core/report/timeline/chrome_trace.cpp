#include "core/report/timeline/chrome_trace.h"

#include "core/base/json_form.h"

#include <fmt/format.h>

#include <iterator>

namespace layerscope {
namespace {

std::string_view categoryOf(SpanKind kind) {
    switch (kind) {
    case SpanKind::Step:
    case SpanKind::Annotation:
        return "user_annotation";
    case SpanKind::Module:
        return "python_function";
    case SpanKind::Operator:
        return "cpu_op";
    case SpanKind::Launch:
        return "cuda_runtime";
    case SpanKind::Copy:
        return "gpu_memcpy";
    default:
        return "kernel";
    }
}

std::string microsecondsText(Nanoseconds time) {
    return fmt::format("{}.{:03}", time / 1000, time % 1000);
}

class ChromeTraceWriter {
public:
    explicit ChromeTraceWriter(const Timeline& timeline) : m_timeline(timeline) {
        for (const std::string& name : timeline.names)
            m_names.push_back(jsonText(name).substr(1));
        std::size_t spans = 0;
        for (const Track& track : timeline.tracks) {
            m_firstNumbers.push_back(spans + 1);
            spans += track.spans.size();
        }
    }

    std::string write() {
        m_text = R"({"displayTimeUnit":"ms","traceEvents":[)";
        add(R"({{"ph":"M","name":"process_name","pid":{},"tid":0,"args":{{"name":"CPU"}}}})", hostProcess);
        for (std::size_t track = 0; track < m_timeline.tracks.size(); ++track)
            addTrack(TrackIndex(track));
        const std::string title = jsonText(m_timeline.memoryTitle);
        for (const MemorySample& sample : m_timeline.memory)
            add(R"({{"ph":"C","name":{},"pid":{},"tid":0,"ts":{},"args":{{"allocated bytes":{}}}}})", title,
                hostProcess, microsecondsText(sample.time), sample.allocatedBytes);
        m_text.pop_back();
        return std::move(m_text += "\n]}\n");
    }

private:
    /// A GPU's process is its number, as in torch.profiler.
    static constexpr int hostProcess = 100'000;

    template <typename... Values>
    void add(fmt::format_string<Values...> form, Values&&... values) {
        fmt::format_to(std::back_inserter(m_text += '\n'), form, std::forward<Values>(values)...);
        m_text += ',';
    }

    /// What ties a kernel to its launch.
    std::size_t numberOf(SpanPlace place) const { return m_firstNumbers[place.track] + place.span.place(); }

    std::string whereOf(TrackIndex track) const {
        return fmt::format(R"("pid":{},"tid":{})", m_timeline.tracks[track].device.value_or(hostProcess),
                           track.place() + 1);
    }

    void addTrack(TrackIndex index) {
        const Track& track = m_timeline.tracks[index];
        const std::string where = whereOf(index);
        add(R"({{"ph":"M","name":"thread_name",{},"args":{{"name":{}}}}})", where, jsonText(track.title));
        if (track.device)
            add(R"({{"ph":"M","name":"process_name",{},"args":{{"name":"GPU {}"}}}})", where, *track.device);
        for (std::size_t place = 0; place < track.spans.size(); ++place) {
            const Span& span = track.spans[place];
            const bool wasLaunched = track.device && span.link;
            const SpanPlace launch = wasLaunched                     ? span.link
                                     : span.kind == SpanKind::Launch ? SpanPlace{index, SpanIndex(place)}
                                                                     : SpanPlace();
            add(R"({{"ph":"X","cat":"{}","name":"{}{},{},"ts":{},"dur":{}{}}})", categoryOf(span.kind),
                span.kind == SpanKind::Module ? "nn.Module: " : "", m_names[span.name], where,
                microsecondsText(span.start), microsecondsText(span.duration),
                launch ? fmt::format(R"(,"args":{{"correlation":{}}})", numberOf(launch)) : "");
            if (wasLaunched) { // an arrow from the launch
                const std::size_t arrow = numberOf({index, SpanIndex(place)});
                add(R"({{"ph":"s","cat":"ac2g","name":"ac2g","id":{},{},"ts":{}}})", arrow, whereOf(launch.track),
                    microsecondsText(m_timeline.at(launch).start));
                add(R"({{"ph":"f","cat":"ac2g","name":"ac2g","bp":"e","id":{},{},"ts":{}}})", arrow, where,
                    microsecondsText(span.start));
            }
        }
    }

    const Timeline& m_timeline;
    /// As JSON, without the opening quote.
    std::vector<std::string> m_names;
    IndexedList<TrackIndex, std::size_t> m_firstNumbers;
    std::string m_text;
};

} // namespace

std::string chromeTraceOf(const Timeline& timeline) {
    return ChromeTraceWriter(timeline).write();
}

} // namespace layerscope
