// A Run as one versioned .lsrun file, which needs neither the model nor its device to open.
#pragma once

#include "core/model/run.h"

namespace layerscope {

/// Raise it only for a change that older versions would misread; a new key is none.
constexpr int savedRunVersion = 2;

std::string savedRunText(const Run& run);
/// Throws Error, which tells a wrong format, a damaged run and one that is too new apart.
Run parseSavedRun(std::string_view text);

/// By its first bytes; by its extension where those are damaged.
bool isSavedRun(const std::string& path);
/// The Error names the file.
Run readSavedRun(const std::string& path);

} // namespace layerscope
