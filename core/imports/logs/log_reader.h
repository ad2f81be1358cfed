// Reads a log file, and then whatever is added to it.
#pragma once

#include "core/formats/io/growing_file.h"
#include "core/imports/logs/series/log.h"

#include <QStringConverter>

#include <memory>

namespace layerscope {

class EventFile;
class LogParser;

/// Whether the file is text or a TensorBoard event file. A log is the only kind of text file that is charted.
bool mayBeLog(const std::string& path);

class LogReader {
public:
    LogReader(std::string path, LogOptions options);
    ~LogReader();
    LogReader(const LogReader&) = delete;
    LogReader& operator=(const LogReader&) = delete;

    enum class Change { None, Grown, Replaced };

    /// Reads what is new, or the whole file again if it was replaced. Throws Error, naming the file.
    Change update();
    /// Throws Error or LogQuestion, naming the file.
    Log log() const;
    const std::string& path() const { return m_file.path(); }
    const LogOptions& options() const { return m_options; }

private:
    void begin(std::string_view firstBytes);
    void feed(std::string_view bytes);

    GrowingFile m_file;
    LogOptions m_options;
    /// One of the two, once the file has begun.
    std::unique_ptr<LogParser> m_parser;
    std::unique_ptr<EventFile> m_events;
    /// The decoder and the encoder are members because they keep a character that is split between two reads.
    QStringDecoder m_decoder;
    QStringEncoder m_encoder;
};

} // namespace layerscope
