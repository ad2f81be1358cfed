#include "core/analysis/values/cure.h"

#include "core/analysis/values/cure_code.h"
#include "core/base/text.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace layerscope {
namespace {

using Paths = std::vector<std::string>;

bool isAtOrBelow(std::string_view path, const std::set<std::string, std::less<>>& others) {
    for (; !others.contains(path); path = parentPath(path)) {
        if (path.empty())
            return false;
    }
    return true;
}

/// Each once, and without those that lie in another.
Paths outermost(const Paths& paths) {
    const std::set<std::string, std::less<>> all(paths.begin(), paths.end());
    std::set<std::string> seen;
    Paths outer;
    for (const std::string& path : paths) {
        if ((path.empty() || !isAtOrBelow(parentPath(path), all)) && seen.insert(path).second)
            outer.push_back(path);
    }
    return outer;
}

class CureFinder {
public:
    CureFinder(const CureSearch& search, TrialLog& log)
        : m_search(search), m_log(log), m_tolerance(search.candidate.tolerance()) {}

    std::optional<Cure> find() {
        // A real run rounds a little otherwise than the search does, so it may take a stricter aim.
        for (const double margin : {1.0, 0.7}) {
            m_aim = margin * m_tolerance;
            const auto tried = firstThatHolds();
            if (!tried)
                return Cure{.keep = {""}};
            if (auto cure = confirmed(pruned(*tried)))
                return withMargin(std::move(*cure));
        }
        return std::nullopt;
    }

private:
    struct Tried {
        Paths keep;
        const ValueAnswer* answer = nullptr;
        double error = 0;
    };

    ValueTrial swapOf(const Paths& keep, bool widened) const {
        const std::set<std::string, std::less<>> kept(keep.begin(), keep.end());
        ValueTrial trial{.kind = ValueTrial::Kind::Swap, .widened = widened};
        std::ranges::copy_if(m_search.layers, std::back_inserter(trial.exact),
                             [&](const std::string& path) { return isAtOrBelow(path, kept); });
        return trial;
    }

    Tried tryOnce(const Paths& keep) {
        const ValueAnswer& answer = m_log.ask("Looking for a cure", [&] { return swapOf(keep, m_search.widened); });
        return {keep, &answer, outputErrorOf(answer)};
    }

    /// With the layers that cannot run in 16 bits on what those hand on.
    Tried attempt(const Paths& keep) {
        Tried tried = tryOnce(outermost(keep));
        for (int round = 0; round < 4 && !tried.answer->forced.empty(); ++round) {
            tried.keep.insert(tried.keep.end(), tried.answer->forced.begin(), tried.answer->forced.end());
            tried = tryOnce(outermost(tried.keep));
        }
        return tried;
    }

    bool holds(const Tried& tried) const {
        return tried.error <= m_aim && tried.answer->forced.empty() && std::ranges::count(tried.keep, "") == 0;
    }

    Paths first(std::size_t count) const {
        return {m_search.ranked.begin(), m_search.ranked.begin() + std::ptrdiff_t(count)};
    }

    /// What is rounded on the way from one blamed layer to the next is kept only with the layer around both.
    std::optional<Tried> enclosing() {
        for (Paths keep = first(m_search.blamed); m_search.areBlamedAll;) {
            for (std::string& path : keep) {
                do // a list of blocks is never called
                    path = parentPath(path);
                while (!path.empty() && std::ranges::count(m_search.layers, path) == 0);
            }
            if (std::ranges::count(keep, "") > 0)
                break;
            if (Tried tried = attempt(keep); holds(tried))
                return tried;
        }
        return std::nullopt;
    }

    std::optional<Tried> firstThatHolds() {
        const std::size_t all = m_search.ranked.size();
        std::size_t failing = 0;
        std::size_t count = std::min(std::max<std::size_t>(m_search.blamed, 1), all);
        if (count == 0)
            return std::nullopt;
        Tried tried = attempt(first(count));
        for (std::size_t stride = 1; !holds(tried); stride *= 2) {
            if (count == all)
                return enclosing();
            failing = std::exchange(count, std::min(count + stride, all));
            tried = attempt(first(count));
        }
        while (failing > 0 && count - failing > 1) {
            const std::size_t middle = (failing + count) / 2;
            if (Tried fewer = attempt(first(middle)); holds(fewer)) {
                tried = std::move(fewer);
                count = middle;
            } else {
                failing = middle;
            }
        }
        return tried;
    }

    /// Drops each layer that the others can do without, the least harmful first.
    Tried pruned(Tried tried) {
        constexpr std::size_t mostTried = 24;
        const double aim = std::min(m_aim, std::max(m_search.goal, 1.2 * tried.error));
        const Paths keep = tried.keep;
        for (std::size_t back = 1; back <= std::min(keep.size(), mostTried) && tried.keep.size() > 1; ++back) {
            Paths fewer = tried.keep;
            std::erase(fewer, keep[keep.size() - back]);
            if (Tried without = tryOnce(fewer); holds(without) && without.error <= aim)
                tried = std::move(without);
        }
        return tried;
    }

    /// The smallest set holds for this input. The code is for others too, so it keeps what almost overflows as well.
    Cure withMargin(Cure cure) {
        Paths all = cure.keep;
        all.insert(all.end(), m_search.nearLimit.begin(), m_search.nearLimit.end());
        all = outermost(all);
        if (cure.code.empty() || all.size() == cure.keep.size())
            return cure;
        const Tried tried = tryOnce(all);
        const auto wider =
            holds(tried) ? confirmed(tried, {all.begin() + std::ssize(cure.keep), all.end()}) : std::nullopt;
        if (wider && !wider->code.empty())
            cure.code = wider->code;
        return cure;
    }

    std::optional<Cure> confirmed(const Tried& tried, const std::set<std::string>& nearLimit = {}) {
        Cure cure{.keep = tried.keep};
        std::ranges::sort(cure.keep, isNaturallyBefore);
        KeptLayers kept;
        for (const std::string& path : cure.keep) {
            const auto renamed = tried.answer->liveNames.find(path);
            const std::string name = renamed == tried.answer->liveNames.end() ? path : renamed->second;
            (nearLimit.contains(path) ? kept.nearLimit : kept.needed).push_back(name);
            if (nearLimit.contains(path) ||
                std::ranges::any_of(tried.answer->wide, [&](const std::string& it) { return isWithin(it, path); }))
                kept.wide.push_back(name);
        }
        cure.code = cureCode(m_search.candidate, kept);
        constexpr const char* stage = "Confirming the cure";
        if (m_search.isLive) {
            cure.error = outputErrorOf(m_log.ask(stage, [&] {
                return ValueTrial{.kind = ValueTrial::Kind::Code,
                                  .widened = m_search.confirmsWidened,
                                  .compiled = m_search.candidate.task.compiled,
                                  .code = cure.code};
            }));
            cure.ranCode = cure.error <= m_tolerance;
            if (cure.ranCode)
                return cure;
            if (std::isfinite(cure.error) && m_aim == m_tolerance) // the lines work, but more must be kept
                return std::nullopt;
            cure.code.clear();
        }
        cure.error = outputErrorOf(m_log.ask(stage, [&] { return swapOf(cure.keep, m_search.confirmsWidened); }));
        return cure.error <= m_tolerance ? std::optional(cure) : std::nullopt;
    }

    const CureSearch& m_search;
    TrialLog& m_log;
    const double m_tolerance;
    double m_aim = 0;
};

} // namespace

std::optional<Cure> findCure(const CureSearch& search, TrialLog& log) {
    return CureFinder(search, log).find();
}

} // namespace layerscope
