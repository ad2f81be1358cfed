#include "core/analysis/values/blame.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <utility>

namespace layerscope {

double Blame::harmOf(const Group& group, const Measure& measure) {
    Units lowered = group.context;
    lowered.insert(lowered.end(), group.units.begin(), group.units.end());
    ++m_passes;
    return measure(lowered, group.units.size() == 1 ? group.units[0] : -1);
}

Blame::Group Blame::takeWorst() {
    const auto worst = std::ranges::max_element(m_groups, {}, [this](const Group& it) {
        return std::tuple(isUrgent(it), isUrgent(it) ? 0 : it.harm, -it.units[0]);
    });
    Group taken = std::move(*worst);
    m_groups.erase(worst);
    return taken;
}

Blame::Group Blame::halve(const Group& group, const Measure& measure) {
    const auto middle = group.units.begin() + (std::ssize(group.units) + 1) / 2;
    Group first{{group.units.begin(), middle}, group.context, 0, group.isFaulty};
    Group second{{middle, group.units.end()}, group.context, group.harm, group.isFaulty, false};
    first.harm = harmOf(first, measure);
    if (!isUrgent(first)) {
        second.harm = harmOf(second, measure);
        second.isMeasured = true;
    }
    // Independent errors add up like the sides of a right triangle, so one half has at least 0.7 of the whole.
    const double larger = std::max(first.harm, second.harm);
    if (group.harm > m_aims.tolerance && larger < group.harm / 4 && larger <= m_aims.tolerance) {
        first.context.insert(first.context.end(), second.units.begin(), second.units.end());
        first.harm = group.harm;
        first.isMeasured = first.units.size() > 1; // a single one has yet to be inspected in that company
    } else if (!isUrgent(first) && second.harm > first.harm) {
        std::swap(first, second);
    }
    m_groups.push_back(std::move(second));
    return first;
}

void Blame::search(const Units& faulty, const Units& others, Aims aims, const Measure& measure) {
    m_aims = aims;
    for (Group group : {Group{others}, Group{.units = faulty, .isFaulty = true}}) {
        if (group.units.empty())
            continue;
        group.harm = harmOf(group, measure);
        if (!group.isFaulty)
            m_aims.fault = std::min(std::max(aims.fault, 2 * group.harm), aims.tolerance);
        m_groups.push_back(std::move(group));
    }
    if (m_groups.size() == 2 && isComplete() && std::max(m_groups[0].harm, m_groups[1].harm) < aims.tolerance / 2) {
        m_groups[1].context = others; // they do harm only together
        m_groups[1].harm = HUGE_VAL;
        m_groups[1].isMeasured = false;
    }
    while (!m_groups.empty() && (m_found.empty() || !isComplete()) && m_passes < aims.mostPasses) {
        Group group = takeWorst();
        if (group.isMeasured && group.units.size() == 1) {
            m_found.push_back({group.units[0], group.harm});
            continue;
        }
        if (!std::exchange(group.isMeasured, true))
            group.harm = harmOf(group, measure);
        else
            for (bool isWorthIt = true; isWorthIt && group.units.size() > 1; isWorthIt = group.isMeasured)
                group = halve(group, measure);
        m_groups.push_back(std::move(group));
    }
    // The passes have run out among many small harms. The largest that are known stand for them.
    constexpr std::size_t fewestNamed = 5;
    std::ranges::stable_sort(m_groups, std::greater(), &Group::harm);
    for (auto group = m_groups.begin(); group != m_groups.end() && !isComplete() && m_found.size() < fewestNamed;) {
        if (group->units.size() == 1 && group->isMeasured) {
            m_found.push_back({group->units[0], group->harm});
            group = m_groups.erase(group);
        } else {
            ++group;
        }
    }
}

bool Blame::isComplete() const {
    double squares = 0;
    for (const Group& group : m_groups) {
        if (isUrgent(group))
            return false;
        squares += group.harm * group.harm;
    }
    return std::sqrt(squares) <= m_aims.tolerance;
}

Units Blame::rest() const {
    std::vector<Group> groups = m_groups;
    std::ranges::stable_sort(groups, std::greater(), [this](const Group& it) {
        return std::pair(isUrgent(it), it.harm * it.harm / static_cast<double>(it.units.size()));
    });
    Units units;
    for (const Group& group : groups)
        units.insert(units.end(), group.units.begin(), group.units.end());
    return units;
}

} // namespace layerscope
