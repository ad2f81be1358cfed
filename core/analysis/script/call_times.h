// The latencies of a script's calls of its model, in bounded memory.
#pragma once

#include "core/model/recording/script_events.h"

namespace layerscope {

class CallTimes {
public:
    /// An iteration that ends with a call.
    void add(const collected::Iteration& call);
    Inference summary() const;

private:
    /// Of a long run it keeps every second time, then every fourth, and so on.
    struct Times {
        std::vector<double> milliseconds;
        std::int64_t seen = 0;
        std::int64_t stride = 1;

        void add(double time);
    };

    /// The ordinary calls, and those that warming up or sampling has slowed. Each for the later passes of generate() or
    /// for any other call, and then for its first passes.
    std::array<Times, 2> m_ordinary;
    std::array<Times, 2> m_slowed;
    std::int64_t m_calls = 0;
    bool m_keepsGraph = false;
};

} // namespace layerscope
