#include "app/cli/script_forecast_command.h"

#include "app/cli/reports.h"
#include "app/cli/wording.h"
#include "core/base/error.h"
#include "core/jobs/run_spec.h"
#include "core/platform/command.h"
#include "core/report/formats/text_format.h"
#include "core/workspace/file_settings.h"
#include "core/workspace/library/script_forecasts.h"
#include "core/workspace/library/script_recording.h"

#include <QTemporaryDir>

#include <iostream>

namespace layerscope::cli {
namespace {

std::shared_ptr<const Run> firstStepsOf(const Options& options, const ForecastTask& asked) {
    const QTemporaryDir folder;
    if (!folder.isValid())
        throw Error("Cannot make a temporary folder: " + folder.errorString().toStdString() + ".");
    const std::string path = folder.filePath("first-steps.lsrec").toStdString();
    beginRecording(path, options.usersCommand);
    qputenv(simulationVariable,
            simulationRequest(asked, options.given.contains("inference"), static_cast<int>(options.job.timeout.count()))
                .toUtf8());
    std::cerr << "Layerscope: " << simulationWarning << '\n';
    UsersCommand command(options.usersCommand);
    std::optional<CommandEnd> end;
    for (; !end; end = command.waitFor(std::chrono::milliseconds(100)))
        checkIsSimulated(path);
    endSimulation(path);
    std::cerr << '\n'; // it may have been ended in the middle of a progress bar
    endRecording(path, {end->status, end->signal});
    ScriptRecording recording(path);
    recording.update();
    return recording.run();
}

} // namespace

void forecastScript(const Options& options, Outputs& outputs) {
    const ForecastTask asked = askedOfScript(options);
    std::shared_ptr<const Run> run = forecastOfScript(*firstStepsOf(options, asked), asked, newRunLabel());
    run = options.name.empty() ? run : renamed(*run, options.name);
    for (const Notice& notice : run->notices) {
        if (!outputHasNotice(*run, notice, options))
            std::cerr << "Note: " << printable(withRemedy(notice)) << '\n';
    }
    outputs.write(runOutput(run, options));
    outputs.save(run);
}

} // namespace layerscope::cli
