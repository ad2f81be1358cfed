// Decides what a file is, and opens it as that. Both front ends open files through here.
#pragma once

#include "core/base/progress.h"
#include "core/imports/logs/log_reader.h"
#include "core/model/run.h"

namespace layerscope {

/// A recording is that of a script. The script itself is never opened, only offered for recording.
enum class FileRole { SavedRun, Model, Log, Trace, Snapshot, Recording, Script };

class ScriptRecording;

/// By its first bytes. What cannot be read counts as a model, whose reader has the clearest errors.
FileRole roleOf(const std::string& path);

struct OpenOptions {
    /// What a file that is no saved run, trace, snapshot or recording must be; unset for whatever it looks like.
    std::optional<FileRole> expected;
    /// The key of the model in a checkpoint, a rank in a recording or a folder of traces, or a snapshot's GPU; unset
    /// for the main one.
    std::optional<std::string> part;
    LogOptions log;
    /// Only a trace takes long enough to call it.
    ReportProgress report;
    /// A recording keeps a row for each step, however many there are.
    bool everyStep = false;
    /// The run of a recording then has all its lines, which takes time.
    bool isToBeSaved = false;
};

struct Opened {
    FileRole role = FileRole::Model;
    /// For a model, what its index says. Nothing has been run.
    std::shared_ptr<const Run> run;
    /// For a log, to read on with.
    std::shared_ptr<LogReader> reader;
    /// Likewise for a recording.
    std::shared_ptr<ScriptRecording> recording;
};

/// Throws Error, naming the file, LogQuestion or Cancelled.
Opened openAnything(const std::string& path, const OpenOptions& options = {});

/// The run of what `reader` has read, with a new label. Throws as LogReader::log() does.
std::shared_ptr<const Run> runOf(const LogReader& reader);

/// The task that starts by itself when a model is opened.
constexpr CountTask taskOnOpening;

} // namespace layerscope
