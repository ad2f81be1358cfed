// The file that a script is recorded to: starting it, and making a run of it as it grows.
#pragma once

#include "core/analysis/script_assembler.h"
#include "core/imports/scripts/script_reader.h"

#include <QString>

namespace layerscope {

struct RecordingOptions {
    RunChoice choice;
    /// A row for each step, however many there are.
    bool everyStep = false;
    /// Its runs get Run::scriptLines, which only a run that is to be saved needs.
    bool keepsLines = false;
};

class ScriptRecording {
public:
    explicit ScriptRecording(const std::string& path, RecordingOptions options = {});

    /// Reads what is new, and returns whether run() has changed. Both throw Error, naming the file.
    bool update();
    std::shared_ptr<const Run> run();
    /// Whether it is known that nothing more will be written to it, as of the last update().
    bool hasEnded() const;

private:
    void keepLine(const ScriptLine& line);

    std::string m_path;
    RecordingOptions m_options;
    ScriptReader m_reader;
    ScriptAssembler m_assembler;
    std::vector<ScriptState> m_states;
    RunLabel m_label;
    PackedRecording m_packedLines;
    std::size_t m_packedBytes = 0;
    /// Those that come after the packed ones.
    std::string m_lines;
};

/// Another rank or run of a saved run's script, or all of its steps. Throws Error if the run does not have that.
std::shared_ptr<const Run> partOfSavedScript(const std::shared_ptr<const Run>& saved,
                                             const std::optional<std::string>& part, bool everyStep);

/// After the command's script and the time.
QString newRecordingName(const std::vector<std::string>& command);

/// Makes an empty, private file of such a name in the store; in the current folder if the store is full or cannot be
/// written.
std::string newRecordingPath(const std::vector<std::string>& command);
/// Where a script that ScriptLauncher has started has its output.
std::string outputPathOf(const std::string& recording);

/// Throws Error unless the file is missing, empty, or a recording that this version can add to.
void checkAppendable(const std::string& path);
/// On a line of their own, even if a crash has left half of one. Throws Error.
void appendLines(const std::string& path, const std::string& lines);

/// Makes the file or appends to it, and sets this process's environment so that every Python that it starts records
/// there. Returns the date of the launch. Throws Error, and then leaves both as they were.
std::string beginRecording(const std::string& path, const std::vector<std::string>& command);
/// It does nothing if the file cannot be written, since the collector has said so.
void endRecording(const std::string& path, const collected::Exit& exit);

} // namespace layerscope
