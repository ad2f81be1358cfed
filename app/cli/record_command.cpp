#include "app/cli/record_command.h"

#include "app/cli/reports.h"
#include "app/cli/wording.h"
#include "core/base/error.h"
#include "core/jobs/python/script_launcher.h"
#include "core/platform/command.h"
#include "core/report/formats/text_format.h"
#include "core/report/kinds/kind.h"
#include "core/workspace/library/script_recording.h"
#include "core/workspace/library/store_bound.h"

#include <filesystem>
#include <iostream>

namespace layerscope::cli {
namespace {

/// How often --save is written while the command runs, in case we are killed with it.
constexpr std::chrono::seconds saveInterval(2);

void complain(const std::exception& error, std::string_view after = {}) {
    std::cerr << "Layerscope: " << printable(withRemedy(noticeOf(error))) << after << '\n';
}

std::shared_ptr<const Run> namedRun(ScriptRecording& recording, const Options& options) {
    return options.name.empty() ? recording.run() : renamed(*recording.run(), options.name);
}

/// Without that it is no reason to give up an earlier run: the command may have been mistyped.
bool hasResults(const Run& run) {
    return run.script && (run.script->outOfMemory || (run.script->shown() && run.script->shown()->whole.steps > 0));
}

bool holdsSomething(const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored) && !std::filesystem::is_empty(path, ignored);
}

void sayLeftAlone(const std::string& path) {
    std::cerr << "Layerscope: No step was recorded, so " << printable(path) << " is left as it was.\n";
}

/// Saving takes a core from the script, so it is done the more seldom the longer it takes.
CommandEnd waitAndSave(UsersCommand& command, ScriptRecording& recording, const Options& options, Outputs& outputs) {
    std::error_code ignored;
    const bool saves = !options.save.empty() && !std::filesystem::is_other(options.save, ignored);
    for (std::chrono::milliseconds wait = saveInterval;;) {
        if (const auto end = command.waitFor(wait))
            return *end;
        const auto start = std::chrono::steady_clock::now();
        try {
            if (const auto run = saves && recording.update() ? namedRun(recording, options) : nullptr;
                run && hasResults(*run))
                outputs.save(run);
        } catch (const Error&) { // the last try, at the end, says so
        }
        wait = saveInterval +
               std::chrono::duration_cast<std::chrono::milliseconds>(200 * (std::chrono::steady_clock::now() - start));
    }
}

} // namespace

ScriptRecording recordingFor(const std::string& path, const Options& options, const std::string& date) {
    return ScriptRecording(path, {{.date = date}, options.by == View::Step, !options.save.empty()});
}

Reported reportOnRecording(ScriptRecording& recording, const Options& options, Outputs& outputs) {
    bool isWhole = true;
    const auto attempt = [&](const std::function<void()>& action) {
        try {
            action();
        } catch (const std::exception& error) {
            complain(error);
            isWhole = false;
        }
    };
    std::shared_ptr<const Run> run;
    attempt([&] {
        recording.update();
        run = namedRun(recording, options);
    });
    if (!run || !run->script)
        return {false};
    const bool isEmpty = !hasResults(*run);
    const bool isFutile = isEmpty && run->script->exitStatus != 0;
    const bool saves = !isEmpty || !holdsSomething(options.save);
    if (saves) // a save that fails must not cost the summary as well
        attempt([&] { outputs.save(run); });
    else
        sayLeftAlone(options.save);
    attempt([&] {
        if (!isFutile || !holdsSomething(options.output))
            return outputs.write(runOutput(run, options));
        std::cerr << runOutput(run, Options{.command = Command::Record});
        sayLeftAlone(options.output);
    });
    // A command that ends well with nothing trained may have left the training to a job in a queue.
    const bool isSaved = !isEmpty && holdsSomething(options.save) && !run->scriptLines.empty();
    return {isWhole, isWhole && (isSaved || (isFutile && run->script->runs == 1)) && recording.hasEnded()};
}

void record(const Options& options, Outputs& outputs) {
    const bool isNamed = !options.file.empty();
    if (isNamed)
        checkAppendable(options.file);
    else if (const auto full = fullStoreNotice())
        complain(Error(*full));
    const std::string path =
        isNamed ? std::filesystem::absolute(options.file).string() : newRecordingPath(options.usersCommand);
    for (const auto& [name, value] : variablesFor(options.samples, options.watchesValues))
        qputenv(name.c_str(), QByteArray::fromStdString(value));
    std::optional<std::string> date;
    try {
        date = beginRecording(path, options.usersCommand);
    } catch (const Error& error) {
        complain(error, " The command runs without being recorded.");
    }

    CommandEnd end;
    {
        UsersCommand command(options.usersCommand);
        ScriptRecording recording = recordingFor(path, options, date.value_or(""));
        end = waitAndSave(command, recording, date ? options : Options(), outputs);
        if (date)
            endRecording(path, {end.status, end.signal});
        const Reported reported = date ? reportOnRecording(recording, options, outputs) : Reported{false, true};
        // With the summary in a file, the command's streams stay as they would be without us.
        const bool staysSilent = reported.isWhole && !options.output.empty() && options.save.empty();
        if (std::error_code ignored; !isNamed && reported.isSpent)
            std::filesystem::remove(path, ignored);
        else if (!isNamed && !staysSilent && holdsSomething(path))
            std::cerr << "Layerscope: The recording is kept as " << printable(path) << ".\n";
    }
    endLike(end);
}

} // namespace layerscope::cli
