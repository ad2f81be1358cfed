// The exception whose message is written for the user.
#pragma once

#include <stdexcept>

namespace layerscope {

/// Its message names the file or layer, the cause, and what to do next.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

} // namespace layerscope
