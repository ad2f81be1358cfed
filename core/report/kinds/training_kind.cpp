// Epochs of training that Layerscope has run.
#include "core/base/text.h"
#include "core/model/layers/input_binding.h"
#include "core/report/kinds/kind.h"
#include "core/report/sections/conditions.h"
#include "core/report/sections/history.h"

namespace layerscope {
namespace {

class TrainingKind : public Kind {
public:
    using Kind::Kind;

    Headlines headlines() const override {
        if (!run.training() || !run.history)
            return Kind::headlines();
        return {
            {"trainable params", run.training()->trainableParams, Unit::Count,
             "Elements of the parameters that get a gradient"},
            {"peak " + memoryName(), cellOf(run.history->highestBytes()), Unit::Bytes, "The highest peak of any epoch"},
            wholeModel("saved for backward", "saved_bytes"),
            wholeModel("backward FLOPs", "backward_flops"),
            latencyHeadline(),
            growthHeadline(*run.history)};
    }

    ColumnSet usualColumns() const override { return ColumnSet::Training; }
    Content overview(const ReportOptions& options, Detail detail) const override { return memory(options, detail); }
};

} // namespace

std::unique_ptr<Kind> trainingKind(const Run& run) {
    return std::make_unique<TrainingKind>(run);
}

} // namespace layerscope
