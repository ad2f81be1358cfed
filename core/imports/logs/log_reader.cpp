#include "core/imports/logs/log_reader.h"

#include "core/formats/io/sniff.h"
#include "core/imports/logs/log_parser.h"
#include "core/imports/logs/tables/event_file.h"
#include "core/model/layers/model.h"

#include <algorithm>
#include <filesystem>

namespace layerscope {
namespace {

constexpr std::size_t sniffedBytes = 512;

/// Whether a file that starts with these bytes is text: it has a byte order mark, or no control characters.
bool looksLikeText(std::string_view start) {
    const auto isBinary = [](unsigned char c) { return c < '\a' || (c > '\r' && c < '\x1b'); };
    return QStringConverter::encodingForData(start) ||
           (!start.empty() && std::none_of(start.begin(), start.end(), isBinary));
}

std::string about(const std::string& path, std::string_view cause) {
    return "Cannot chart " + fileName(path) + ": " + std::string(cause);
}

} // namespace

bool mayBeLog(const std::string& path) {
    const std::string start = firstBytesOf(path, sniffedBytes);
    return isEventFile(start) || (looksLikeText(start) && !start.starts_with("version https://git-lfs"));
}

LogReader::LogReader(std::string path, LogOptions options) : m_file(std::move(path)), m_options(std::move(options)) {}

LogReader::~LogReader() = default;

void LogReader::begin(std::string_view firstBytes) {
    const std::string_view head = firstBytes.substr(0, sniffedBytes);
    m_events = isEventFile(head) ? std::make_unique<EventFile>(m_options) : nullptr;
    m_parser = m_events ? nullptr : std::make_unique<LogParser>(m_options);
    if (m_parser && !looksLikeText(head))
        throw Error("It is not a text file. If it is a model, profile or train it; if a compressed log, unpack it; if "
                    "UTF-16 without a byte order mark, save it as UTF-8.");
    m_decoder = QStringDecoder(QStringConverter::encodingForData(firstBytes).value_or(QStringConverter::Utf8));
    m_encoder = QStringEncoder(QStringConverter::Utf8);
}

void LogReader::feed(std::string_view bytes) {
    if (m_file.bytesRead() == 0)
        begin(bytes);
    if (m_events)
        return m_events->feed(bytes);
    QByteArray utf8 = m_encoder(QString(m_decoder(bytes)));
    if (utf8.contains('\xA0')) // a log that is copied from a web page has spaces that do not break
        utf8.replace("\u00a0", " ");
    m_parser->feed({utf8.constData(), static_cast<std::size_t>(utf8.size())});
}

LogReader::Change LogReader::update() {
    if (std::error_code ignored; std::filesystem::is_directory(path(), ignored))
        throw Error("Cannot chart " + path() + ": It is a folder. Choose a log file in it.");
    const bool wasReplaced = m_file.wasReplaced();
    if (wasReplaced)
        m_file = GrowingFile(path());
    try {
        const bool hasGrown = m_file.readOn(std::bind_front(&LogReader::feed, this));
        return wasReplaced ? Change::Replaced : hasGrown ? Change::Grown : Change::None;
    } catch (const Error& error) {
        throw error.withPrefix(about(path(), ""));
    }
}

Log LogReader::log() const {
    try {
        if (m_file.bytesRead() == 0)
            throw Error("It is empty.");
        return m_events ? m_events->result() : m_parser->result();
    } catch (const LogQuestion& question) {
        throw LogQuestion(about(path(), question.what()), question.about, question.choices);
    } catch (const Error& error) {
        throw error.withPrefix(about(path(), ""));
    }
}

} // namespace layerscope
