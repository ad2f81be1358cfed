// Puts a notice into the command line's words, in which a remedy is a flag or a command.
#pragma once

#include "core/base/notice.h"

namespace layerscope::cli {

std::string withRemedy(const Notice& notice);

} // namespace layerscope::cli
