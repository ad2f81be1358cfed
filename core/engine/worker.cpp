#include "core/engine/worker.h"

#include "core/engine/channel.h"
#include "core/engine/devices.h"
#include "core/engine/operator_library.h"
#include "core/engine/profile.h"
#include "core/engine/task_failure.h"
#include "core/engine/train.h"

#include <iostream>

namespace layerscope {

int serveRequest() {
    openChannel();
    try {
        std::string line;
        std::getline(std::cin, line);
        const Request request = decodeRequest(line);
        loadLibraries(request.libraries);
        if (request.task == Task::ListDevices) {
            sendMessage(listDevices());
        } else {
            blockFileOperators();
            (request.settings.training ? train : profile)(request.file, request.settings, sendMessage);
        }
        sendMessage(Done{});
        return 0;
    } catch (const std::exception&) {
        sendMessage(currentFailure());
        return 1;
    }
}

} // namespace layerscope
