// Mixed precision for a block of code, as torch.autocast gives it.
#pragma once

#include "core/model/settings/training.h"

#include <c10/core/DeviceType.h>
#include <c10/core/ScalarType.h>

#include <optional>

namespace layerscope {

/// Unset for Off.
std::optional<c10::ScalarType> autocastType(MixedPrecision mixed);

/// Unset if autocast is off.
std::optional<c10::ScalarType> currentAutocast(c10::DeviceType device);

class AutocastScope {
public:
    /// Without `dtype`, the device's current one.
    AutocastScope(c10::DeviceType device, bool enabled, std::optional<c10::ScalarType> dtype);
    ~AutocastScope();
    AutocastScope(const AutocastScope&) = delete;
    AutocastScope& operator=(const AutocastScope&) = delete;

private:
    void set(bool enabled, c10::ScalarType dtype) const;

    c10::DeviceType m_device;
    bool m_wasEnabled;
    c10::ScalarType m_previousDType;
};

} // namespace layerscope
