// Chooses the trials of a tuning within its time, and judges their answers.
#pragma once

#include "core/analysis/tuning/prospects.h"
#include "core/analysis/tuning/recipe_code.h"
#include "core/analysis/values/verifier.h"

#include <deque>
#include <set>

namespace layerscope {

/// Whether the second times are lower than the first by more than the noise. They are pairs, from the same turns.
bool isFasterInTurns(const std::vector<double>& baseline, const std::vector<double>& changed);

class Tuner {
public:
    struct Wanted {
        TuneTrial trial;
        std::string stage;
    };

    Tuner(std::shared_ptr<const Model> model, RunSettings settings, Conditions conditions);
    Tuner(const Tuner&) = delete;
    Tuner& operator=(const Tuner&) = delete;

    /// The first has the facts, and each later one is for the trial that was wanted. Returns whether there is news.
    bool accept(const TuneAnswer& answer);
    /// Unset once it has all.
    const std::optional<Wanted>& wanted() const { return m_wanted; }
    /// Unset before the first answer.
    std::optional<Tuning> tuning() const;

private:
    using Step = std::function<void()>;
    using Take = std::function<void(const TuneAnswer&)>;

    void plan();
    double secondsLeft() const;
    /// About what a timed trial takes.
    double trialSeconds() const;
    void ask(TuneTrial trial, std::string stage, Take take);
    std::string codeOf(const Recipe& recipe) const;
    /// The fastest accepted one that passes the test, or the unchanged model.
    Recipe bestRecipe(const std::function<bool(const Recipe&)>& passes = {}) const;
    std::optional<std::size_t> bestPlace(const std::function<bool(const Recipe&)>& passes = {}) const;

    /// With a `row`, it times that one again and for longer.
    void time(const Recipe& recipe, std::optional<std::size_t> row = std::nullopt);
    TunedTrial judged(const Recipe& recipe, const TuneAnswer& answer) const;
    void cureTheFastest();
    void goOnCuring(std::size_t row, const TuneTrial& candidate, bool isFirst);
    void combineWinners();
    void confirmBest();
    void timeLayers();
    void timeBatches();
    void addToBest(Speeding change);

    const std::shared_ptr<const Model> m_model;
    const RunSettings m_settings;
    const Conditions m_conditions;
    TuneFacts m_facts;
    double m_clock = 0;
    /// What is still to do. A step asks for at most one trial, and may put further steps in front.
    std::deque<Step> m_agenda;
    std::optional<Wanted> m_wanted;
    Take m_take;
    Tuning m_tuning;
    std::optional<Verifier> m_verifier;
    /// The rows whose harmful layers have been looked for, and those that have been timed a second time.
    std::set<std::size_t> m_searched;
    std::set<std::size_t> m_confirmed;
    /// The time has ended a search for the layers that a faster precision harms.
    bool m_wasCutShort = false;
    /// For each change to 16-bit weights: the lines of its cure.
    std::map<Speeding, std::string> m_conversions;
};

} // namespace layerscope
