// Reads a request for the worker, and writes the two lines that ask the Python engine for the same work.
// For a check of values or a tuning it goes on: it reads the engine's messages, writes each trial, and ends with its
// verdict.
#include "core/analysis/run_assembler.h"
#include "core/base/json_form.h"
#include "core/formats/read_model.h"
#include "core/jobs/python/engine_plan.h"
#include "core/jobs/python/request_json.h"
#include "core/protocol/messages.h"

#include <cmath>
#include <iostream>

using namespace layerscope;

namespace {

void judge(const Model& model, const RunSettings& settings) {
    RunAssembler assembler(std::make_shared<const Model>(model), settings);
    std::cout << std::flush;
    for (std::string line; std::getline(std::cin, line);) {
        Message message = findGreeting(line) ? Progress() : decodeMessage(line).value_or(Progress());
        if (const auto* failure = std::get_if<Failure>(&message))
            throw Error(failure->notice.text);
        if (const Verifier* verifier = assembler.verifier(); verifier && std::holds_alternative<Ready>(message))
            std::cout << encode(verifier->wanted() ? std::optional(verifier->wanted()->trial) : std::nullopt)
                      << std::flush;
        if (const Tuner* tuner = assembler.tuner(); tuner && std::holds_alternative<Ready>(message)) {
            const auto wanted = tuner->wanted();
            std::cout << encode(wanted ? std::optional(wanted->trial) : std::nullopt) << std::flush;
        }
        assembler.accept(std::move(message));
    }
    if (const auto tuning = assembler.run().value_or(Run()).tuning) {
        nlohmann::json trials = nlohmann::json::array();
        for (const TunedTrial& trial : tuning->trials)
            trials.push_back({{"changes", recipeText(trial.recipe)},
                              {"speedup", trial.speedup.value_or(0)},
                              {"holds", trial.valuesHold},
                              {"skipped", trial.wasSkipped},
                              {"note", trial.note}});
        std::cerr << jsonText({{"trials", trials}}) << '\n';
        return;
    }
    const ValueCheck check = assembler.run().value_or(Run()).values.value_or(ValueCheck{.error = HUGE_VAL});
    std::cerr << jsonText({{"same", check.isSame()},
                           {"error", toJson(check.error)},
                           {"culprit", check.culprits.empty() ? "" : check.culprits[0].path},
                           {"keep", check.cure.value_or(Cure()).keep}})
              << '\n';
}

} // namespace

int main() {
    try {
        std::string line;
        std::getline(std::cin, line);
        const Request asked = decodeRequest(line);
        const RunSettings settings = asked.settings.value_or(RunSettings());
        const Model model = readModel(asked.file);
        nlohmann::json request = requestJson(settings);
        request.update(graphFields(model, false));
        setGraphFile(request, asked.file);
        std::cout << jsonText(request) << '\n'
                  << enginePlan(model, settings, false, false, [](const std::string& path) { return path; });
        if (settings.judgesValues())
            judge(model, settings);
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
