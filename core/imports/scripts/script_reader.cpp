#include "core/imports/scripts/script_reader.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <fmt/format.h>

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
    return path.ends_with(".lsrec") || !fromMark(firstBytesOf(path, recordingMark.size() + 3)).empty();
}

bool ScriptReader::take(std::string_view line, const std::function<void(ScriptLine)>& receive) {
    if (!m_hasBegun)
        checkRecordingVersion(line);
    const std::string_view text = trimmed(m_hasBegun ? line : fromMark(line));
    std::optional<ScriptLine> decoded;
    try {
        decoded = text.empty() ? std::nullopt : decodeScriptLine(text);
    } catch (const Error&) {
        return false;
    }
    if (decoded) {
        decoded->text = text;
        receive(std::move(*decoded));
    }
    return true;
}

bool ScriptReader::update(const std::function<void(ScriptLine)>& receive) {
    const bool hasGrown = m_file.readOn([&](std::string_view bytes) {
        for (auto end = bytes.find('\n'); end != std::string_view::npos; end = bytes.find('\n')) {
            m_unfinished += bytes.substr(0, end);
            m_damagedLines += take(m_unfinished, receive) ? 0 : 1;
            m_unfinished.clear();
            m_hasBegun = true;
            bytes.remove_prefix(end + 1);
        }
        m_unfinished += bytes;
    });
    // The last line may lack only its line feed. If it lacks more, the rest may be on its way.
    if (take(m_unfinished, receive))
        m_unfinished.clear();
    else if (!m_hasBegun)
        throw Error("It is one line, which is cut off or has lost its line feeds. Copy it again, unchanged.");
    m_hasBegun = true;
    return hasGrown;
}

} // namespace layerscope
