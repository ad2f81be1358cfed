// Joins the lines of indented JSON, such as a trainer_state.json, into one line for each item of its lists.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace layerscope {

class IndentedJson {
public:
    /// Whether an object has begun and not ended, or this line begins one.
    bool wants(std::string_view line) const;
    /// Returns the object that this line ends, unless that is the value of a key or holds a list of objects.
    std::optional<std::string> read(std::string_view line);

private:
    struct Object {
        std::string text;
        /// Open objects inside it that are the values of keys.
        int depth = 0;
        bool isItem = true;
    };

    std::vector<Object> m_open;
};

} // namespace layerscope
