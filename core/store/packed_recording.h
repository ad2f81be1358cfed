// Compresses the messages of a Recording, and makes the Recording from them again.
#pragma once

#include "core/model/recording/recording.h"

namespace layerscope {

/// `line` is a message as the engine sent it.
std::shared_ptr<const PackedPart> packMessage(std::string_view line);

/// The text that was packed. Throws Error with a few words on the damage.
std::string unpacked(const PackedPart& part);

/// Throws Error if a part is damaged, or holds what no engine could have recorded.
Recording unpackRecording(const PackedRecording& packed);

} // namespace layerscope
