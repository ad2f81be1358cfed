#include "core/workspace/destination.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/formats/blueprint.h"
#include "core/formats/io/byte_source.h"
#include "core/formats/io/sniff.h"
#include "core/imports/logs/log_reader.h"
#include "core/imports/scripts/script_reader.h"
#include "core/imports/traces/trace_file.h"
#include "core/model/tuning.h"
#include "core/platform/file_access.h"
#include "core/store/output_file.h"
#include "core/store/saved_run.h"

#include <QRegularExpression>

#include <filesystem>

namespace layerscope {
namespace {

namespace fs = std::filesystem;

/// Whether an existing file is one that opening `folder` looks into.
bool isReadWithFolder(const fs::path& file, const std::string& folder) {
    std::error_code ignored;
    // Its folders are followed through links, but not the file itself: a Hugging Face cache links each to elsewhere.
    for (fs::path above = fs::canonical(fs::absolute(file, ignored).parent_path(), ignored); above.has_relative_path();
         above = above.parent_path()) {
        if (fs::equivalent(above, folder, ignored))
            return file.filename() == "config.json" || isMeantAsModel(file) || isTraceFile(file);
    }
    return false;
}

bool chartsAsLog(const std::string& path) {
    try {
        LogReader reader(path, {});
        reader.update();
        return !reader.log().history.series.empty();
    } catch (const LogQuestion&) {
        return true;
    } catch (const Error&) {
        return false;
    }
}

struct FileKindSeen {
    /// Unset for what we never write.
    std::optional<OutputKind> kind;
    const char* words;
};

/// A table or a CSV has no mark, so any text that is not known to be something else counts as a report.
FileKindSeen kindOfExisting(const std::string& path) {
    const std::string start = openFile(path)->readUpTo(0, 1 << 12);
    const std::string name = lowercase(fileName(path));
    const std::string_view extension = lastName(name);
    if (contains(start.substr(0, recordingMark.size() + 3), recordingMark))
        return {OutputKind::Recording, "a recording"};
    if (isMeantAsModel(path) && !start.starts_with('<') && !isTraceFile(path) && !isSavedRun(path))
        return {std::nullopt, "a model or an archive"};
    if (isSavedRun(path))
        return {OutputKind::SavedRun, "a saved run"};
    if (start.starts_with(R"({"displayTimeUnit":"ms","traceEvents":[)"))
        return {OutputKind::Timeline, "a timeline"};
    if (isTraceFile(path))
        return {std::nullopt, "a profiler's trace"};
    if (start.find('\0') != std::string::npos)
        return {std::nullopt, "not text"};
    if (start.starts_with(tunedCodeMark))
        return {OutputKind::Code, "the code of a tuning"};
    if (start.starts_with("#!") ||
        isOneOf(extension,
                "py pyi pyx ipynb sh bash zsh slurm sbatch c cc cpp cu cuh h hpp rs go js ts makefile dockerfile"))
        return {std::nullopt, "source code"};
    if (isOneOf(extension, "yaml yml toml ini cfg conf env gin") || name == "config.json" || isModelConfig(path) ||
        contains(start, R"("transformers_version")") || contains(start, R"("peft_type")") ||
        contains(start, R"("added_tokens")"))
        return {std::nullopt, "a file of settings"};
    if (extension == "jsonl" || name == "trainer_state.json" || (isOneOf(extension, "log out") && chartsAsLog(path)))
        return {std::nullopt, "a log"};
    return {OutputKind::Report, "a report or other text"};
}

} // namespace

void checkKind(const std::string& path, OutputKind kind) {
    // The user has aimed our own streams there, and /dev/stdout may lead to any file.
    if (std::error_code ignored;
        !fs::is_regular_file(path, ignored) || fs::is_empty(path, ignored) || namesOwnStream(path))
        return;
    try {
        if (const FileKindSeen seen = kindOfExisting(path); seen.kind != kind)
            throw Error(std::string("It is ") + seen.words + ", and is left as it is. Choose another name.");
    } catch (const Error& error) {
        throw error.withPrefix("Cannot write " + path + ": ");
    }
}

void FilesInUse::add(const std::string& path) {
    m_paths.insert(path);
}

void FilesInUse::add(const Run& run) {
    add(run.file);
    add(run.settings);
    if (run.model) {
        for (const Source& source : run.model->sources)
            add(source.path);
    }
}

void FilesInUse::add(const RunSettings& settings) {
    for (const InputSpec& input : settings.inputs) {
        if (input.kind == InputKind::File)
            add(input.value);
    }
}

void FilesInUse::add(const JobOptions& options) {
    m_paths.insert(options.libraries.begin(), options.libraries.end());
    add(options.build.python);
    const std::string callable = options.build.code.substr(0, options.build.code.find('('));
    add(callable.substr(0, callable.rfind(':')));
}

void FilesInUse::addCommand(const std::vector<std::string>& words) {
    static const QRegularExpression between(R"([\s=,;&|<>()'"]+)");
    for (const std::string& word : words) {
        add(word);
        for (const QString& part : QString::fromStdString(word).split(between, Qt::SkipEmptyParts))
            add(part.toStdString());
    }
}

void FilesInUse::checkDestination(const std::string& path) const {
    if (std::error_code ignored; fs::is_regular_file(path, ignored)) {
        for (const std::string& used : m_paths) {
            if (fs::equivalent(path, used, ignored) ||
                (fs::is_directory(used, ignored) && isReadWithFolder(path, used)))
                throw Error("Cannot write " + path +
                            ": it is the file being read, or one that is read with it. Choose another name.");
        }
    }
    checkWritable(path);
}

} // namespace layerscope
