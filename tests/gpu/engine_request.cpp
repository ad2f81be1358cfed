// Reads a request for the worker, and writes the two lines that ask the Python engine for the same work.
#include "core/base/json_form.h"
#include "core/formats/read_model.h"
#include "core/jobs/python/engine_plan.h"
#include "core/jobs/python/request_json.h"
#include "core/protocol/messages.h"

#include <iostream>

using namespace layerscope;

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
        return 0;
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
