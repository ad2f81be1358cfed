// The memory in a log of the user's own training.
#include "core/report/kinds/kind.h"
#include "core/report/sections/history.h"

namespace layerscope {
namespace {

class LogKind : public Kind {
public:
    using Kind::Kind;

    std::string_view title() const override { return "training log"; }

    Words conditions() const override {
        return {std::string(title()), m_history.source,
                m_history.device.empty() ? "as logged" : "as logged on " + m_history.device};
    }

    Headlines headlines() const override {
        const MemorySeries none;
        const MemorySeries& first = m_history.series.empty() ? none : m_history.series[0];
        return {
            {"highest", cellOf(m_history.highestBytes()), Unit::Bytes, "Of " + first.name + ": " + seriesText(first)},
            {"latest", first.points.empty() ? Cell() : Cell(first.points.back().bytes), Unit::Bytes,
             "Of " + first.name},
            {"capacity", cellOf(m_history.capacityBytes()), Unit::Bytes, "The device's memory, where the log gives it"},
            extent(first),
            growthHeadline(m_history)};
    }

    Content overview(const ReportOptions& options, Detail detail) const override { return memory(options, detail); }

private:
    Headline extent(const MemorySeries& first) const {
        const std::string meaning = "How far the log goes";
        if (const auto epochs = std::ssize(m_history.epochs); epochs > 0 || first.points.empty())
            return {epochs == 1 ? "epoch" : "epochs", epochs, Unit::Count, meaning};
        const double last = first.points.back().x;
        if (first.xUnit == XUnit::Second)
            return {"logged", last, Unit::Seconds, meaning};
        return {std::string(nameOf(first.xUnit)) + (last == 1 ? "" : "s"), last, Unit::Count, meaning};
    }

    const MemoryHistory& m_history = run.history.value();
};

} // namespace

std::unique_ptr<Kind> logKind(const Run& run) {
    return std::make_unique<LogKind>(run);
}

} // namespace layerscope
