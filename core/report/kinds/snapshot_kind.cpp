// A snapshot of CUDA's caching allocator.
#include "core/report/formats/json_format.h"
#include "core/report/kinds/kind.h"
#include "core/report/sections/snapshot.h"

#include <fmt/format.h>

namespace layerscope {
namespace {

class SnapshotKind : public Kind {
public:
    using Kind::Kind;

    std::string_view title() const override { return "CUDA memory snapshot"; }

    Words conditions() const override {
        return {std::string(title()), m_section.contents
                                          ? fmt::format("recorded on GPU {}", m_section.contents->devices.at(0).device)
                                          : "peaks only"};
    }

    Headlines headlines() const override {
        Headlines all{{"peak requested", m_section.peakRequestedBytes, Unit::Bytes,
                       "The most that tensors asked for, before the allocator rounds it up"},
                      {"peak reserved", m_section.peakReservedBytes, Unit::Bytes,
                       "The most that the allocator had from the driver. The CUDA context is not in it"}};
        if (m_section.contents)
            all.push_back({"events", std::ssize(m_section.contents->devices.at(0).events), Unit::Count,
                           "In the history that was recorded"});
        return all;
    }

    std::string tensorMemoryName() const override { return "GPU memory"; }

    Content overview(const ReportOptions& /*options*/, Detail detail) const override {
        if (!m_section.contents && detail != Detail::Summary) // a page still has its peaks to show
            return {};
        const Snapshot& snapshot = snapshotOf(run);
        const DeviceMemory& device = snapshot.devices.at(0);
        const MemoryState peak = stateAt(snapshot, device, levelsOf(device).peakMoment());
        Table table = liveLinesTable(snapshot, peak);
        table.columns[0].title = "Alive at the peak, by source line";
        table.addConstant("origin", "snapshot");
        return {{{.heading = "At the peak", .table = table}, {.paragraphs = {fragmentationText(peak)}}}, table};
    }

    Content memory(const ReportOptions& /*options*/, Detail /*detail*/) const override {
        Table table = levelsTable(snapshotOf(run).devices.at(0));
        table.addConstant("origin", "snapshot");
        return {.table = std::move(table)};
    }

    void addDetails(Json& report, const ReportOptions& /*options*/) const override { addSnapshot(report, m_section); }

private:
    const SnapshotSection& m_section = run.snapshot.value();
};

} // namespace

std::unique_ptr<Kind> snapshotKind(const Run& run) {
    return std::make_unique<SnapshotKind>(run);
}

} // namespace layerscope
