// Masks the passwords and tokens in a command, so that no file that people share has them.
#pragma once

#include <string>
#include <vector>

namespace layerscope {

/// What stands in the place of a secret.
constexpr const char* secretMask = "***";

std::vector<std::string> maskedCommand(const std::vector<std::string>& words);

/// For a command as a shell takes it, or a message that may quote one.
std::string maskedText(const std::string& text);

} // namespace layerscope
