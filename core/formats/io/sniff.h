// Tells what a file is from its first bytes, whatever its name.
#pragma once

#include "core/base/notice.h"

#include <string>

namespace layerscope {

enum class Container {
    Zip,
    /// What torch.save wrote before PyTorch 1.6.
    Legacy,
    PlainPickle,
    Safetensors,
    ShardIndex,
    /// Something that we know and cannot open.
    Foreign,
    Unknown,
};

struct Sign {
    Container container = Container::Unknown;
    /// For Foreign and Unknown: what the file is, and what to do.
    std::string advice;
    Remedy remedy = Remedy::None;
};

/// Throws Error, without the file's name, if it cannot be read.
Sign sniff(const std::string& path);

/// Whether a file that starts with these bytes is TensorBoard's. Its first record names its version.
bool isEventFile(std::string_view start);

/// Whether it is a folder, or something that was meant to be a model, as opposed to a log. It never throws.
bool isMeantAsModel(const std::string& path);

} // namespace layerscope
