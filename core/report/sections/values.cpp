#include "core/report/sections/values.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/model/recording/operator_log.h"
#include "core/report/formats/json_format.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

constexpr std::size_t mostCulpritsTold = 3;

std::string pathWords(const std::string& path) {
    return path.empty() ? "the top module" : parseInteger(path) ? "layer " + path : path;
}

std::string sentencesOf(std::vector<std::string> sentences) {
    std::erase(sentences, "");
    return join(sentences, " ");
}

Finding verdictFinding(const ValueCheck& check) {
    const std::string measure = !check.whyUnlike.empty() ? check.whyUnlike
                                : !std::isfinite(check.error)
                                    ? "The output has NaN or infinity in it."
                                    : fmt::format("The output is off by {} from {}, and the tolerance is {}.",
                                                  errorText(check.error), check.reference, errorText(check.tolerance));
    return {check.isSame() ? "same values" : "other values", check.isSame() ? Severity::Info : Severity::Problem,
            fmt::format("The values {} in {}.", check.isSame() ? "hold" : "differ", check.candidate),
            sentencesOf({measure, agreementText(check.agreement),
                         check.isRandom ? "Dropout was turned off, and both drew the same random numbers." : "",
                         check.isWidened && check.isFinished
                             ? "Matrix products were computed in float32 and rounded, as tensor cores do, "
                               "since this CPU is very slow in 16 bits."
                             : "",
                         check.candidate == check.reference
                             ? "Both sides ran alike, so this shows only that the model is finite and repeatable."
                             : ""}),
            Finding::Place::Values};
}

Finding culpritFinding(const Culprit& culprit, bool isFirst) {
    // In the order of Cause.
    constexpr std::array faults{"overflows",         "underflows",
                                "makes NaN",         "loses too much to rounding",
                                "has other weights", "computes something else"};
    const std::string harm = culprit.harm && std::isfinite(*culprit.harm)
                                 ? "By itself it moves the output by " + errorText(*culprit.harm) + "."
                                 : "";
    return {"culprit",
            Severity::Problem,
            fmt::format("{} is {}, which {}.", isFirst ? "The culprit" : "Another culprit", pathWords(culprit.path),
                        faults.at(static_cast<std::size_t>(culprit.cause))),
            sentencesOf({culprit.explanation, harm}),
            Finding::Place::Layer,
            culprit.path,
            culprit.line};
}

/// Of the parameters.
double keptPercent(const Run& run, const Cure& cure) {
    const std::set<std::string_view> keep(cure.keep.begin(), cure.keep.end());
    double kept = 0;
    for (const Row& row : run.layers)
        kept += keep.contains(row.path) ? static_cast<double>(row.sizes.value_or(Sizes()).params) : 0;
    return 100 * kept / std::max(1.0, static_cast<double>(run.layers.at(topRow).sizes.value_or(Sizes()).params));
}

Finding cureFinding(const Run& run, const Cure& cure) {
    if (cure.keep.size() == 1 && cure.keep[0].empty())
        return {"no cure", Severity::Advice,
                "No set of layers short of the whole model brings it within the tolerance.",
                "Where the culprit is the top module's own code, put .float() before that operator.",
                Finding::Place::Values};
    std::vector<std::string> names = cure.keep;
    std::ranges::transform(names, names.begin(), pathWords);
    return {"cure", Severity::Advice,
            fmt::format("Keep {} in float32, and the error falls to {}.", pluralText(std::ssize(names), "layer"),
                        errorText(cure.error)),
            fmt::format("{} {}, with {} of the parameters. {}{}", names.size() == 1 ? "That is" : "Those are",
                        shortList(names, mostCulpritsTold), percentText(keptPercent(run, cure)),
                        run.values->isWidened ? "A run with such products has confirmed this."
                        : cure.ranCode        ? "A real run of the Python that applies it has confirmed this."
                        : cure.code.empty()
                            ? "A real run has confirmed this. Hooks cannot apply it to this model, so "
                              "convert those layers in its code."
                            : "A real run of the graph has confirmed this. The Python that applies it is "
                              "for the module that the graph was made from.",
                        cure.code.find("\nNEAR_LIMIT = ") == std::string::npos
                            ? ""
                            : " The code also keeps those that come close to overflowing."),
            Finding::Place::Values};
}

Table culpritsTable(const ValueCheck& check) {
    ListTable table(check.culprits);
    table.add("path", "Culprit", Unit::Text, &Culprit::path, [](const Culprit& it) { return pathWords(it.path); });
    table.add("operator", "Operator", Unit::Text,
              [](const Culprit& it) { return textCell(shortOperatorName(it.operatorName)); });
    table.add("cause", "Cause", Unit::Text, [](const Culprit& it) { return textCell(nameOf(it.cause)); });
    table.add("harm", "Harm alone", Unit::Error, [](const Culprit& it) { return cellOf(it.harm); });
    table.add("", "Source", Unit::Text,
              [](const Culprit& it) { return textCell(it.line.file.empty() ? "" : lineText(it.line)); });
    table.add("file", [](const Culprit& it) { return textCell(it.line.file); });
    table.add("line",
              [](const Culprit& it) { return it.line.file.empty() ? Cell() : Cell(std::int64_t{it.line.number}); });
    return withEmptyColumnsHidden(std::move(table));
}

} // namespace

std::string agreementText(const std::optional<Agreement>& agreement) {
    if (!agreement)
        return {};
    const auto [same, all, ofTokens] = *agreement;
    const char* noun = ofTokens ? "token" : "class";
    if (all == 1)
        return fmt::format("The top {} is {}.", noun, same == 1 ? "the same" : "another");
    return fmt::format("The top {} is the same in {} {} cases.", noun, same == all ? "all" : groupedText(same) + " of",
                       groupedText(all));
}

std::optional<Finding> evidenceFinding(Evidence evidence, bool valuesHold) {
    if (evidence == Evidence::Given)
        return std::nullopt;
    const bool isSample = evidence == Evidence::SampleText;
    return Finding{.code = "weak evidence",
                   .severity = valuesHold && !isSample ? Severity::Advice : Severity::Info,
                   .title = isSample ? "The input was a short sample text."
                            : evidence == Evidence::Random
                                ? "The input was random, so this is weak evidence."
                                : "The input was the export's own example, which is weak evidence if that was random.",
                   .text = isSample ? "Some faults show only on long texts, so try one of yours too."
                                    : "Faults depend on real values, so try real tensors, an image or a text.",
                   .remedy = Remedy::EnterInput};
}

Findings valueFindingsOf(const Run& run) {
    const ValueCheck& check = run.values.value();
    Findings found{verdictFinding(check)};
    for (std::size_t place = 0; place < std::min(check.culprits.size(), mostCulpritsTold); ++place)
        found.push_back(culpritFinding(check.culprits[place], place == 0));
    if (check.culprits.size() > mostCulpritsTold)
        found.back().text += fmt::format(" {} more do harm.", check.culprits.size() - mostCulpritsTold);
    if (check.cure)
        found.push_back(cureFinding(run, *check.cure));
    if (const auto evidence = evidenceFinding(check.evidence, check.isSame()))
        found.push_back(*evidence);
    if (!check.isFinished)
        found.push_back(
            {"unfinished", Severity::Info, "The check has not come to its end, so these are its first results."});
    return found;
}

Headlines valueHeadlines(const Run& run) {
    const ValueCheck& check = run.values.value();
    Headlines all{
        {"values", std::string(check.isSame() ? "same" : "differ"), Unit::Text, "Against " + check.reference},
        {"output error", check.error, Unit::Error, "The L2 norm of the difference over that of the reference"},
        {"tolerance", check.tolerance, Unit::Error, "The most that counts as the same"}};
    if (const auto& agreement = check.agreement)
        all.push_back({agreement->ofTokens ? "same top token" : "same top class",
                       100 * static_cast<double>(agreement->same) / static_cast<double>(agreement->all), Unit::Percent,
                       agreementText(agreement)});
    if (check.cure && !check.cure->keep.empty() && !check.cure->keep[0].empty())
        all.push_back({"error with the cure", check.cure->error, Unit::Error, "With some layers kept in float32"});
    return all;
}

Sections valueSections(const Run& run) {
    constexpr std::size_t mostInTerminal = 12;
    const ValueCheck& check = run.values.value();
    Sections sections;
    if (!check.culprits.empty())
        sections.push_back({.heading = "Culprits", .table = culpritsTable(check), .rowsInTerminal = mostInTerminal});
    if (check.cure && !check.cure->code.empty())
        sections.push_back(
            {.heading = "Cure", .paragraphs = {"These lines apply the cure:"}, .code = check.cure->code});
    return sections;
}

void addValues(Json& report, const Run& run) {
    const ValueCheck& check = run.values.value();
    const Cure cure = check.cure.value_or(Cure());
    report.update({{"verdict", check.isSame() ? "same" : "differs"},
                   {"output_error", cellJson(check.error)},
                   {"tolerance", check.tolerance},
                   {"candidate", check.candidate},
                   {"reference", check.reference},
                   {"agreement", check.agreement ? Json(static_cast<double>(check.agreement->same) /
                                                        static_cast<double>(check.agreement->all))
                                                 : Json()},
                   {"evidence", nameOf(check.evidence)},
                   {"culprits", tableJson(culpritsTable(check))},
                   {"keep", cure.keep},
                   {"error_with_keep", check.cure ? Json(cure.error) : Json()},
                   {"code", orNull(cure.code)},
                   {"passes", check.passes}});
}

std::string shortValuesText(const ValueCheck& check) {
    if (check.isSame())
        return "Its values hold, with an error of " + errorText(check.error) + ".";
    const std::string size = std::isfinite(check.error) ? " by " + errorText(check.error) : "";
    return "But its values differ" + size +
           (check.culprits.empty() ? "." : ", because of " + pathWords(check.culprits[0].path) + ".");
}

} // namespace layerscope
