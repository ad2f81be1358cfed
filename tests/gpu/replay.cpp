// Puts the worker's recorded messages through analysis, and sets the figures against what plain PyTorch said.
// Usage: gzip -dc RECORDINGS | gpu_replay [--ignore-times]. It needs neither Qt, nor LibTorch, nor the models.
#include "core/analysis/run_assembler.h"
#include "core/base/json_form.h"

#include <fmt/format.h>

#include <iostream>

using namespace layerscope;

namespace {

struct Case {
    nlohmann::json about;
    std::vector<std::string> lines;
};

std::vector<Case> readCases() {
    std::vector<Case> cases;
    for (std::string line; std::getline(std::cin, line);) {
        if (line.starts_with(R"({"case")"))
            cases.push_back({parseJson(line).at("case")});
        else if (!cases.empty() && !findGreeting(line))
            cases.back().lines.push_back(line);
    }
    return cases;
}

/// The model files are not kept, so the layers are those that were called.
Run replay(const Case& recorded) {
    const Request request = decodeRequest(jsonText(recorded.about.at("request")));
    const auto model = std::make_shared<Model>(Model{.file = request.file});
    RunAssembler assembler(model, request.settings.value_or(RunSettings()));
    std::vector<Epoch> epochs;
    bool done = false;
    for (const std::string& line : recorded.lines) {
        Message message = decodeMessage(line).value_or(Progress());
        if (const auto* failure = std::get_if<Failure>(&message))
            throw Error("the worker failed: " + failure->notice.text);
        if (const auto* epoch = std::get_if<Epoch>(&message))
            epochs.push_back(*epoch);
        if (const auto* operatorLog = std::get_if<OperatorLog>(&message)) {
            for (const LayerCall& call : operatorLog->calls)
                model->tree.add(call.path);
        }
        done = std::holds_alternative<Done>(message);
        assembler.accept(std::move(message));
    }
    auto run = assembler.run();
    if (!done || !run)
        throw Error("the worker did not finish");
    return epochs.empty() ? *run : withEpochs(*run, epochs);
}

class Judge {
public:
    explicit Judge(bool judgesTimes) : m_judgesTimes(judgesTimes) {}

    void judge(const Case& recorded) {
        m_name = recorded.about.at("name");
        try {
            const Run run = replay(recorded);
            for (const auto& expected : recorded.about.at("expected").items())
                judgeFigure(run, expected.key(), expected.value());
        } catch (const std::exception& error) {
            report(false, error.what());
        }
    }

    int failures() const { return m_failures; }

private:
    void judgeFigure(const Run& run, const std::string& key, const nlohmann::json& expected) {
        const Row& whole = run.layers.at(topRow);
        if (key == "macs") {
            compare(key, static_cast<double>(whole.costs.value_or(Costs()).macs), expected, 0);
            if (whole.costs && !whole.costs->uncounted.empty())
                report(false, "no cost rule for " + *whole.costs->uncounted.begin());
        } else if (key == "layer_macs") {
            judgeLayers(run, expected);
        } else if (key == "latency_ms") {
            const double tolerance = m_judgesTimes ? 0.1 : std::numeric_limits<double>::infinity();
            compare(key, run.latency().value_or(Duration()).milliseconds, expected, tolerance);
            compare("sum of layer times", whole.time.value_or(Duration()).milliseconds, expected, tolerance);
        } else if (key == "training_peak_bytes") {
            compare(key, static_cast<double>(run.peakBytes().value_or(0)), expected, 0.02);
        } else if (key == "forecast_peak_bytes") { // the error within which the verdict says "only just"
            compare(key, static_cast<double>(run.peakBytes().value_or(0)), expected, 0.07);
        } else {
            report(false, "nothing checks " + key);
        }
    }

    /// A module with two names is counted under each, and PyTorch lists only the first. So a layer may have less than
    /// expected if the rest is under names that PyTorch does not list.
    void judgeLayers(const Run& run, const nlohmann::json& expected) {
        std::int64_t unlisted = 0;
        for (const Row& row : run.flatLayers)
            unlisted += row.path.empty() || expected.contains(row.path) ? 0 : row.costs.value_or(Costs()).macs;
        std::string wrong;
        for (const auto& layer : expected.items()) {
            const RowIndex row = run.layerAt(layer.key());
            const std::int64_t ours = row ? run.layers[row].costs.value_or(Costs()).macs : 0;
            if (layer.value() != ours && layer.value() != ours + unlisted)
                wrong += " " + layer.key();
        }
        report(wrong.empty(),
               fmt::format("MACs of {} layers{}{}", expected.size(), wrong.empty() ? "" : ", wrong in", wrong));
    }

    void compare(const std::string& what, double ours, double theirs, double tolerance) {
        report(ours > 0 && std::abs(ours - theirs) <= tolerance * theirs,
               fmt::format("{} {:.10g} against {:.10g} ({:.3f})", what, ours, theirs, ours / theirs));
    }

    void report(bool passed, const std::string& text) {
        m_failures += passed ? 0 : 1;
        std::cout << (passed ? "pass  " : "FAIL  ") << m_name << ": " << text << '\n';
    }

    bool m_judgesTimes;
    std::string m_name;
    int m_failures = 0;
};

} // namespace

int main(int argc, char** argv) {
    try {
        Judge judge(argc < 2 || std::string_view(argv[1]) != "--ignore-times");
        const std::vector<Case> cases = readCases();
        for (const Case& recorded : cases)
            judge.judge(recorded);
        std::cout << cases.size() << " cases, " << judge.failures() << " failures\n";
        return cases.empty() || judge.failures() > 0 ? 1 : 0;
    } catch (const std::exception& error) {
        std::cerr << "These are no recordings: " << error.what() << '\n';
        return 1;
    }
}
