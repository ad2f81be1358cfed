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

    std::string shortName() const override { return run.origin == Origin::Dry ? "Dry run" : Kind::shortName(); }
};

} // namespace

std::unique_ptr<Kind> profileKind(const Run& run) {
    return std::make_unique<ProfileKind>(run);
}

} // namespace layerscope
