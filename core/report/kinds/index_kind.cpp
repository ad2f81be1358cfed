// A model of which only the file's index has been read.
#include "core/report/formats/json_format.h"
#include "core/report/kinds/kind.h"
#include "core/report/sections/conditions.h"
#include "core/report/sections/contents.h"

#include <algorithm>
#include <iterator>

namespace layerscope {
namespace {

class IndexKind : public Kind {
public:
    using Kind::Kind;

    Words conditions() const override {
        return {modelText(), quantizationText(run), "read from the file's index, not run"};
    }
    std::string shortName() const override { return run.runnable() ? "Not run" : "No model"; }
    Words keyFigures() const override { return {std::string(title())}; }
    bool lacks(const Column& candidate) const override { return !candidate.has(Column::fromIndex); }

    Content layers(Grouping grouping, const ReportOptions& options, Detail detail) const override {
        Content content = Kind::layers(grouping, options, detail);
        if (run.model->contents)
            std::ranges::move(contentsSections(*run.model, options.wording), std::back_inserter(content.sections));
        return content;
    }

    void addDetails(Json& report, const ReportOptions& /*options*/) const override {
        if (run.model->hasGraph())
            addInputs(report, run.model->signature.inputs, run.model->signature.source);
        if (run.model->contents)
            addContents(report, *run.model);
    }
};

} // namespace

std::unique_ptr<Kind> indexKind(const Run& run) {
    return std::make_unique<IndexKind>(run);
}

} // namespace layerscope
