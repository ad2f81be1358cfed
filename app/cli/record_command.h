// The command `record`: runs the user's command with the collector in it, and reports on its training.
#pragma once

#include "app/cli/options.h"
#include "app/cli/outputs.h"
#include "core/workspace/library/script_recording.h"

namespace layerscope::cli {

/// Ends this process as the command ended. It throws Error only before the command has started.
[[noreturn]] void record(const Options& options, Outputs& outputs);

struct Reported {
    /// All that was asked for has been written.
    bool isWhole = true;
    /// All of the recording is in the saved run, or its command has failed and left nothing in it.
    bool isSpent = false;
};

/// Writes --save and the summary of what has been recorded by now.
Reported reportOnRecording(ScriptRecording& recording, const Options& options, Outputs& outputs);

/// With as many rows as the options ask for, and of the command that started at `date`.
ScriptRecording recordingFor(const std::string& path, const Options& options, const std::string& date = {});

} // namespace layerscope::cli
