// Chooses the trials of a check of values, and judges their answers.
#pragma once

#include "core/analysis/values/tolerance.h"
#include "core/analysis/values/trial_log.h"
#include "core/model/run.h"

namespace layerscope {

class Verifier {
public:
    struct Wanted {
        ValueTrial trial;
        std::string stage;
    };

    /// `conditions` are the candidate's.
    Verifier(std::shared_ptr<const Model> model, const RunSettings& settings, const Conditions& conditions);

    /// For the trial that was wanted. Returns whether that has changed the result in a way that is worth showing.
    bool accept(ValueAnswer answer);
    /// Unset once it has all.
    const std::optional<Wanted>& wanted() const { return m_wanted; }
    /// Unset before the verdict.
    const std::optional<ValueCheck>& check() const { return m_check; }
    /// Gives the run that check, and its layers their figures.
    void addTo(Run& run) const;

private:
    void replay();

    std::shared_ptr<const Model> m_model;
    Candidate m_candidate;
    TrialLog m_log;
    std::optional<Wanted> m_wanted;
    std::optional<ValueCheck> m_check;
    std::map<std::string, LayerValues> m_layers;
};

/// Unset if no output has the form of scores.
std::optional<Agreement> agreementIn(const ValueAnswer& answer, const Model& model);
/// `inputs` are those that the user has given.
Evidence evidenceOf(const Model& model, const Inputs& inputs, bool isSampleText);

/// A timed run of a candidate, with the result of `checked` for the same settings.
Run withValuesOf(Run run, const Run& checked);

} // namespace layerscope
