// Keeps an export or a saved run from landing on anything that is being read, or on a file of another kind.
#pragma once

#include "core/jobs/launch/job_options.h"
#include "core/model/run.h"

namespace layerscope {

/// What is to be written. It may take the place of a file of its own kind, and of no other.
enum class OutputKind { Report, SavedRun, Timeline, Recording, Code };

/// Throws Error if `path` holds anything else.
void checkKind(const std::string& path, OutputKind kind);

class FilesInUse {
public:
    /// A folder stands for every model file and config.json in it.
    void add(const std::string& path);
    /// Its file, every source of its model, and the files that its inputs come from.
    void add(const Run& run);
    void add(const RunSettings& settings);
    /// Libraries, the Python, and the user's code.
    void add(const JobOptions& options);

    /// The files that a command names, also inside a word, as in --config=a.json or the script of `sh -c`.
    void addCommand(const std::vector<std::string>& words);

    /// Throws Error if `path` is one of them under any name, or cannot be written.
    void checkDestination(const std::string& path) const;

private:
    std::set<std::string> m_paths;
};

} // namespace layerscope
