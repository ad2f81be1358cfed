#include "core/engine/tasks/worker.h"

#include "core/engine/tasks/channel.h"
#include "core/engine/runtime/devices.h"
#include "core/engine/tasks/dry_run.h"
#include "core/engine/tasks/forecast.h"
#include "core/engine/runtime/operator_library.h"
#include "core/engine/tasks/profile.h"
#include "core/engine/runtime/task_failure.h"
#include "core/engine/tasks/train.h"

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
            const RunSettings& settings = request.settings;
            (settings.forecast   ? forecast
             : settings.training ? train
             : settings.dry      ? dryRun
                                 : profile)(request.file, settings, sendMessage);
        }
        sendMessage(Done{});
        return 0;
    } catch (const std::exception&) {
        sendMessage(currentFailure());
        return 1;
    }
}

} // namespace layerscope
