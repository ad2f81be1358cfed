#include "core/analysis/script/causes.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace layerscope {
namespace {

using collected::Compile;

/// Fewer are usual: one for a last batch that is shorter, and one or two for validation.
constexpr std::size_t manyRecompiles = 4;
constexpr std::size_t mostNamed = 3;

std::string reasonText(const Compile& compile) {
    if (contains(compile.reason, "generic_jump"))
        return " (a branch on a tensor's value)";
    std::string_view reason = trimmed(compile.reason);
    while (reason.ends_with('.'))
        reason.remove_suffix(1);
    return reason.empty() ? "" : fmt::format(" ({})", reason);
}

std::string changeFor(const std::string& reason) {
    const auto has = [&](std::string_view part) { return contains(reason, part); };
    if (has("size mismatch") || has("stride mismatch"))
        return "Pad the batches to a few sizes, or compile with dynamic=True.";
    if (has("check_obj_id") || has("check_type_id"))
        return "Pass the same object each time, and make it outside the loop.";
    if (has(" == "))
        return "It takes that Python value for a constant. Pass it as a tensor, or keep it out of the compiled code.";
    return "Keep what changes out of the compiled code.";
}

void recompiles(Inquiry& inquiry) {
    std::map<std::pair<CodeLine, std::string>, std::vector<const Compile*>> byFunction;
    for (const Compile& each : inquiry.process.compiles) {
        if (each.kind == "again" || each.kind == "limit")
            byFunction[{each.defined, each.function}].push_back(&each);
    }
    const Compile* worst = nullptr;
    std::size_t most = 0;
    std::size_t count = 0;
    double seconds = 0;
    bool hasGivenUp = false;
    for (const auto& [function, all] : byFunction) {
        const bool isAtLimit = all.back()->kind == "limit";
        if (all.size() < manyRecompiles && !isAtLimit)
            continue;
        hasGivenUp |= isAtLimit;
        for (const Compile* each : all) {
            count += each->kind == "again" ? 1 : 0;
            seconds += each->seconds;
        }
        if (all.size() > most) {
            most = all.size();
            worst = all.back();
        }
    }
    if (worst)
        inquiry.add(
            {NoticeCode::Recompiles, worst->line, seconds},
            fmt::format(
                "torch.compile has compiled {}() again and again. {} took {}.{} The guard that fails is{}{}. {}",
                worst->function, pluralText(static_cast<std::int64_t>(count), "recompilation"),
                timeText(1000 * seconds),
                hasGivenUp ? " It then reached its limit, and runs such calls without compiling." : "",
                atLineText(worst->line), reasonText(*worst), changeFor(worst->reason)));
}

void graphBreaks(Inquiry& inquiry) {
    std::set<CodeLine> seen;
    std::vector<std::string> places;
    CodeLine first;
    double seconds = 0;
    for (const Compile& each : inquiry.process.compiles) {
        seconds += each.kind == "resumed" || each.kind == "break" ? each.seconds : 0;
        if (each.kind == "break" && seen.insert(each.line).second) {
            first = places.empty() ? each.line : first;
            places.push_back(lineText(each.line) + reasonText(each));
        }
    }
    if (!places.empty())
        inquiry.add({NoticeCode::GraphBreaks, first, seconds, {}, true},
                    fmt::format("The compiled graph breaks at {}. {} {}. Compiling the further pieces took {}. In "
                                "every step nothing is fused across a break, and what that costs is not measured. Move "
                                "such code out of the compiled part, or write it with tensors.",
                                pluralText(std::ssize(places), "line"), places.size() == 1 ? "It is" : "They are",
                                shortList(places, mostNamed), timeText(1000 * seconds)));
}

} // namespace

void findCompileCauses(Inquiry& inquiry) {
    recompiles(inquiry);
    graphBreaks(inquiry);
}

} // namespace layerscope
