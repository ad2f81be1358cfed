// Finds the layers that harm the output most, by halving groups of them and measuring each group's harm.
#pragma once

#include <functional>
#include <vector>

namespace layerscope {

/// Each is the place of a layer among those that compute, in the order in which they run.
using Units = std::vector<int>;

struct Suspect {
    int unit = 0;
    double harm = 0;
};

/// It is as it stands at every moment, so a search that is cut short has what was found by then.
class Blame {
public:
    /// The output's error when only these units are the candidate's. The second is the one to inspect, or -1.
    using Measure = std::function<double(const Units& lowered, int inspected)>;

    struct Aims {
        /// What the units that are not blamed may do together.
        double tolerance = 0;
        /// A fault is blamed even within the tolerance, unless it is below this or is lost among the rounding.
        double fault = 0;
        int mostPasses = 0;
    };

    /// Values stop being finite in the `faulty` ones. They are searched first, and in their order.
    void search(const Units& faulty, const Units& others, Aims aims, const Measure& measure);

    /// In the order in which they were found.
    const std::vector<Suspect>& found() const { return m_found; }
    /// The other units, with the likeliest to do harm first.
    Units rest() const;
    /// Whether the rest seem to be harmless together.
    bool isComplete() const;
    /// What a cure should bring the error down to.
    double goal() const { return m_aims.fault; }

private:
    struct Group {
        Units units;
        /// These are lowered with it, since it does harm only together with them.
        Units context;
        double harm = 0;
        bool isFaulty = false;
        /// Until then its harm is that of the group that it was a half of.
        bool isMeasured = true;
    };

    bool isUrgent(const Group& group) const { return group.isFaulty && group.harm > m_aims.fault; }
    Group takeWorst();
    double harmOf(const Group& group, const Measure& measure);
    /// Returns the more harmful half, and keeps the other.
    Group halve(const Group& group, const Measure& measure);

    Aims m_aims;
    int m_passes = 0;
    std::vector<Group> m_groups;
    std::vector<Suspect> m_found;
};

} // namespace layerscope
