#include "core/report/sections/trace.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/tables/table.h"

#include <fmt/format.h>

#include <algorithm>

namespace layerscope {

std::string_view timeKind(const Run& run) {
    return run.hasKernelTimes() ? "kernel time" : "wall time";
}

std::string idleText(const TimeShares& shares) {
    constexpr std::size_t mostNamed = 4;
    std::vector<std::string> causes;
    for (std::size_t i = 0; i < std::min(mostNamed, shares.idleCauses.size()); ++i)
        causes.push_back(
            fmt::format("{} ({})", shares.idleCauses[i].what, timeText(shares.idleCauses[i].milliseconds)));
    return causes.empty() ? "" : "While the GPU was idle, the CPU spent the most time on: " + join(causes, "; ") + ".";
}

Table traceRanksTable(const TraceSummary& trace) {
    ListTable table(trace.ranks);
    table.add("", "Rank", Unit::Text, [](auto& it) { return it.rank ? Cell(std::to_string(*it.rank)) : Cell(); });
    table.add("file", "File", Unit::Text, [](auto& it) { return fileName(it.file); });
    table.add("kernels", "Kernels", Unit::Count, &RankSummary::kernels,
              [](auto& it) { return groupedText(it.kernels); });
    for (const TimePart& part : timeParts)
        table.add(part.key, part.title, Unit::Milliseconds, [part](auto& it) { return it.shares.*part.milliseconds; });
    return table;
}

} // namespace layerscope
