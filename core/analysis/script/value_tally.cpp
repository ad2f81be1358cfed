#include "core/analysis/script/value_tally.h"

#include "core/analysis/costs/statistics.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace layerscope {
namespace {

std::vector<std::string> pathsAt(const std::vector<std::size_t>& places, const std::vector<std::string>& layers) {
    std::vector<std::string> paths;
    for (const std::size_t place : places) {
        if (place < layers.size())
            paths.push_back(layers[place]);
    }
    return paths;
}

NotFinite bornIn(std::int64_t step, ScriptPhase phase, const std::optional<Birth>& birth) {
    // What an operator was only given has been made where none was seen, as in a compiled region.
    const bool isKnown = birth && (!birth->wasGiven || phase == ScriptPhase::Backward);
    return {step, phase, isKnown ? *birth : Birth()};
}

std::string layerWords(const std::string& path) {
    return path.empty() ? "the top module" : parseInteger(path) ? "layer " + path : path;
}

std::string layersWords(std::vector<std::string> paths) {
    std::ranges::transform(paths, paths.begin(), layerWords);
    return shortList(paths, 3);
}

Notice notFiniteNotice(const NotFinite& first, bool watches) {
    const Birth& birth = first.birth;
    // In the order of ScriptPhase.
    const std::array titles{"The batch of step {} has NaN or infinity in it.",
                            birth.isNaN ? "The loss became NaN at step {}." : "The loss became infinite at step {}.",
                            "The gradients became NaN or infinite at step {}, while the loss was still finite.",
                            "The optimizer made the weights NaN or infinite at step {}, from finite gradients."};
    constexpr std::array advice{
        "Check the data and its normalisation.",
        "Look for a logarithm, a root or a division that meets 0, and check the learning rate.",
        "A root, a norm or a logarithm at 0 does this, even behind torch.where. Add a small number before it.",
        "On float16 weights Adam's epsilon is 0, so keep the weights in float32 and use autocast. Else lower the "
        "learning rate."};
    const auto phase = static_cast<std::size_t>(first.phase);
    std::string text = first.collapsedTo
                           ? fmt::format("GradScaler has skipped step after step since step {}. Its scale has "
                                         "collapsed to {:.3g}, so the gradients are not finite at any scale.",
                                         first.step, *first.collapsedTo)
                           : fmt::format(fmt::runtime(titles.at(phase)), first.step);
    const std::string layer = birth.layer ? layerWords(*birth.layer) : "";
    if (!birth.operatorName.empty())
        text += fmt::format(" It starts in {}{}{}{}.", first.phase == ScriptPhase::Backward ? "the gradient of " : "",
                            birth.operatorName, layer.empty() ? "" : ", in " + layer,
                            birth.line.file.empty() ? "" : ", at " + lineText(birth.line));
    else if (!layer.empty())
        text += " The first such weights are in " + layer + ".";
    const bool canSayMore = !watches && first.phase != ScriptPhase::Input;
    return {NoticeCode::LossNotFinite, text + " " + advice.at(phase), canSayMore ? Remedy::WatchValues : Remedy::None};
}

/// The norm of all its known gradients together.
double totalOf(const NormRow& row) {
    double squares = 0;
    for (const auto& norm : row.gradients)
        squares += norm ? *norm * *norm : 0;
    return std::sqrt(squares);
}

std::optional<Notice> explosionIn(const Norms& norms) {
    constexpr double explosive = 1000;
    const auto isKnown = [](const NormRow& row) { return std::isfinite(totalOf(row)) && totalOf(row) > 0; };
    const auto first = std::ranges::find_if(norms.rows, isKnown);
    const auto last = std::find_if(norms.rows.rbegin(), norms.rows.rend(), isKnown);
    if (first == norms.rows.end())
        return std::nullopt;
    const double start = totalOf(*first);
    const auto largest = std::ranges::max_element(last->gradients) - last->gradients.begin();
    const std::string where = layerWords(norms.layers.at(largest));
    const char* advice = "Lower the learning rate, or clip them with torch.nn.utils.clip_grad_norm_.";
    // A spike that the training has recovered from is no explosion.
    if (totalOf(*last) > explosive * std::max(start, 0.1))
        return Notice{NoticeCode::Exploding,
                      fmt::format("The gradients explode. Their norm grows from {} at step {} to {} at step {}, and is "
                                  "largest in {}. {}",
                                  errorText(start), first->step, errorText(totalOf(*last)), last->step, where, advice)};
    const double atEnd = first->gradients.back().value_or(0);
    if (const double atStart = first->gradients.front().value_or(0);
        atEnd > 0 && atStart > 10 * explosive * std::max(atEnd, 0.1) && totalOf(*last) > explosive)
        return Notice{
            NoticeCode::Exploding,
            fmt::format("The gradients explode on their way back. Their norm is {} in {}, and {} in {}. Check how "
                        "the weights are initialised, or add normalisation.",
                        errorText(atEnd), layerWords(norms.layers.back()), errorText(atStart),
                        layerWords(norms.layers.front()))};
    return std::nullopt;
}

/// Only the first layers count. A branch that starts with a tiny scale has tiny gradients too, and is healthy.
std::optional<Notice> vanishingIn(const Norms& norms) {
    constexpr double vanished = 1e-5;
    constexpr std::size_t fewestRows = 3;
    std::vector<std::string> paths;
    double firstShare = 0;
    for (std::size_t layer = 0; layer < norms.layers.size(); ++layer) {
        std::vector<double> shares;
        for (const NormRow& row : norms.rows) {
            const double most = std::ranges::max(row.gradients).value_or(0);
            if (const auto norm = row.gradients[layer]; norm && std::isfinite(totalOf(row)) && most > 0)
                shares.push_back(*norm / most);
        }
        if (shares.empty())
            continue;
        if (shares.size() < fewestRows || median(shares) > vanished || shares.back() > vanished)
            break;
        firstShare = paths.empty() ? median(shares) : firstShare;
        paths.push_back(norms.layers[layer]);
    }
    if (paths.empty())
        return std::nullopt;
    return Notice{
        NoticeCode::Vanishing,
        fmt::format("The gradients vanish before they reach {}. In {} their norm is {} of the largest layer's, so "
                    "it hardly learns. Use ReLU or GELU in place of a sigmoid, normalisation, or residual "
                    "connections, and check that its units are not all dead.",
                    layersWords(paths), layerWords(paths[0]), errorText(firstShare))};
}

} // namespace

void ValueTally::add(collected::Values line, std::int64_t step) {
    constexpr std::size_t mostFaults = 4096;
    constexpr std::size_t mostRows = 2048;
    if (!line.layers.empty() && m_norms.layers.empty())
        m_norms.layers = line.layers;
    if (line.withoutGradient)
        m_norms.withoutGradient = pathsAt(*line.withoutGradient, m_norms.layers);
    if (line.notOptimized)
        m_norms.notOptimized = pathsAt(*line.notOptimized, m_norms.layers);
    const std::size_t count = m_norms.layers.size();
    if (count > 0 && line.gradients.size() == count && line.weights.size() == count && m_norms.rows.size() < mostRows) {
        if (m_norms.rows.empty() || m_norms.rows.back().step < step)
            m_norms.rows.push_back({step, line.gradients, line.weights});
        NormRow& row = m_norms.rows.back(); // each optimizer of a step has its own layers
        for (std::size_t layer = 0; layer < count; ++layer) {
            row.gradients[layer] = line.gradients[layer] ? line.gradients[layer] : row.gradients[layer];
            row.weights[layer] = line.weights[layer] ? line.weights[layer] : row.weights[layer];
        }
    }
    line.gradients = line.weights = {};
    line.layers = {};
    if ((line.badInput || line.badLoss || line.badGradients || line.badWeights || line.skipped) &&
        m_faults.size() < mostFaults)
        m_faults.emplace(step, std::move(line));
}

/// A scale of 1 scales nothing, so the gradients are then not finite by themselves.
std::optional<NotFinite> ValueTally::collapseOfScale() const {
    constexpr int fewestSkips = 4;
    NotFinite start;
    int skips = 0;
    double scale = 0;
    for (const auto& [step, line] : m_faults) {
        if (!line.skipped || !line.scale)
            continue;
        if (std::exchange(scale, *line.scale) <= *line.scale) { // it has recovered since the last one
            start = bornIn(step, ScriptPhase::Backward, line.backwardBirth);
            skips = 0;
        }
        if (++skips >= fewestSkips && scale < 1) {
            start.birth = bornIn(step, ScriptPhase::Backward, line.backwardBirth).birth;
            start.collapsedTo = scale;
            return start;
        }
    }
    return std::nullopt;
}

std::optional<NotFinite> ValueTally::firstNotFinite(const std::vector<BadLoss>& losses) const {
    std::vector<NotFinite> found;
    const auto lineOf = [this](std::int64_t step) {
        return m_faults.contains(step) ? m_faults.lower_bound(step)->second : collected::Values();
    };
    const bool isScaled = std::ranges::any_of(m_faults, [](const auto& it) { return it.second.skipped; });
    for (const auto& [step, isNaN] : losses) {
        const collected::Values line = lineOf(step);
        if (isScaled && !isNaN) // it may have overflowed only as it was scaled
            continue;
        const bool isInData = line.forwardBirth && line.forwardBirth->wasGiven && line.forwardBirth->isData;
        found.push_back(bornIn(step, isInData ? ScriptPhase::Input : ScriptPhase::Forward, line.forwardBirth));
        found.back().birth.isNaN = isNaN;
    }
    for (const auto& [step, line] : m_faults) {
        if (line.badGradients)
            found.push_back(bornIn(step, ScriptPhase::Backward, line.backwardBirth));
        if (line.badWeights) {
            const bool wasSoFromStart = line.beforeUpdate && step == 1;
            found.push_back(bornIn(line.beforeUpdate && !wasSoFromStart ? step - 1 : step,
                                   wasSoFromStart ? ScriptPhase::Forward : ScriptPhase::Optimizer,
                                   line.optimizerBirth));
            found.back().birth.layer = line.layer;
        }
    }
    if (const auto collapse = collapseOfScale())
        found.push_back(*collapse);
    if (found.empty())
        return std::nullopt;
    const NotFinite first =
        std::ranges::min(found, {}, [](const NotFinite& it) { return std::pair(it.step, it.phase); });
    // A batch may have NaN on purpose, as for a missing label. It counts only in a step that goes wrong.
    const collected::Values line = lineOf(first.step);
    const bool wasMadeLater =
        !first.birth.operatorName.empty() && !first.birth.wasGiven && first.birth.phase != "input";
    return line.badInput && first.phase != ScriptPhase::Optimizer && !(wasMadeLater && !line.inputBirth)
               ? bornIn(first.step, ScriptPhase::Input, line.inputBirth)
               : first;
}

Notices valueFindings(const Script& script) {
    const Norms& norms = script.norms;
    Notices findings;
    if (script.firstNotFinite)
        findings.push_back(notFiniteNotice(*script.firstNotFinite, script.watchesValues));
    for (const auto& notice : {explosionIn(norms), vanishingIn(norms)}) {
        if (notice)
            findings.push_back(*notice);
    }
    if (!norms.withoutGradient.empty() && norms.withoutGradient.size() < norms.layers.size())
        findings.push_back({NoticeCode::NoGradient,
                            fmt::format("No gradient ever reaches {}. The loss does not depend on those weights, or a "
                                        ".detach() or torch.no_grad() cuts them off. If that is meant, freeze them.",
                                        layersWords(norms.withoutGradient))});
    if (!norms.notOptimized.empty() && norms.rows.size() > 2)
        findings.push_back(
            {NoticeCode::NotOptimized,
             fmt::format("No optimizer has the weights of {}. They get gradients, but never change. Give them "
                         "to the optimizer, or freeze them with requires_grad_(False) to save that work.",
                         layersWords(norms.notOptimized))});
    return findings;
}

} // namespace layerscope
