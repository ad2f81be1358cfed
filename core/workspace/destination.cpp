#include "core/workspace/destination.h"

#include "core/base/error.h"
#include "core/formats/io/sniff.h"
#include "core/imports/traces/trace_file.h"
#include "core/store/output_file.h"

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

} // namespace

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
