// Reads a Python pickle into inert values. Nothing is imported and nothing is called.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

namespace layerscope {

struct PickleValue {
    enum class Kind {
        None,
        Bool,
        Int,
        Float,
        String,
        Bytes,
        List,
        Tuple,
        Dict,
        /// A class or function; `text` is "module.name".
        Global,
        /// What calling the Global named `text` with `items` would give.
        Object,
        /// A reference to something outside the pickle, described by `items`.
        Persistent,
    };

    Kind kind = Kind::None;
    std::int64_t integer = 0;
    double real = 0;
    std::string text;
    std::vector<const PickleValue*> items;
    /// Keys and values of a Dict, or of an Object that is filled like one.
    std::vector<std::pair<const PickleValue*, const PickleValue*>> entries;
    /// What would be handed to an Object's __setstate__, or null.
    const PickleValue* state = nullptr;

    bool isSequence() const { return kind == Kind::List || kind == Kind::Tuple; }
    /// The entry under a string key, or null.
    const PickleValue* find(std::string_view key) const;
    /// A String's text, or an Int in digits: the keys that can be part of a dotted name.
    std::string keyText() const;
};

/// Owns its values, which may refer to each other in cycles.
class Pickle {
public:
    /// Throws Error for bytes that are not a whole pickle.
    explicit Pickle(std::string_view bytes);
    Pickle(const Pickle&) = delete;
    Pickle& operator=(const Pickle&) = delete;

    const PickleValue& root() const { return *m_root; }

private:
    std::deque<PickleValue> m_values;
    const PickleValue* m_root = nullptr;
};

} // namespace layerscope
