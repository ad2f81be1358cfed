// Lets a search be written from top to bottom, although its answers come one by one from another process.
#pragma once

#include "core/model/recording/value_trials.h"

#include <deque>
#include <functional>

namespace layerscope {

/// A search is run again from its start whenever an answer has come, and must ask the same each time.
class TrialLog {
public:
    /// Thrown by ask() for the first trial that has no answer yet.
    struct Unanswered : std::exception {
        Unanswered(ValueTrial wanted, std::string purpose) : trial(std::move(wanted)), stage(std::move(purpose)) {}

        ValueTrial trial;
        std::string stage;
    };

    void add(ValueAnswer answer) { m_answers.push_back(std::move(answer)); }
    void rewind() { m_asked = 0; }
    int asked() const { return m_asked; }
    int answered() const { return static_cast<int>(m_answers.size()); }

    /// The trial is made only if it is needed, since it may name thousands of layers.
    const ValueAnswer& ask(const char* stage, const std::function<ValueTrial()>& trial) {
        if (m_asked == answered())
            throw Unanswered(trial(), stage);
        return m_answers[m_asked++];
    }

private:
    std::deque<ValueAnswer> m_answers;
    int m_asked = 0;
};

/// Of the output that is furthest off. Integers count only if there is nothing else. It is infinite if an output is not
/// finite, or the two sides' do not match.
double outputErrorOf(const ValueAnswer& answer);

} // namespace layerscope
