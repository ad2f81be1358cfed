#include "core/imports/logs/log_reader.h"

#include "core/formats/io/sniff.h"
#include "core/imports/logs/log_parser.h"
#include "core/imports/logs/tables/event_file.h"
#include "core/model/layers/model.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>

namespace layerscope {
namespace {

constexpr std::size_t sniffedBytes = 512;

std::string_view readUpTo(std::istream& file, std::size_t count, std::string& buffer) {
    buffer.resize(count);
    file.read(buffer.data(), static_cast<std::streamsize>(count));
    return {buffer.data(), static_cast<std::size_t>(file.gcount())};
}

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
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(path, ignored))
        return false;
    std::ifstream file(path, std::ios::binary);
    std::string buffer;
    const std::string_view start = readUpTo(file, sniffedBytes, buffer);
    return isEventFile(start) || (looksLikeText(start) && !start.starts_with("version https://git-lfs"));
}

LogReader::LogReader(std::string path, LogOptions options) : m_path(std::move(path)), m_options(std::move(options)) {}

LogReader::~LogReader() = default;

void LogReader::begin(std::string_view firstBytes) {
    m_head = firstBytes.substr(0, sniffedBytes);
    m_events = isEventFile(m_head) ? std::make_unique<EventFile>(m_options) : nullptr;
    m_parser = m_events ? nullptr : std::make_unique<LogParser>(m_options);
    if (m_parser && !looksLikeText(m_head))
        throw Error("It is not a text file. If it is a model, profile or train it; if a compressed log, unpack it; if "
                    "UTF-16 without a byte order mark, save it as UTF-8.");
    m_decoder = QStringDecoder(QStringConverter::encodingForData(firstBytes).value_or(QStringConverter::Utf8));
    m_encoder = QStringEncoder(QStringConverter::Utf8);
}

void LogReader::feed(std::string_view bytes) {
    if (m_events)
        return m_events->feed(bytes);
    const QByteArray utf8 = m_encoder(QString(m_decoder(bytes)));
    m_parser->feed({utf8.constData(), static_cast<std::size_t>(utf8.size())});
}

LogReader::Change LogReader::update() {
    std::ifstream file(m_path, std::ios::binary);
    if (!file)
        throw Error(about(m_path, std::string(std::strerror(errno)) + "."));
    if (std::error_code ignored; std::filesystem::is_directory(m_path, ignored))
        throw Error("Cannot chart " + m_path + ": It is a folder. Choose a log file in it.");
    std::string buffer;
    Change change = Change::None;
    if (m_offset > 0 && (readUpTo(file, m_head.size(), buffer) != m_head ||
                         readUpTo(file.seekg(m_offset - std::ssize(m_tail)), m_tail.size(), buffer) != m_tail)) {
        m_offset = 0;
        m_tail.clear();
        file.clear();
        file.seekg(0);
        change = Change::Replaced;
    }
    constexpr std::size_t chunkBytes = 1 << 16;
    for (std::string_view bytes; !(bytes = readUpTo(file, chunkBytes, buffer)).empty();) {
        try {
            if (m_offset == 0)
                begin(bytes);
            feed(bytes);
        } catch (const Error& error) {
            throw error.withPrefix(about(m_path, ""));
        }
        m_tail += bytes.substr(bytes.size() - std::min(bytes.size(), sniffedBytes));
        m_tail.erase(0, m_tail.size() - std::min(m_tail.size(), sniffedBytes));
        m_offset += std::ssize(bytes);
        change = std::max(change, Change::Grown);
    }
    return change;
}

Log LogReader::log() const {
    try {
        if (m_offset == 0)
            throw Error("It is empty.");
        return m_events ? m_events->result() : m_parser->result();
    } catch (const LogQuestion& question) {
        throw LogQuestion(about(m_path, question.what()), question.about, question.choices);
    } catch (const Error& error) {
        throw error.withPrefix(about(m_path, ""));
    }
}

} // namespace layerscope
