// A search for what makes a model faster.
#include "core/base/units.h"
#include "core/report/kinds/kind.h"
#include "core/report/sections/tuning.h"

#include <nlohmann/json.hpp>

namespace layerscope {
namespace {

class TuningKind : public Kind {
public:
    using Kind::Kind;

    Headlines headlines() const override { return tuningHeadlines(m_tuning); }
    std::string shortName() const override { return "Faster on " + Kind::shortName(); }
    Words keyFigures() const override {
        const TunedTrial* best = m_tuning.bestTrial();
        return {best ? ratioText(best->speedup.value_or(1)) + " faster" : "no gain"};
    }
    bool lacks(const Column& figure) const override { return !figure.has(Column::fromIndex); }

    Content overview(const ReportOptions& /*options*/, Detail /*detail*/) const override {
        Content content{{{.heading = "Trials", .table = trialsTable(m_tuning)}}, trialsTable(m_tuning)};
        for (const Section& section : {layerGainsSection(m_tuning), tunedBatchesSection(m_tuning)}) {
            if (section.table.rows > 0)
                content.sections.push_back(section);
        }
        if (m_tuning.best)
            content.sections.push_back(
                {.heading = "Code", .paragraphs = {"These lines apply it:"}, .code = m_tuning.code});
        return content;
    }

    void addDetails(Json& report, const ReportOptions& /*options*/) const override { addTuning(report, m_tuning); }

private:
    const Tuning& m_tuning = run.tuning.value();
};

} // namespace

std::unique_ptr<Kind> tuningKind(const Run& run) {
    return std::make_unique<TuningKind>(run);
}

} // namespace layerscope
