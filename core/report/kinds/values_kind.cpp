// A check of a candidate's values against those of its reference.
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/kinds/kind.h"
#include "core/report/kinds/layer_table.h"
#include "core/report/sections/values.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace layerscope {
namespace {

class ValuesKind : public Kind {
public:
    using Kind::Kind;

    Words conditions() const override {
        const ValueCheck& check = run.values.value();
        const Conditions& used = run.execution.value().conditions;
        return {modelText(), check.candidate + " against " + check.reference,
                (check.evidence == Evidence::Random ? "random input " : "input ") + shortInputsText(used.inputs)};
    }

    Headlines headlines() const override { return valueHeadlines(run); }
    std::string shortName() const override { return "Values on " + Kind::shortName(); }
    Words keyFigures() const override { return {"error " + errorText(run.values.value().error)}; }
    ColumnSet usualColumns() const override { return ColumnSet::Values; }

    /// Its operators are the reference's, so it has no bytes of the candidate's.
    bool lacks(const Column& figure) const override {
        return !figure.has(Column::fromIndex | Column::ofValues) &&
               !isOneOf(figure.key, "output_shapes calls macs flops");
    }

    /// A terminal gets the layers with the largest errors of their own, since the whole tree would bury the answer.
    Content overview(const ReportOptions& options, Detail detail) const override {
        constexpr std::size_t mostRows = 8;
        Content content = layers(Grouping::Tree, options, detail);
        if (detail == Detail::Summary && !options.depth) {
            const RowTree& rows = run.flatLayers;
            const auto ownError = [&](std::size_t row) { return rows[row].values.value_or(LayerValues()).ownError; };
            std::vector<std::size_t> worst;
            for (std::size_t row = 0; row < rows.size(); ++row) {
                if (ownError(row) > 0)
                    worst.push_back(row);
            }
            std::ranges::stable_sort(worst, std::greater(), ownError);
            worst.resize(std::min(worst.size(), mostRows));
            content.sections.clear();
            if (!worst.empty())
                content.sections = {{.paragraphs = {"The layers with the largest errors of their own:"},
                                     .table = withRows(layerSection(run, Grouping::Layer, {}, detail).table, worst)}};
        }
        const Sections own = valueSections(run);
        content.sections.insert(detail == Detail::Summary ? content.sections.end() : content.sections.begin(),
                                own.begin(), own.end());
        return content;
    }

    void addFigures(Json& report) const override {
        Kind::addFigures(report);
        report["peak_bytes"] = nullptr;
    }
};

} // namespace

std::unique_ptr<Kind> valuesKind(const Run& run) {
    return std::make_unique<ValuesKind>(run);
}

} // namespace layerscope
