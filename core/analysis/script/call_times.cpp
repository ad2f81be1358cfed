#include "core/analysis/script/call_times.h"

#include "core/analysis/costs/statistics.h"

#include <algorithm>
#include <cmath>

namespace layerscope {

void CallTimes::Times::add(double time) {
    constexpr std::size_t most = 1 << 14;
    if (seen++ % stride != 0)
        return;
    milliseconds.push_back(time);
    if (milliseconds.size() < most)
        return;
    for (std::size_t place = 0; place < most / 2; ++place)
        milliseconds[place] = milliseconds[2 * place];
    milliseconds.resize(most / 2);
    stride *= 2;
}

void CallTimes::add(const collected::Iteration& call) {
    const bool isSlowed = m_calls++ == 0 || call.sampled;
    (isSlowed ? m_slowed : m_ordinary).at(call.isFirstPass ? 1 : 0).add(1000 * call.seconds.forward);
    m_keepsGraph |= call.keepsGraph;
}

Inference CallTimes::summary() const {
    const auto timesOf = [this](std::size_t kind) {
        return (m_ordinary.at(kind).seen > 0 ? m_ordinary : m_slowed).at(kind).milliseconds;
    };
    std::vector<double> times = timesOf(0);
    Inference found{.keepsGraph = m_keepsGraph, .firstPass = times.empty() ? std::nullopt : summarise(timesOf(1))};
    times = times.empty() ? timesOf(1) : times;
    if (times.empty())
        return found;
    std::ranges::sort(times);
    const auto percentile = [&](double share) { // the nearest rank
        return times[static_cast<std::size_t>(std::ceil(share * static_cast<double>(times.size()))) - 1];
    };
    found.latency = summarise(times);
    found.p90Milliseconds = percentile(0.9);
    found.p99Milliseconds = percentile(0.99);
    return found;
}

} // namespace layerscope
