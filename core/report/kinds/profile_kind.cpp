// One pass of a model, timed or only counted.
#include "core/base/units.h"
#include "core/report/kinds/kind.h"
#include "core/report/sections/conditions.h"

namespace layerscope {
namespace {

class ProfileKind : public Kind {
public:
    using Kind::Kind;

    std::string origin() const override {
        return run.origin == Origin::Dry ? "dry run, on shapes alone" : Kind::origin();
    }

    std::vector<Words> listLines(const std::string& when) const override {
        const Conditions& used = run.execution.value().conditions;
        const auto latency = run.latency();
        return {{run.origin == Origin::Dry ? "dry run" : shortDeviceText(used), precisionText(run), runnerText(used),
                 run.sweep.empty() ? "" : "sweep"},
                {used.inputs.empty() ? "no input" : shapeText(used.inputs[0].shape),
                 latency ? timeText(latency->milliseconds) : "", when}};
    }
};

} // namespace

std::unique_ptr<Kind> profileKind(const Run& run) {
    return std::make_unique<ProfileKind>(run);
}

} // namespace layerscope
