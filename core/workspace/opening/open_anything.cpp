#include "core/workspace/opening/open_anything.h"

#include "core/analysis/model_run.h"
#include "core/analysis/run_assembler.h"
#include "core/base/text.h"
#include "core/formats/blueprint.h"
#include "core/formats/checkpoint/pipeline.h"
#include "core/formats/io/sniff.h"
#include "core/formats/read_model.h"
#include "core/imports/snapshots/snapshot_reader.h"
#include "core/imports/traces/trace_file.h"
#include "core/jobs/run_spec.h"
#include "core/store/output_file.h"
#include "core/store/saved_run.h"
#include "core/workspace/library/script_recording.h"
#include "core/workspace/opening/open_recording.h"
#include "core/workspace/preferences/card_table.h"

#include <QDir>
#include <QFileInfo>

namespace layerscope {
namespace {

bool isEmptyLog(const std::string& path) {
    const QFileInfo file(QString::fromStdString(path));
    return file.isFile() && file.size() == 0 && isOneOf(file.suffix().toStdString(), "log txt out csv tsv jsonl");
}

/// Of a folder that TensorBoard's writer has made, and that has no model.
std::vector<std::string> eventFilesIn(const std::string& folder) {
    std::vector<std::string> paths;
    if (!QFileInfo(QString::fromStdString(folder)).isDir())
        return paths;
    for (const QFileInfo& file :
         QDir(QString::fromStdString(folder)).entryInfoList({"*tfevents*"}, QDir::Files, QDir::Size))
        paths.push_back(file.filePath().toStdString());
    return paths.empty() || holdsModel(folder) ? std::vector<std::string>() : paths;
}

/// For any run but a script's, which alone has more than the part that it shows.
bool showsPart(const Run& run, const std::string& part) {
    if (run.kind() == RunKind::Trace)
        return run.trace->rank && std::to_string(*run.trace->rank) == part;
    if (run.kind() == RunKind::Snapshot) {
        const auto& contents = run.snapshot->contents;
        return contents && !contents->devices.empty() && std::to_string(contents->devices[0].device) == part;
    }
    return run.model && run.model->part == part;
}

std::shared_ptr<const Run> openSavedRun(const std::string& path, const OpenOptions& options) {
    const auto saved = std::make_shared<const Run>(readSavedRun(path));
    try {
        if (options.part && !saved->script && !showsPart(*saved, *options.part))
            throw Error("It is a saved run, and does not hold the part '" + *options.part + "'. Open " +
                        fileName(saved->file) + " for that.");
        const bool asksForMore = saved->script && (options.part || options.everyStep);
        return asksForMore ? partOfSavedScript(saved, options.part, options.everyStep) : saved;
    } catch (const Error& error) {
        throw error.withPrefix("Cannot open " + fileName(path) + ": ");
    }
}

Opened openLogOrModel(const std::string& path, FileRole role, const OpenOptions& options) {
    if (role == FileRole::Log) {
        const auto events = eventFilesIn(path); // the largest first
        const auto reader = std::make_shared<LogReader>(events.empty() ? path : events[0], options.log);
        reader->update();
        return {FileRole::Log, runOf(*reader), reader};
    }
    const auto model = std::make_shared<const Model>(readModel(path, options.part));
    return {FileRole::Model, std::make_shared<const Run>(inspectionRun(model))};
}

} // namespace

FileRole roleOf(const std::string& path) {
    if (isModelName(path) || isModelConfig(path) || !pipelineFolderOf(path).empty())
        return FileRole::Model;
    if (isSavedRun(path))
        return FileRole::SavedRun;
    if (isScriptRecording(path))
        return FileRole::Recording;
    if (path.ends_with(".py") && QFileInfo(QString::fromStdString(path)).isFile())
        return FileRole::Script;
    if (isTraceOrFolderOfThem(path))
        return FileRole::Trace;
    if (isSnapshotFile(path))
        return FileRole::Snapshot;
    if (!eventFilesIn(path).empty())
        return FileRole::Log;
    return isEmptyLog(path) || (!isMeantAsModel(path) && mayBeLog(path)) ? FileRole::Log : FileRole::Model;
}

Opened openAnything(const std::string& path, const OpenOptions& options) {
    if (!hasUtf8Name(path) && !isModelName(path))
        throw Error("Cannot open " + QString::fromStdString(path).toStdString() +
                    ": Its name, or that of a folder above it, is not UTF-8. Rename it.");
    const FileRole role = roleOf(path);
    const bool saysWhatItIs = role == FileRole::Trace || role == FileRole::Snapshot || role == FileRole::Recording;
    if (role == FileRole::SavedRun || (options.expected == FileRole::SavedRun && !saysWhatItIs))
        return {FileRole::SavedRun, openSavedRun(path, options)};
    if (role == FileRole::Recording) {
        const auto recording = std::make_shared<ScriptRecording>(
            path, RecordingOptions{{options.part}, options.everyStep, options.isToBeSaved});
        recording->update();
        return {role, recording->run(), nullptr, recording};
    }
    if (role == FileRole::Script && options.expected != FileRole::Log)
        throw Error(fileName(path) +
                        " is a Python script, and opening a file runs none of its code. If it trains a model, "
                        "its training can be recorded.",
                    Remedy::RecordScript);
    if (role == FileRole::Trace || role == FileRole::Snapshot) {
        Run run =
            role == FileRole::Trace ? openTrace(path, options.part, options.report) : openSnapshot(path, options.part);
        run.label = newRunLabel();
        return {role, withRoof(std::make_shared<const Run>(std::move(run)))};
    }
    const FileRole openedAs = options.expected.value_or(role);
    try {
        return openLogOrModel(path, openedAs, options);
    } catch (const Error& error) {
        if (const Remedy remedy = error.notice().remedy;
            remedy == Remedy::ChooseUnit || remedy == Remedy::ChooseDateOrder)
            throw; // it is a log
        if (openedAs == FileRole::Model && (isModelConfig(path) || !pipelineFolderOf(path).empty()))
            throw; // its reader knows the cause better
        if (isModelConfig(path))
            throw Error("Cannot chart " + fileName(path) + ": It is a model's configuration, not a log.",
                        Remedy::DryRun);
        if (const auto what = options.log.column.empty() ? describeOtherJson(path) : std::nullopt)
            throw Error("Cannot open " + fileName(path) + ": " + *what);
        throw;
    }
}

std::shared_ptr<const Run> runOf(const LogReader& reader) {
    Log log = reader.log();
    Run run = logRun(reader.path(), std::move(log.history), std::move(log.notes));
    run.label = newRunLabel();
    return std::make_shared<const Run>(std::move(run));
}

} // namespace layerscope
