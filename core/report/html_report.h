// One run as a web page that needs no other file, and runs no script.
#pragma once

#include "core/model/run.h"

namespace layerscope {

struct ReportPicture {
    std::string title;
    /// A data: URL. If it is "", the title says why there is no picture.
    std::string source;
};

std::string htmlReport(const Run& run, const std::vector<ReportPicture>& pictures);

} // namespace layerscope
