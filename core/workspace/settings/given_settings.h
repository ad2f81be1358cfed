// Turns what the user has given into values, by the table and by the rules between settings.
#pragma once

#include "core/base/error.h"
#include "core/workspace/settings/activity.h"
#include "core/workspace/settings/setting_values.h"

namespace layerscope {

/// A setting is wrong, or would have no effect.
class UsageError : public Error {
public:
    using Error::Error;
};

/// `file` is what they are given for, if anything: a model on a host runs there. Throws UsageError.
SettingValues valuesFor(Activity activity, const GivenSettings& given, const std::string& file = {});

// In these, `names` has spaces between its words.
bool isAnyGiven(const GivenSettings& given, std::string_view names);
/// Throws UsageError if one of them is given.
void refuseAnyOf(const GivenSettings& given, std::string_view names, const std::string& because);

} // namespace layerscope
