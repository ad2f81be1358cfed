#include "core/analysis/tuning/tuner.h"

#include "core/analysis/costs/statistics.h"
#include "core/base/text.h"
#include "core/model/layers/input_binding.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace layerscope {
namespace {

using enum Speeding;
using TuneKind = TuneTrial::Kind;

/// That of float16 in a check of values.
constexpr double usualTolerance = 0.01;
/// A smaller gain is not worth a change to anyone's code.
constexpr double leastGain = 1.03;
/// Finding Python and writing the result, which the engine's clock does not see.
constexpr double secondsOutside = 2;
constexpr double leastSecondsToCompile = 15;
/// A change that only reorders arithmetic is wrong if it moves the output by more than this.
constexpr double roundingOnCpu = 1e-3;
constexpr const char* noTime = "There was no time left for it.";
constexpr const char* noTimeToCure = "The time ran out in the search for the layers that harm it. Allow more.";

std::vector<double> ratiosOf(const std::vector<double>& baseline, const std::vector<double>& changed) {
    std::vector<double> ratios;
    for (std::size_t turn = 0; turn < std::min(baseline.size(), changed.size()); ++turn)
        ratios.push_back(baseline[turn] / std::max(changed[turn], 1e-9));
    return ratios;
}

bool isPlain(const Recipe& recipe) {
    return !recipe.has(Compile) && !recipe.has(CudaGraphs);
}

/// Each layer gets its children's time too.
std::vector<LayerGain> gainsIn(const TuneAnswer& answer) {
    std::map<std::string, LayerGain> gains;
    for (const auto& [times, figure] : {std::pair(&answer.layersBefore, &LayerGain::millisecondsBefore),
                                        {&answer.layersAfter, &LayerGain::millisecondsAfter}}) {
        for (const auto& [own, milliseconds] : *times) {
            for (std::string path = own;; path = std::string(parentPath(path))) {
                gains[path].path = path;
                gains[path].*figure += milliseconds;
                if (path.empty())
                    break;
            }
        }
    }
    std::vector<LayerGain> listed;
    listed.reserve(gains.size());
    for (const auto& each : gains)
        listed.push_back(each.second);
    return listed;
}

/// From 1 up to 16 times its own, as far as the model takes them.
std::vector<std::int64_t> batchSizesFor(const Model& model, std::int64_t own) {
    const auto& dynamic = model.signature.dynamicSizes;
    const auto free = std::ranges::find(dynamic, std::size_t{0}, &DynamicSize::dimension);
    const bool isFixed = model.kind == FileKind::ExportedProgram || model.signature.locked();
    if (own <= 0 || (isFixed && free == dynamic.end()))
        return {};
    std::set<std::int64_t> sizes{1, own, 2 * own, 4 * own, 8 * own, 16 * own};
    if (isFixed)
        std::erase_if(sizes, [&](std::int64_t size) {
            return size != own && (size > free->max || (size < free->min && free->min > 2));
        });
    return {sizes.begin(), sizes.end()};
}

} // namespace

/// A sign test: by chance alone, so many turns would be won less than once in 25 times.
bool isFasterInTurns(const std::vector<double>& baseline, const std::vector<double>& changed) {
    const std::vector<double> ratios = ratiosOf(baseline, changed);
    const auto turns = static_cast<double>(ratios.size());
    if (ratios.size() < 5)
        return ratios.size() > 1 && std::ranges::min(ratios) > 1.15;
    const auto won = static_cast<double>(std::ranges::count_if(ratios, [](double it) { return it > 1; }));
    return median(ratios) >= leastGain && won - 0.5 - turns / 2 >= 1.76 * std::sqrt(turns) / 2;
}

Tuner::Tuner(std::shared_ptr<const Model> model, RunSettings settings, Conditions conditions)
    : m_model(std::move(model)), m_settings(std::move(settings)), m_conditions(std::move(conditions)) {
    const auto& task = std::get<TuneTask>(m_settings.task);
    m_tuning.tolerance = task.tolerance.value_or(usualTolerance);
    m_tuning.evidence = evidenceOf(*m_model, m_settings.inputs, task.usesSampleText);
}

bool Tuner::accept(const TuneAnswer& answer) {
    const bool wasOfValues = m_wanted && m_wanted->trial.kind == TuneKind::Values;
    m_clock = answer.clock;
    m_wanted.reset();
    if (m_take) {
        std::exchange(m_take, {})(answer);
    } else if (m_tuning.baselineMilliseconds == 0) {
        m_facts = answer.facts;
        m_tuning.baselineMilliseconds = std::max(m_facts.passMilliseconds, 1e-6);
        plan();
    }
    while (!m_wanted && !m_agenda.empty()) {
        const Step step = std::move(m_agenda.front());
        m_agenda.pop_front();
        step();
    }
    return !wasOfValues || !m_wanted || m_wanted->trial.kind != TuneKind::Values;
}

std::optional<Tuning> Tuner::tuning() const {
    if (m_tuning.baselineMilliseconds == 0)
        return std::nullopt;
    Tuning now = m_tuning;
    now.best = bestPlace();
    now.code = codeOf(bestRecipe());
    now.isFinished = !m_wanted && !m_wasCutShort;
    return now;
}

/// Compiling may take all the time that there is, so it comes after everything that the result needs.
void Tuner::plan() {
    std::vector<Step> last;
    for (const Prospect& prospect : prospectsOf(*m_model, m_conditions, m_facts)) {
        const Speeding change = prospect.recipe.changes.at(0);
        if (!prospect.whySkipped.empty())
            m_tuning.trials.push_back({.recipe = prospect.recipe, .wasSkipped = true, .note = prospect.whySkipped});
        else if (isPlain(prospect.recipe))
            m_agenda.emplace_back([this, recipe = prospect.recipe] { time(recipe); });
        else
            last.emplace_back([this, change] { addToBest(change); });
    }
    for (const auto step :
         {&Tuner::cureTheFastest, &Tuner::combineWinners, &Tuner::confirmBest, &Tuner::timeLayers, &Tuner::timeBatches})
        m_agenda.emplace_back(std::bind_front(step, this));
    m_agenda.insert(m_agenda.end(), last.begin(), last.end());
}

double Tuner::secondsLeft() const {
    return std::get<TuneTask>(m_settings.task).seconds - secondsOutside - m_clock;
}

double Tuner::trialSeconds() const {
    return 1 + 20 * m_tuning.baselineMilliseconds / 1000;
}

void Tuner::ask(TuneTrial trial, std::string stage, Take take) {
    trial.mostSeconds = trial.mostSeconds > 0 ? std::min(trial.mostSeconds, secondsLeft()) : secondsLeft();
    m_wanted = {std::move(trial), std::move(stage)};
    m_take = std::move(take);
}

std::string Tuner::codeOf(const Recipe& recipe) const {
    const auto conversion = m_conversions.find(recipe.has(Float16) ? Float16 : BFloat16);
    const std::string& device = m_conditions.device.id;
    return recipeCode(recipe, {m_model->kind, device.substr(0, device.find(':')), m_facts.liveNames,
                               conversion == m_conversions.end() ? "" : conversion->second});
}

std::optional<std::size_t> Tuner::bestPlace(const std::function<bool(const Recipe&)>& passes) const {
    const auto& trials = m_tuning.trials;
    std::optional<std::size_t> best;
    for (std::size_t row = 0; row < trials.size(); ++row) {
        if (trials[row].isAccepted() && (!passes || passes(trials[row].recipe)) &&
            (!best || trials[row].speedup > trials[*best].speedup))
            best = row;
    }
    return best;
}

Recipe Tuner::bestRecipe(const std::function<bool(const Recipe&)>& passes) const {
    const auto best = bestPlace(passes);
    return best ? m_tuning.trials[*best].recipe : Recipe();
}

void Tuner::time(const Recipe& recipe, std::optional<std::size_t> row) {
    // With few turns a trial can still show a large gain.
    if (secondsLeft() < (recipe.has(Compile) ? leastSecondsToCompile : 0) + trialSeconds() / 2 + 0.5) {
        if (!row)
            m_tuning.trials.push_back({.recipe = recipe, .wasSkipped = true, .note = noTime});
        return;
    }
    const double timing = std::min(secondsLeft() / 10, row || !isPlain(recipe) ? 4.0 : 1.5);
    const double limit = recipe.has(Compile) ? 0 : std::max(20.0, std::min(4 * trialSeconds(), secondsLeft() / 2));
    ask({.code = codeOf(recipe), .timingSeconds = timing, .mostSeconds = limit},
        (row ? "Timing again: " : "Trying ") + recipeText(recipe), [this, recipe, row](const TuneAnswer& answer) {
            if (!row)
                m_tuning.trials.push_back(judged(recipe, answer));
            else if (answer.failure.empty() && answer.latencyMilliseconds.size() >= 5)
                m_tuning.trials[*row] = judged(recipe, answer);
        });
}

TunedTrial Tuner::judged(const Recipe& recipe, const TuneAnswer& answer) const {
    TunedTrial trial{.recipe = recipe, .note = answer.failure};
    if (answer.isLate)
        trial.note += " Allow more time to see what it gives.";
    if (!answer.failure.empty() || answer.latencyMilliseconds.empty())
        return trial;
    trial.latency = summarise(answer.latencyMilliseconds);
    trial.baseline = summarise(answer.baselineMilliseconds);
    trial.speedup = median(ratiosOf(answer.baselineMilliseconds, answer.latencyMilliseconds));
    trial.isBeyondNoise = isFasterInTurns(answer.baselineMilliseconds, answer.latencyMilliseconds);
    trial.error = outputErrorOf(answer.values);
    trial.agreement = agreementIn(answer.values, *m_model);
    trial.setupSeconds = answer.setupSeconds;
    const bool isExact = m_conditions.device.kind == DeviceKind::Cpu && m_conditions.precision == DType::Float32 &&
                         std::ranges::none_of(recipe.changes, lowersPrecision);
    trial.valuesHold = trial.error <= (isExact ? std::min(m_tuning.tolerance, roundingOnCpu) : m_tuning.tolerance);
    if (!trial.valuesHold && trial.error <= m_tuning.tolerance)
        trial.note = "That is more than rounding, so this change does not suit the model.";
    return trial;
}

/// Of the lower precisions that break the tolerance, and would beat all that hold.
void Tuner::cureTheFastest() {
    const auto& trials = m_tuning.trials;
    const auto lowered = bestPlace([](const Recipe& it) { return std::ranges::any_of(it.changes, lowersPrecision); });
    double toBeat = 1.1 * (lowered ? trials[*lowered].speedup.value_or(1) : 1);
    std::optional<std::size_t> chosen;
    for (std::size_t row = 0; row < trials.size(); ++row) {
        const TunedTrial& trial = trials[row];
        if (trial.isBeyondNoise && !trial.valuesHold && trial.speedup > toBeat && trial.recipe.keep.empty() &&
            !m_searched.contains(row) && canKeepLayers(trial.recipe.changes.at(0), m_model->kind)) {
            chosen = row;
            toBeat = trial.speedup.value_or(1);
        }
    }
    if (!chosen)
        return;
    m_searched.insert(*chosen);
    m_agenda.emplace_front(std::bind_front(&Tuner::cureTheFastest, this));
    const Speeding change = trials[*chosen].recipe.changes[0];
    RunSettings settings = m_settings;
    Conditions conditions = m_conditions;
    // The written code rounds a little otherwise than the search does.
    settings.task = VerifyTask{.tolerance = 0.9 * m_tuning.tolerance};
    if (change == Int8)
        settings.quantization = conditions.quantization = Quantization::Int8;
    else if (change == Float16 || change == BFloat16)
        settings.precision = conditions.precision = change == Float16 ? DType::Float16 : DType::BFloat16;
    else
        settings.autocast = change == AutocastFloat16 ? MixedPrecision::Float16 : MixedPrecision::BFloat16;
    m_verifier.emplace(m_model, settings, conditions);
    goOnCuring(*chosen,
               {.kind = TuneKind::Values,
                .precision = settings.precision,
                .autocast = settings.autocast,
                .quantization = settings.quantization},
               true);
}

void Tuner::goOnCuring(std::size_t row, const TuneTrial& candidate, bool isFirst) {
    TunedTrial& broken = m_tuning.trials[row];
    const Verifier& verifier = m_verifier.value();
    if (const auto& wanted = verifier.wanted()) {
        const double spare = secondsLeft() - 2 * trialSeconds();
        if (spare <= 0) {
            broken.note = noTimeToCure;
            m_wasCutShort = true;
            return;
        }
        TuneTrial trial = candidate;
        trial.values = wanted->trial;
        trial.goesOn = !isFirst;
        trial.mostSeconds = spare;
        return ask(trial, "Looking for the layers that " + recipeText(broken.recipe) + " harms",
                   [this, row, candidate](const TuneAnswer& answer) {
                       if (!answer.failure.empty()) {
                           m_tuning.trials[row].note =
                               answer.isLate ? noTimeToCure
                                             : "The layers that harm it could not be found. " + answer.failure;
                           m_wasCutShort |= answer.isLate;
                           return;
                       }
                       m_verifier.value().accept(answer.values);
                       goOnCuring(row, candidate, false);
                   });
    }
    const Cure cure = verifier.check().value_or(ValueCheck()).cure.value_or(Cure());
    Recipe recipe = broken.recipe;
    const bool converts = recipe.has(Float16) || recipe.has(BFloat16);
    if (cure.keep.empty() || cure.keep[0].empty() || (converts && cure.code.empty())) {
        broken.note = "No few layers in float32 bring it within the tolerance.";
        return;
    }
    recipe.keep = cure.keep;
    m_conversions[recipe.changes[0]] = cure.code;
    time(recipe);
}

/// Each further winner is added to the best so far, the fastest first.
void Tuner::combineWinners() {
    std::vector<TunedTrial> winners = m_tuning.trials;
    std::erase_if(winners, [](const TunedTrial& it) { return !it.isAccepted(); });
    std::ranges::stable_sort(winners, {}, &TunedTrial::speedup);
    for (const TunedTrial& winner : winners) {
        m_agenda.emplace_front([this, added = winner.recipe] {
            if (const auto both = combined(bestRecipe(), added))
                time(*both);
        });
    }
}

/// The best of several noisy trials is likely to have been lucky, so its figures come from a second one.
void Tuner::confirmBest() {
    constexpr std::size_t mostConfirmed = 3;
    if (const auto best = bestPlace(); best && m_confirmed.size() < mostConfirmed && m_confirmed.insert(*best).second) {
        m_agenda.emplace_front(std::bind_front(&Tuner::confirmBest, this));
        time(m_tuning.trials[*best].recipe, best);
    }
}

void Tuner::timeLayers() {
    m_tuning.detailed = bestRecipe();
    if (m_tuning.detailed.changes.empty() || m_model->kind == FileKind::TorchScript || secondsLeft() < trialSeconds())
        return;
    ask({TuneKind::Layers, codeOf(m_tuning.detailed), 1.5, std::max(20.0, 2 * trialSeconds())}, "Timing its layers",
        [this](const TuneAnswer& answer) { m_tuning.layers = gainsIn(answer); });
}

void Tuner::timeBatches() {
    const auto sizes = batchSizesFor(*m_model, batchSizeOf(m_conditions.inputs));
    if (sizes.size() < 2 || secondsLeft() < 2 * trialSeconds())
        return;
    ask({.kind = TuneKind::Sizes,
         .code = codeOf(m_tuning.detailed),
         .mostSeconds = std::max(2 * trialSeconds(), secondsLeft() / 12) + 1,
         .batches = sizes},
        "Timing other batch sizes", [this](const TuneAnswer& answer) {
            for (const BatchTimings& each : answer.batches) {
                if (const auto latency = summarise(each.latencyMilliseconds);
                    latency && latency->milliseconds > 0 && answer.batches.size() > 1)
                    m_tuning.batches.push_back({each.batch, *latency});
            }
        });
}

/// The compiler cannot see into PyTorch's int8 layers.
void Tuner::addToBest(Speeding change) {
    const Recipe base = bestRecipe([change](const Recipe& it) { return change != Compile || !it.has(Int8); });
    if (const auto both = combined(base, {{change}}))
        time(*both);
}

} // namespace layerscope
