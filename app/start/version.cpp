#include "app/start/version.h"

namespace layerscope {

const char* version() {
    return LAYERSCOPE_VERSION;
}

} // namespace layerscope
