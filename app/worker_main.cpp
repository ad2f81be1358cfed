#include "core/engine/tasks/worker.h"

#include <cstdio>
#include <cstdlib>

int main() {
    const int status = layerscope::serveRequest();
    std::fflush(nullptr);
    // Tearing down LibTorch's registries would take a tenth of a second, for nothing.
    std::_Exit(status);
}
