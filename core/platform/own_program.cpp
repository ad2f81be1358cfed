#include "core/platform/own_program.h"

namespace layerscope {

std::filesystem::path ownProgramFolder() {
    std::error_code ignored;
    return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
}

} // namespace layerscope
