// One answer about a run or a comparison, with the next thing to do.
#pragma once

#include "core/base/notice.h"
#include "core/model/recording/script.h"
#include "core/model/settings/run_settings.h"

namespace layerscope {

enum class Severity { Problem, Advice, Info };

constexpr auto namesOf(Severity /*severity*/) {
    return std::to_array<EnumName>({{"problem", "Problem"}, {"advice", "Advice"}, {"info", "Info"}});
}

struct Finding {
    /// Where to see more.
    enum class Place { None, Layer, Operators, Memory, Gpus, Timeline, Values, Norms };

    /// A run that would try out the advice.
    struct Trial {
        /// For its button: "Try Batch 16".
        std::string title;
        RunSettings settings;
    };

    /// For programs. Codes are a contract, which docs/json.md lists.
    std::string code;
    Severity severity = Severity::Info;
    /// The answer, in one sentence.
    std::string title;
    /// Why, and what to do. It may be "".
    std::string text;
    Place place = Place::None;
    /// The path of the layer that it is about; "" is the top module.
    std::optional<std::string> layer;
    /// Its file is "" if no line of the user's code is known.
    CodeLine line;
    /// What that line says; "" if it has not been read.
    std::string source;
    std::optional<Trial> trial;
    Remedy remedy = Remedy::None;

    std::string sentences() const { return text.empty() ? title : title + " " + text; }
};

using Findings = std::vector<Finding>;

} // namespace layerscope
