// Reads a log file, and then whatever is added to it.
#pragma once

#include "core/imports/logs/log.h"

#include <memory>

namespace layerscope {

class LogParser;

/// Whether the file is text, and so a log if it is anything of ours.
bool isTextFile(const std::string& path);

class LogReader {
public:
    LogReader(std::string path, LogOptions options);
    ~LogReader();
    LogReader(const LogReader&) = delete;
    LogReader& operator=(const LogReader&) = delete;

    /// Reads what is new, or the whole file again if it was replaced. Returns whether there was anything.
    bool update();
    /// Both throw Error, naming the file. This one also throws LogQuestion.
    Log log() const;
    const std::string& path() const { return m_path; }

private:
    std::string m_path;
    LogOptions m_options;
    std::unique_ptr<LogParser> m_parser;
    std::int64_t m_offset = 0;
    /// The last bytes read. If the file no longer has them there, it is another file.
    std::string m_tail;
};

} // namespace layerscope
