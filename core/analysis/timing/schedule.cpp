#include "core/analysis/timing/schedule.h"

#include <algorithm>

namespace layerscope {
namespace {

/// Launching is fitted to a few hosts. A newer processor may take half as long, and a profiler adds half.
constexpr Interval hostMargin{0.5, 1.5};

/// The card's time for one launch.
struct DeviceTime {
    double measured = 0;
    double unmeasured = 0;
    double arithmeticBound = 0;
};

/// The host runs ahead, and the card waits only for what has not been launched yet.
class Clocks {
public:
    /// Each clock runs slower by its factor.
    Clocks(double host, double measured, double unmeasured)
        : m_hostFactor(host), m_measuredFactor(measured), m_unmeasuredFactor(unmeasured) {}

    /// Returns how much later the card is then done.
    double add(double host, const DeviceTime& device) {
        m_host += m_hostFactor * host;
        const double work = m_measuredFactor * device.measured + m_unmeasuredFactor * device.unmeasured;
        const double before = std::exchange(m_device, std::max(m_device, m_host) + work);
        return m_device - before;
    }

private:
    double m_hostFactor;
    double m_measuredFactor;
    double m_unmeasuredFactor;
    double m_host = 0;
    double m_device = 0;
};

Clocks clocksAt(double Interval::*end, const CardTuning& tuning, Interval Margins::*of) {
    return {hostMargin.*end, (tuning.whereMeasured.*of).*end, (tuning.elsewhere.*of).*end};
}

} // namespace

TimeEstimate& TimeEstimate::operator+=(const TimeEstimate& other) {
    milliseconds += other.milliseconds;
    range = {range.low + other.range.low, range.high + other.range.high};
    std::transform(other.byBound.begin(), other.byBound.end(), byBound.begin(), byBound.begin(), std::plus());
    return *this;
}

std::optional<Bound> TimeEstimate::bound() const {
    const auto* largest = std::max_element(byBound.begin(), byBound.end());
    return *largest > 0 ? std::optional(static_cast<Bound>(largest - byBound.begin())) : std::nullopt;
}

Schedule scheduleOf(const Workload& workload, const Card& card, Tf32 tf32) {
    const CardTuning& tuning = card.tuning;
    // What a card has shown in float32 says little about its tensor cores, so other kernels go by the datasheet.
    const Constants general = constantsOf(tuning.constants);
    const Constants own = measuredConstantsOf(tuning);
    Clocks likely(1, 1, 1);
    Clocks wholeLow = clocksAt(&Interval::low, tuning, &Margins::whole);
    Clocks wholeHigh = clocksAt(&Interval::high, tuning, &Margins::whole);
    Clocks layerLow = clocksAt(&Interval::low, tuning, &Margins::layer);
    Clocks layerHigh = clocksAt(&Interval::high, tuning, &Margins::layer);
    Schedule schedule;
    double allWork = 0;
    for (const Launch& launch : workload) {
        DeviceTime device;
        for (const Kernel& kernel : launch.kernels) {
            const IdealKernel ideal = idealOf(kernel, card, tf32);
            const bool isMeasured = tuning.measured.contains(ideal.group());
            const double time = ideal.time(isMeasured ? own : general);
            (isMeasured ? device.measured : device.unmeasured) += time;
            device.arithmeticBound += ideal.bound() == Bound::Arithmetic ? time : 0;
        }
        const double host = launch.hostMilliseconds;
        const double work = device.measured + device.unmeasured;
        const double time = likely.add(host, device);
        const auto repeats = static_cast<double>(launch.repeats);
        TimeEstimate estimate{repeats * time,
                              {repeats * std::min(time, layerLow.add(host, device)),
                               repeats * std::max(time, layerHigh.add(host, device))},
                              {repeats * device.arithmeticBound, repeats * (work - device.arithmeticBound), 0}};
        if (time > work * 1.001 && host > work) // however quick its kernels were, it would take as long
            estimate.byBound = {0, 0, repeats * time};
        schedule.launches.push_back(estimate);
        estimate.range = {repeats * wholeLow.add(host, device), repeats * wholeHigh.add(host, device)};
        schedule.whole += estimate;
        schedule.unmeasuredShare += repeats * device.unmeasured;
        allWork += repeats * work;
    }
    schedule.unmeasuredShare /= std::max(allWork, 1e-9);
    return schedule;
}

} // namespace layerscope
