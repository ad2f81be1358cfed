#include "core/analysis/script/step_tally.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace layerscope {
namespace {

/// The collector stops waiting for a device after this many iterations.
constexpr std::size_t mostUnsettled = 1100;
constexpr std::size_t mostBadLosses = 256;

Period periodOf(const collected::Iteration& iteration) {
    return {.batches = iteration.batches,
            .samples = iteration.samples,
            .elements = iteration.elements,
            .seconds = iteration.seconds,
            .memory = iteration.memory,
            .sampled = iteration.sampled};
}

/// The peaks alone, for time that is no part of training.
Period peaksOf(const Period& period) {
    Period peaks{.memory = period.memory};
    for (MemoryReading& reading : peaks.memory)
        reading.held.reset();
    return peaks;
}

void mergeNeighbours(std::vector<Period>& rows) {
    for (std::size_t place = 0; place < rows.size(); ++place) {
        if (place % 2 == 1)
            rows[place / 2] += rows[place];
        else if (place > 0)
            rows[place / 2] = std::move(rows[place]);
    }
    rows.resize((rows.size() + 1) / 2);
}

/// Each has its first step, and the step after its last. They may overlap.
using StepRanges = std::set<std::pair<std::int64_t, std::int64_t>>;

void markSampled(Tallies& tallies, const StepRanges& sampled) {
    auto next = sampled.begin();
    std::int64_t sampledUntil = 0;
    bool anyMarked = false;
    Period steady;
    for (Period& row : tallies.steps) {
        for (; next != sampled.end() && next->first < row.number + row.steps; ++next)
            sampledUntil = std::max(sampledUntil, next->second);
        if (!row.sampled && row.number < sampledUntil)
            row.sampled = anyMarked = true;
        if (!row.sampled && row.number > 1)
            steady += row;
    }
    if (anyMarked && steady.steps > 0)
        tallies.steady = std::move(steady);
}

} // namespace

void shareSampledSteps(const std::vector<Tallies*>& ranks) {
    StepRanges sampled;
    for (const Tallies* rank : ranks) {
        for (const Period& row : rank->steps) {
            if (row.sampled)
                sampled.emplace(row.number, row.number + row.steps);
        }
    }
    for (Tallies* rank : ranks)
        markSampled(*rank, sampled);
}

void StepTally::add(collected::Iteration iteration) {
    if (m_unsettled.empty() && !iteration.awaitsDevice)
        return settle(iteration);
    m_unsettled.push_back(std::move(iteration));
    for (; !m_unsettled.empty() && (!m_unsettled[0].awaitsDevice || m_unsettled.size() > mostUnsettled);
         m_unsettled.pop_front())
        settle(m_unsettled[0]);
}

void StepTally::amend(const collected::Late& late) {
    for (; !m_unsettled.empty() && m_unsettled[0].number <= late.iteration; m_unsettled.pop_front()) {
        collected::Iteration& iteration = m_unsettled[0];
        if (iteration.number == late.iteration) {
            iteration.seconds = late.seconds;
            iteration.loss = late.loss;
        }
        settle(iteration);
    }
}

void StepTally::settle(const collected::Iteration& iteration) {
    if (iteration.infers && iteration.optimizer)
        m_tallies.calls.add(iteration);
    if (iteration.trains())
        addTrained(iteration);
    else
        addUntrained(iteration);
    if (iteration.endsEpoch) {
        // A batch that was fetched ahead stays for the next epoch.
        if (m_untrained.size() != 1 || m_untrained[0].fetches > 1 || m_untrained[0].period.batches == 0)
            sortUntrained(std::nullopt);
        m_hasMarks = true;
        m_byMark.isOpen = false;
    }
}

void StepTally::addUntrained(const collected::Iteration& iteration) {
    if (iteration.fetches > 0) {
        // Validation may take turns between several loaders.
        const auto recent = m_untrained.end() - std::min<std::ptrdiff_t>(std::ssize(m_untrained), 8);
        auto same =
            std::find_if(recent, m_untrained.end(), [&](const Untrained& it) { return it.pass == iteration.pass; });
        if (same == m_untrained.end())
            same = m_untrained.insert(same, {iteration.pass});
        same->fetches += iteration.fetches;
        same->period += periodOf(iteration);
    } else if (!m_untrained.empty() && m_untrained.back().pass == iteration.pass) { // as in saving a checkpoint
        m_untrained.back().period += peaksOf(periodOf(iteration));
    } else {
        for (Epochs* each : {&m_byPass, &m_byMark}) {
            if (!each->epochs.empty())
                each->epochs.back() += peaksOf(periodOf(iteration));
        }
    }
}

Period StepTally::sortUntrained(std::optional<std::int64_t> trainedPass) {
    Period ofStep;
    for (Untrained& each : std::exchange(m_untrained, {})) {
        const bool hasTrained = m_tallies.backwards > 0 || m_stepCount > 0;
        if (each.pass == trainedPass) { // fetched ahead, or for gradient accumulation
            ofStep += each.period;
        } else if (each.pass == m_epochPass || each.period.batches == 0) { // the loader's end, or batches not used
            each.period.batches = each.period.samples = 0;
            if (hasTrained)
                addToEpochs(each.period);
        } else if (each.fetches > 1 || !trainedPass) {
            for (Epochs* epochs : {&m_byPass, &m_byMark}) {
                each.period.number = std::ssize(epochs->epochs);
                epochs->validations.push_back(each.period);
            }
        } else if (hasTrained) { // a second loader in step with the first; before training, a look at one batch
            each.period.batches = each.period.samples = 0;
            ofStep += each.period;
        }
    }
    return ofStep;
}

void StepTally::addTrained(const collected::Iteration& iteration) {
    Period period = sortUntrained(iteration.pass);
    period += periodOf(iteration);
    const std::uint64_t bit = iteration.optimizer ? std::uint64_t{1} << *iteration.optimizer % 64 : 0;
    // A second optimizer on the same batch, as in a GAN, is part of the same step.
    if (m_stepped != 0 && (period.batches > 0 || iteration.startsStep || bit == 0 || (m_stepped & bit) != 0))
        closeStep();

    if (iteration.loss)
        m_pendingLoss = m_pendingLoss.value_or(0) + *iteration.loss;
    if (iteration.optimizer && m_pendingLoss) {
        period.losses.resize(*iteration.optimizer + 1);
        period.losses.back() = *m_pendingLoss;
        period.stepsWithLoss = m_step.stepsWithLoss == 0 ? 1 : 0;
        m_pendingLoss.reset();
    }
    period.steps = iteration.optimizer && m_stepped == 0 ? 1 : 0;
    m_stepCount += period.steps;
    m_stepped |= bit;
    m_step += period;
    m_recent.emplace_back(iteration.number, m_stepCount + (m_stepped == 0 ? 1 : 0));
    if (m_recent.size() > mostUnsettled)
        m_recent.pop_front();
    if (const double loss = iteration.loss.value_or(0);
        !std::isfinite(loss) && m_tallies.badLosses.size() < mostBadLosses)
        m_tallies.badLosses.push_back({m_recent.back().second, std::isnan(loss)});
    m_tallies.hasLoader |= iteration.pass != 0;
    m_tallies.backwards += iteration.backwards;

    m_byPass.isOpen &= std::exchange(m_epochPass, iteration.pass) == iteration.pass;
    if (!m_byPass.isOpen && iteration.pass != 0)
        m_tallies.firstWaits.push_back(period.seconds.data);
    for (Epochs* each : {&m_byPass, &m_byMark}) {
        if (!std::exchange(each->isOpen, true))
            each->epochs.push_back({.number = std::ssize(each->epochs) + 1});
    }
    addToEpochs(period);
}

void StepTally::addToEpochs(const Period& period) {
    m_tallies.whole += period;
    for (Epochs* each : {&m_byPass, &m_byMark}) {
        if (!each->epochs.empty())
            each->epochs.back() += period;
    }
}

void StepTally::closeStep() {
    Period step = std::exchange(m_step, {});
    m_stepped = 0;
    step.number = m_stepCount;
    if (step.number > 1 && !step.sampled)
        m_tallies.steady += step;
    auto& rows = m_tallies.steps;
    if (rows.size() >= m_mostRows && rows.back().steps >= m_stepsInRow) {
        mergeNeighbours(rows);
        m_stepsInRow *= 2;
    }
    if (rows.empty() || rows.back().steps >= m_stepsInRow)
        rows.push_back(std::move(step));
    else
        rows.back() += step;
}

std::int64_t StepTally::stepOf(std::int64_t iteration) const {
    const auto found = std::ranges::lower_bound(m_recent, std::pair(iteration, std::int64_t{0}));
    if (found != m_recent.end())
        return found->second;
    return m_stepCount + std::ranges::count_if(m_unsettled, [&](const collected::Iteration& it) {
               return it.optimizer && it.number <= iteration;
           });
}

Tallies StepTally::finished() const {
    StepTally rest = *this;
    for (const collected::Iteration& iteration : m_unsettled)
        rest.settle(iteration);
    rest.sortUntrained(std::nullopt);
    if (rest.m_stepped != 0)
        rest.closeStep();
    Tallies tallies = std::move(rest.m_tallies);
    Epochs& chosen = rest.m_hasMarks ? rest.m_byMark : rest.m_byPass;
    if (rest.m_hasMarks || tallies.hasLoader)
        tallies.epochs = std::move(chosen.epochs);
    tallies.validations = std::move(chosen.validations);
    for (std::size_t place = tallies.steps.size() > 1 ? 1 : 0, count = tallies.steady.steps;
         count == 0 && place < tallies.steps.size(); ++place)
        tallies.steady += tallies.steps[place];
    return tallies;
}

} // namespace layerscope
