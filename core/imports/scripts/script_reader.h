// Reads the recording of a script, and then whatever is added to it.
#pragma once

#include "core/formats/io/growing_file.h"
#include "core/imports/scripts/script_lines.h"

#include <functional>

namespace layerscope {

/// By its first bytes, or by its name. It never throws.
bool isScriptRecording(const std::string& path);

class ScriptReader {
public:
    explicit ScriptReader(std::string path) : m_file(std::move(path)) {}

    bool wasReplaced() const { return m_file.wasReplaced(); }
    /// Hands over each whole line that is new, and returns whether there was any. Throws Error, without the file's
    /// name, if the file is no recording that this version reads.
    bool update(const std::function<void(ScriptLine)>& receive);

    /// As after a crash in the middle of a write. They are passed over.
    std::int64_t damagedLines() const { return m_damagedLines; }

private:
    /// Returns false if the line is damaged.
    bool take(std::string_view line, const std::function<void(ScriptLine)>& receive);

    GrowingFile m_file;
    /// What has come after the last line feed.
    std::string m_unfinished;
    bool m_hasBegun = false;
    std::int64_t m_damagedLines = 0;
};

} // namespace layerscope
