#include "core/imports/scripts/script_reader.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <cstring>
#include <filesystem>
#include <fstream>

namespace layerscope {
namespace {

/// An editor may have put a byte order mark before it.
std::string_view fromMark(std::string_view start) {
    const auto place = start.substr(0, recordingMark.size() + 3).find(recordingMark);
    return place == std::string_view::npos ? std::string_view() : start.substr(place);
}

void checkRecordingVersion(std::string_view firstLine) {
    const std::string_view marked = fromMark(firstLine);
    if (marked.empty())
        throw Error(firstLine.empty() ? "It is empty."
                                      : "It does not start as a recording does. Copy it again, whole.");
    const auto version = parseInteger(split(marked.substr(recordingMark.size()), ',').at(0));
    if (version > collected::formatVersion) {
        throw Error(fmt::format("It was recorded by a newer Layerscope, in version {} of the format; this one reads "
                                "up to version {}. Update Layerscope to open it.",
                                *version, collected::formatVersion));
    }
}

} // namespace

bool isScriptRecording(const std::string& path) {
    std::error_code ignored;
    std::string start(recordingMark.size() + 3, '\0');
    if (std::filesystem::is_regular_file(path, ignored))
        std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
    return path.ends_with(".lsrec") || !fromMark(start).empty();
}

bool ScriptReader::update(const std::function<void(ScriptLine)>& receive) {
    std::ifstream file(m_path, std::ios::binary);
    if (!file)
        throw Error(std::string(std::strerror(errno)) + ".");
    std::string line;
    std::getline(file, line);
    if (m_offset > 0 && line != m_firstLine)
        throw Error({NoticeCode::SourceChanged, "It has been replaced by another file."});
    checkRecordingVersion(line);
    m_firstLine = line;

    const std::int64_t before = m_offset;
    file.clear();
    file.seekg(m_offset);
    while (std::getline(file, line)) {
        const std::string_view text = trimmed(m_offset == 0 ? fromMark(line) : line);
        std::optional<ScriptLine> decoded;
        try {
            decoded = text.empty() ? std::nullopt : decodeScriptLine(text);
        } catch (const Error&) {
            if (file.eof() && m_offset == 0)
                throw Error("It is one line, which is cut off or has lost its line feeds. Copy it again, unchanged.");
            if (file.eof()) // the rest of it may be on its way
                break;
            ++m_damagedLines;
        }
        m_offset += std::ssize(line) + (file.eof() ? 0 : 1);
        if (decoded) {
            decoded->text = text;
            receive(std::move(*decoded));
        }
    }
    return m_offset > before;
}

} // namespace layerscope
