// Makes steps, epochs and validation passes of one process's iterations. docs/recording.md gives the rules.
#pragma once

#include "core/analysis/script/call_times.h"
#include "core/model/recording/script_events.h"

#include <deque>
#include <map>

namespace layerscope {

/// A step whose loss is not finite.
struct BadLoss {
    std::int64_t step = 0;
    bool isNaN = false;
};

struct Tallies {
    std::vector<Period> steps;
    std::vector<Period> epochs;
    std::vector<Period> validations;
    Period whole;
    /// Without the first step and the sampled ones, unless there are no others.
    Period steady;
    /// Whether a loader fed any of it.
    bool hasLoader = false;
    std::int64_t backwards = 0;
    CallTimes calls;
    /// The first few.
    std::vector<BadLoss> badLosses;
    /// For each pass over the loader that trained: the seconds until its first batch came.
    std::vector<double> firstWaits;
};

/// The ranks of a job wait for each other, so a step that one of them sampled is slow in all. Marks such steps as
/// sampled in each of `ranks`, and takes them out of its `steady` unless no others are left.
void shareSampledSteps(const std::vector<Tallies*>& ranks);

/// Its memory does not grow with the number of steps.
class StepTally {
public:
    /// Beyond `mostRows` of steps, neighbours are merged.
    explicit StepTally(std::size_t mostRows) : m_mostRows(mostRows) {}

    void add(collected::Iteration iteration);
    void amend(const collected::Late& late);

    /// As if the script ended here. Iterations that the device has not answered for have the host's times.
    Tallies finished() const;
    /// The step that a recent iteration has trained in, from 1.
    std::int64_t stepOf(std::int64_t iteration) const;

private:
    /// Two ways to tell epochs. The script's own marks count, once there is one.
    struct Epochs {
        std::vector<Period> epochs;
        std::vector<Period> validations;
        bool isOpen = false;
    };

    /// Iterations in a row of one pass that nothing has been trained on yet.
    struct Untrained {
        std::int64_t pass = 0;
        std::int64_t fetches = 0;
        Period period;
    };

    void settle(const collected::Iteration& iteration);
    void addUntrained(const collected::Iteration& iteration);
    void addTrained(const collected::Iteration& iteration);
    /// Sorts the untrained iterations into validation and the rest of the last epoch. Returns what belongs to a step of
    /// this pass.
    Period sortUntrained(std::optional<std::int64_t> trainedPass);
    void addToEpochs(const Period& period);
    void closeStep();

    std::size_t m_mostRows;
    std::int64_t m_stepCount = 0;
    /// The oldest waits for the device; the others for it, or for their turn.
    std::deque<collected::Iteration> m_unsettled;
    std::vector<Untrained> m_untrained;
    /// The latest iterations that have trained, each with its step.
    std::deque<std::pair<std::int64_t, std::int64_t>> m_recent;
    Period m_step;
    /// A bit for each optimizer that has stepped in it.
    std::uint64_t m_stepped = 0;
    /// Of backward passes whose optimizer has not stepped yet.
    std::optional<double> m_pendingLoss;
    std::int64_t m_stepsInRow = 1;
    std::int64_t m_epochPass = 0;
    Epochs m_byPass;
    Epochs m_byMark;
    bool m_hasMarks = false;
    Tallies m_tallies;
};

} // namespace layerscope
