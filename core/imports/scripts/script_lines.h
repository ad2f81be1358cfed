// One line of a script's recording, to an event and back.
#pragma once

#include "core/model/recording/script_events.h"

#include <string_view>

namespace layerscope {

struct ScriptLine {
    /// Tells the processes of a job apart; for an exit it is the pid of its launch, if that is known.
    std::int64_t process = 0;
    collected::Event event;
    /// As it was read. It is good only for as long as the line is being handed over.
    std::string_view text;
};

/// How the first line of a recording starts, up to its version.
constexpr std::string_view recordingMark = R"({"layerscope-recording":)";

/// Unset for a kind of line that a later version has added. Throws Error for one that is damaged.
std::optional<ScriptLine> decodeScriptLine(std::string_view line);

/// With their line feeds. A launch has its secrets masked, here and when it is decoded.
std::string encodeScriptLine(collected::Launch launch);
std::string encodeScriptLine(const collected::Exit& exit, std::int64_t launcher);

} // namespace layerscope
