// A forecast of serving a language model.
#include "core/base/text.h"
#include "core/report/formats/json_format.h"
#include "core/report/kinds/forecast_kind.h"
#include "core/report/kinds/kind.h"
#include "core/report/sections/serving.h"

#include <fmt/format.h>

namespace layerscope {
namespace {

class ServingKind : public ForecastKind {
public:
    using ForecastKind::ForecastKind;

    Headlines headlines() const override {
        Headlines all{wholeModel("params", "params")};
        for (const ServingFigure& each : servingFigures(run)) {
            if (isOneOf(each.key, "weight_bytes kv_bytes_per_token kv_tokens sequences") && !each.text.empty())
                all.push_back({lowercase(each.title.substr(0, 1)) + each.title.substr(1), each.value,
                               contains(each.key, "bytes") ? Unit::Bytes : Unit::Count, "A forecast"});
        }
        return withActiveParams(std::move(all));
    }

    Words keyFigures() const override { return {run.card() ? pluralText(m_serving.sequences, "sequence") : ""}; }

    /// Its weights, unlike those of the layers, are one GPU's.
    void addDetails(Json& report, const ReportOptions& options) const override {
        ForecastKind::addDetails(report, options);
        for (const ServingFigure& figure : servingFigures(run))
            report[std::string(figure.key)] = cellJson(figure.value);
        const ServeSettings settings = run.settings.serving().value();
        report.update(
            {{"gpus", settings.gpus},
             {"memory_fraction", settings.memoryFraction},
             {"kv_dtype", dtypeName(settings.cacheType.value_or(run.execution.value().conditions.precision))}});
        report["by_context"] = Json::array();
        for (const auto& [tokens, sequences] : m_serving.byContext)
            report["by_context"].push_back({{"tokens", tokens}, {"sequences", sequences}});
    }

private:
    Content tables() const override { return {{{.table = servingFiguresTable(run)}}, contextsTable(run)}; }

    const Serving& m_serving = forecast.serving.value();
};

} // namespace

std::unique_ptr<Kind> servingKind(const Run& run) {
    return std::make_unique<ServingKind>(run);
}

} // namespace layerscope
