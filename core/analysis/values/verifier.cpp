#include "core/analysis/values/verifier.h"

#include "core/analysis/values/blame.h"
#include "core/analysis/values/causes.h"
#include "core/analysis/values/cure.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/model/layers/training_plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace layerscope {
namespace {

using TrialKind = ValueTrial::Kind;

double orInfinite(double error) {
    return std::isfinite(error) ? error : HUGE_VAL;
}

std::string whyUnlike(const ValueAnswer& answer) {
    if (answer.outputCounts.size() == 2 && answer.outputCounts[0] != answer.outputCounts[1])
        return fmt::format("It returns {}, and the reference {}.", pluralText(answer.outputCounts[0], "tensor"),
                           answer.outputCounts[1]);
    for (const OutputValues& output : answer.outputs) {
        if (output.shape != output.referenceShape)
            return fmt::format("It returns a tensor of {} where the reference returns one of {}.",
                               shapeText(output.shape), shapeText(output.referenceShape));
    }
    return {};
}

/// One run through the whole check, as far as the answers reach. It fills in its results as it goes.
class ValueSearch {
public:
    ValueSearch(const Model& model, const Candidate& candidate, TrialLog& log)
        : m_model(model), m_candidate(candidate), m_log(log) {}

    std::optional<ValueCheck> check;
    std::map<std::string, LayerValues> layers;

    void run() {
        const bool isQuick =
            m_candidate.isOnCpu() && !m_candidate.task.compiled &&
            (m_candidate.arithmetic == Arithmetic::Float16 || m_candidate.arithmetic == Arithmetic::BFloat16);
        ValueCheck first{.candidate = m_candidate.text(), .tolerance = m_candidate.tolerance(), .isWidened = isQuick};
        judge(m_log.ask("Running the candidate",
                        [&] { return ValueTrial{.widened = isQuick, .compiled = m_candidate.task.compiled}; }),
              first);
        ValueCheck& result = check.emplace(first);
        const ValueAnswer* survey = &takeSurvey();
        if (result.isSame())
            runForReal(result);
        if (!result.isSame() && !explains(*survey, result) && !m_candidate.task.compiled) {
            m_widened = false; // the fault may be in the very kernels that widening replaces
            survey = &takeSurvey();
        }
        if (m_candidate.isOther() || result.isSame() || survey->referenceBirth)
            takeOwnErrors();
        if (survey->referenceBirth && !result.isSame())
            result.culprits = {culpritOfReference(*survey->referenceBirth)};
        else if (!result.isSame())
            explain(*survey, result);
        runForReal(result);
        result.isFinished = true;
    }

    /// Also for a search that has been cut short.
    void listCulprits() {
        if (check && check->isSame())
            check->culprits.clear();
        if (!check || check->isSame() || m_blame.found().empty())
            return;
        std::vector<Suspect> found = m_blame.found();
        const double worst = std::ranges::max(found, {}, &Suspect::harm).harm;
        std::erase_if(found, [&](const Suspect& it) { return it.harm < std::min(m_blame.goal(), worst / 10); });
        std::vector<std::pair<Suspect, Culprit>> listed;
        listed.reserve(found.size());
        for (const Suspect& suspect : found)
            listed.emplace_back(suspect, culpritFor(suspect));
        // Rounding has no beginning, so there the worst comes first.
        std::ranges::sort(listed, {}, [this](const auto& it) {
            const bool isPlain = it.second.cause == Cause::Rounding || it.first.harm <= m_candidate.tolerance() / 10;
            return std::pair(isPlain, isPlain ? -it.first.harm : it.first.unit);
        });
        for (auto& [suspect, culprit] : listed)
            check->culprits.push_back(std::move(culprit));
    }

private:
    void judge(const ValueAnswer& plain, ValueCheck& result) {
        m_isLive = plain.isLive;
        result.error = outputErrorOf(plain);
        result.whyUnlike = whyUnlike(plain);
        result.agreement = agreementIn(plain, m_model);
        result.isRandom = plain.isRandom;
    }

    /// A CPU may take 50 times as long for products of 16 bits, so the first verdict does not wait for this one.
    void runForReal(ValueCheck& result) {
        constexpr int mostSeconds = 90;
        if (!result.isWidened || std::exchange(m_hasTriedForReal, true))
            return;
        const ValueAnswer& real =
            m_log.ask("Running it with the CPU's own kernels", [] { return ValueTrial{.mostSeconds = mostSeconds}; });
        if (real.outputs.empty())
            return;
        judge(real, result);
        result.isWidened = false;
        layers[""].error = result.error;
    }

    static bool explains(const ValueAnswer& survey, const ValueCheck& result) {
        const double error = outputErrorOf(survey);
        return error > result.tolerance || error > result.error / 2;
    }

    const ValueAnswer& takeSurvey() {
        const ValueAnswer& survey = m_log.ask(
            "Comparing the layers", [&] { return ValueTrial{.kind = TrialKind::Survey, .widened = m_widened}; });
        m_units.clear();
        layers.clear();
        for (const SurveyedLayer& layer : survey.layers) {
            LayerValues& values = layers[layer.path] = {.largest = layer.largest, .notFinite = layer.notFinite};
            values.order = static_cast<int>(layers.size());
            values.error = layer.error ? std::optional(orInfinite(*layer.error)) : std::nullopt;
            if (const auto limit = largestValueOf(layer.dtype.value_or(DType::Unknown)); limit && layer.largest)
                values.rangePercent = 100 * *layer.largest / *limit;
            if (layer.order)
                m_units.push_back(layer);
        }
        std::ranges::sort(m_units, {}, &SurveyedLayer::order);
        layers[""].error = check.value().error;
        return survey;
    }

    void takeOwnErrors() {
        const ValueAnswer& answer = m_log.ask("Finding each layer's own error", [&] {
            return ValueTrial{.kind = TrialKind::Exchange, .widened = m_widened};
        });
        for (const SurveyedLayer& layer : answer.layers) {
            layers[layer.path].ownError = orInfinite(layer.ownError.value_or(0));
            // Two layers that have swapped places, or one that is missing, are charged to the layer around them.
            if (m_candidate.isOther() && std::ranges::count(m_units, layer.path, &SurveyedLayer::path) == 0)
                m_units.push_back({.path = layer.path});
        }
    }

    ValueTrial trialWith(const Units& lowered, int inspected) const {
        ValueTrial trial{.kind = m_blamesCompiler        ? TrialKind::Plain
                                 : m_candidate.isOther() ? TrialKind::Exchange
                                                         : TrialKind::Swap,
                         .widened = m_widened,
                         .onHost = m_onHost,
                         .compiled = m_blamesCompiler};
        std::vector<bool> isLowered(m_units.size());
        for (const int unit : lowered)
            isLowered[unit] = true;
        for (std::size_t unit = 0; unit < m_units.size(); ++unit)
            (isLowered[unit] ? trial.lowered : trial.exact).push_back(m_units[unit].path);
        (m_candidate.isOther() && !m_blamesCompiler ? trial.exact : trial.lowered).clear();
        const bool isRootLowered = std::ranges::any_of(lowered, [&](int unit) { return m_units[unit].path.empty(); });
        if (trial.kind == TrialKind::Swap && !isRootLowered)
            trial.exact.emplace_back();
        if (inspected >= 0)
            trial.inspected = m_units[inspected].path;
        return trial;
    }

    double measure(const Units& lowered, int inspected) {
        const ValueAnswer& answer = m_log.ask("Looking for the culprit", [&] { return trialWith(lowered, inspected); });
        if (inspected >= 0)
            m_inspections[inspected] = &answer;
        return outputErrorOf(answer);
    }

    Culprit culpritFor(const Suspect& suspect) const {
        const SurveyedLayer& layer = m_units[suspect.unit];
        Culprit culprit = m_blamesCompiler ? compilersCulprit(layer.path)
                                           : culpritIn(layer, *m_inspections.at(suspect.unit), m_candidate);
        culprit.harm = suspect.harm;
        return culprit;
    }

    static Culprit compilersCulprit(const std::string& path) {
        return {
            .path = path, .cause = Cause::OtherCode, .explanation = "It gives other values only when it is compiled."};
    }

    /// Unset if some of the candidate's layers are to blame.
    std::optional<Culprit> culpritOutsideLayers(const ValueAnswer& survey, const ValueCheck& result) {
        m_blamesCompiler = !explains(survey, result) && m_candidate.task.compiled;
        if (m_blamesCompiler)
            return m_isLive && !result.isRandom ? std::nullopt : std::optional(compilersCulprit(""));
        if (!explains(survey, result))
            return Culprit{.cause = Cause::OtherCode,
                           .explanation = "It gives other values only while its operators are not being watched."};
        if (m_candidate.isOther())
            return result.whyUnlike.empty()
                       ? std::nullopt
                       : std::optional(Culprit{.cause = Cause::OtherCode, .explanation = result.whyUnlike});
        double floor = measure({}, -1);
        if (floor > result.tolerance && !m_candidate.isOnCpu()) {
            m_onHost = true;
            floor = measure({}, -1);
        }
        if (floor <= result.tolerance)
            return std::nullopt;
        if (!m_candidate.isCurable())
            return Culprit{.cause = Cause::OtherCode,
                           .explanation =
                               "It gives other values even where each operator runs as the reference's does, so "
                               "its code depends on the device or on something that changes from pass to pass."};
        return Culprit{.cause = std::isfinite(floor) ? Cause::Rounding : Cause::Overflow,
                       .harm = floor,
                       .explanation =
                           fmt::format("The harm is done before any layer computes, as when the input itself "
                                       "does not survive the conversion to {}.",
                                       m_candidate.typeName())};
    }

    void explain(const ValueAnswer& survey, ValueCheck& result) {
        if (const auto culprit = culpritOutsideLayers(survey, result)) {
            result.culprits = {*culprit};
            return m_candidate.isOther() ? void() : takeOwnErrors();
        }
        Units faulty;
        Units others;
        for (int unit = 0; unit < std::ssize(m_units); ++unit) {
            const bool isAlike = m_candidate.isOther() && !m_blamesCompiler &&
                                 layers[m_units[unit].path].ownError.value_or(0) < result.tolerance / 1e4;
            if (!isAlike)
                (m_units[unit].hasBirth && !m_blamesCompiler ? faulty : others).push_back(unit);
        }
        const bool isCurable = m_candidate.isCurable() && !m_onHost && !m_blamesCompiler;
        const int depth = static_cast<int>(std::bit_width(m_units.size()));
        // The search may round a little less than the real run, which has passed the tolerance.
        const double tolerance = std::min(result.tolerance, m_blamesCompiler ? HUGE_VAL : 0.95 * outputErrorOf(survey));
        m_blame.search(faulty, others,
                       {tolerance, m_candidate.task.tolerance ? tolerance : tolerance / 10,
                        (isCurable          ? 14
                         : m_blamesCompiler ? 2
                                            : 8) *
                                depth +
                            4},
                       std::bind_front(&ValueSearch::measure, this));
        if (m_blame.found().empty())
            result.culprits = {m_blamesCompiler ? compilersCulprit("") : Culprit{.cause = Cause::OtherCode}};
        if (!m_candidate.isOther())
            takeOwnErrors();
        runForReal(result);
        if (isCurable && !result.isSame())
            result.cure = findCure(cureSearch(result), m_log);
    }

    CureSearch cureSearch(const ValueCheck& result) const {
        CureSearch search{.candidate = m_candidate,
                          .areBlamedAll = m_blame.isComplete(),
                          .goal = m_blame.goal(),
                          .isLive = m_isLive,
                          .widened = m_widened,
                          .confirmsWidened = result.isWidened};
        for (const auto& [path, values] : layers)
            search.layers.push_back(path);
        std::vector<Suspect> found = m_blame.found();
        std::ranges::stable_sort(found, std::greater(), &Suspect::harm);
        const auto add = [&](int unit) { // to keep the top module is to keep all
            if (!m_units[unit].path.empty())
                search.ranked.push_back(m_units[unit].path);
        };
        for (const Suspect& suspect : found)
            add(suspect.unit);
        search.blamed = search.ranked.size();
        std::ranges::for_each(m_blame.rest(), add);
        std::ranges::copy_if(search.ranked, std::back_inserter(search.nearLimit),
                             std::bind_front(&ValueSearch::isNearLimit, this));
        return search;
    }

    /// A layer without weights of its own may only hand on what others have made.
    bool isNearLimit(const std::string& path) const {
        const LayerIndex layer = m_model.tree.find(path);
        return m_candidate.arithmetic == Arithmetic::Float16 && layers.at(path).rangePercent.value_or(0) >= 50 &&
               layer && !m_model.tree.layers()[layer].weights.empty();
    }

    const Model& m_model;
    const Candidate& m_candidate;
    TrialLog& m_log;
    bool m_isLive = false;
    bool m_widened = true;
    bool m_hasTriedForReal = false;
    bool m_onHost = false;
    /// The candidate has the reference's values until it is compiled.
    bool m_blamesCompiler = false;
    /// The layers that compute, in the order in which they start to.
    std::vector<SurveyedLayer> m_units;
    std::map<int, const ValueAnswer*> m_inspections;
    Blame m_blame;
};

void setValuesOfRows(Run& run, const std::function<std::optional<LayerValues>(const std::string&)>& valuesAt) {
    for (RowTree* rows : {&run.layers, &run.flatLayers}) {
        for (Row& row : *rows)
            row.values = valuesAt(row.path);
    }
}

} // namespace

/// Hidden states have the form of scores too, but they come from a norm or a sum.
std::optional<Agreement> agreementIn(const ValueAnswer& answer, const Model& model) {
    const std::set<std::int64_t> vocabularies = vocabulariesOf(model);
    for (const OutputValues& output : answer.outputs) {
        const bool isOfVocabulary = !output.shape.empty() && vocabularies.contains(output.shape.back());
        const bool isScores =
            isOfVocabulary || isOneOf(shortOperatorName(output.madeBy),
                                      "linear addmm mm matmul softmax log_softmax _softmax _log_softmax");
        if (output.answers > 0 && isScores)
            return Agreement{output.agreeing, output.answers, isOfVocabulary && output.shape.size() == 3};
    }
    return std::nullopt;
}

Evidence evidenceOf(const Model& model, const Inputs& inputs, bool isSampleText) {
    const auto isMadeUp = [](const InputSpec& it) { return it.kind == InputKind::Tensor; };
    if (isSampleText)
        return Evidence::SampleText;
    if (inputs.empty() && model.kind != FileKind::Lent)
        return model.kind == FileKind::ExportedProgram ? Evidence::Example : Evidence::Random;
    return std::ranges::any_of(inputs, isMadeUp) ? Evidence::Random : Evidence::Given;
}

double outputErrorOf(const ValueAnswer& answer) {
    if (answer.outputs.empty() || !whyUnlike(answer).empty())
        return HUGE_VAL;
    const bool hasReals = std::ranges::any_of(answer.outputs, [](const auto& it) { return isPrecision(it.dtype); });
    double worst = 0;
    for (const OutputValues& output : answer.outputs) {
        if (isPrecision(output.dtype) || !hasReals)
            worst = std::max(worst, orInfinite(output.error));
    }
    return worst;
}

Verifier::Verifier(std::shared_ptr<const Model> model, const RunSettings& settings, const Conditions& conditions)
    : m_model(std::move(model)), m_candidate(*m_model, settings, conditions) {
    replay();
}

bool Verifier::accept(ValueAnswer answer) {
    const auto progress = [this] {
        return std::pair(m_check ? m_check->culprits.size() : 0, m_wanted ? m_wanted->stage : "");
    };
    const auto before = progress();
    m_log.add(std::move(answer));
    replay();
    return progress() != before;
}

void Verifier::replay() {
    ValueSearch search(*m_model, m_candidate, m_log);
    m_log.rewind();
    m_wanted.reset();
    try {
        search.run();
    } catch (TrialLog::Unanswered& next) {
        m_wanted = {std::move(next.trial), std::move(next.stage)};
    }
    search.listCulprits();
    m_check = std::move(search.check);
    m_layers = std::move(search.layers);
    if (!m_check)
        return;
    m_check->passes = m_log.answered();
    m_check->reference = (m_candidate.isOther() ? fileName(m_model->file) + " in " : "") + "float32 on the CPU";
}

void Verifier::addTo(Run& run) const {
    run.values = m_check;
    if (!run.values)
        return;
    run.values->evidence = evidenceOf(*m_model, run.settings.inputs, m_candidate.task.usesSampleText);
    setValuesOfRows(run, [this](const std::string& path) {
        const auto found = m_layers.find(path);
        return found == m_layers.end() ? std::nullopt : std::optional(found->second);
    });
}

Run withValuesOf(Run run, const Run& checked) {
    std::map<std::string_view, std::optional<LayerValues>> byPath;
    for (const Row& row : checked.layers)
        byPath.emplace(row.path, row.values);
    run.values = checked.values;
    setValuesOfRows(run,
                    [&](const std::string& path) { return byPath.contains(path) ? byPath.at(path) : std::nullopt; });
    return run;
}

} // namespace layerscope
