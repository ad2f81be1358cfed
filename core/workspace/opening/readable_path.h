// Gives a file whose name is not UTF-8 another one that is, since neither Qt nor JSON can hold the first.
#pragma once

#include <string>

namespace layerscope {

/// `path` itself if it is UTF-8 and leads where it should. Otherwise a path through a folder of links in the cache, in
/// which each stray byte is U+FFFD. It also takes a path in which Qt has already replaced them.
std::string readablePath(const std::string& path);

} // namespace layerscope
