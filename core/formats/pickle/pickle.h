// Reads a Python pickle of any protocol into inert values. Nothing is imported and nothing is called.
#pragma once

#include "core/base/error.h"

#include <cstdint>
#include <deque>
#include <set>
#include <string>
#include <string_view>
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
    /// It lives as long as its Pickle.
    std::string_view text;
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

/// The bytes end before the pickle does.
class PickleCutOff : public Error {
public:
    PickleCutOff() : Error("It is cut off or damaged: its pickled index ends too early. Download or copy it again.") {}
};

/// Owns its values, which may refer to each other in cycles.
class Pickle {
public:
    /// Reads the pickle that `bytes` start with. Throws Error if it is damaged or past the limits, which
    /// are multiplied by `limitFactor`.
    explicit Pickle(std::string bytes, std::size_t limitFactor = 1);
    Pickle(const Pickle&) = delete;
    Pickle& operator=(const Pickle&) = delete;

    const PickleValue& root() const { return *m_root; }
    /// Reads the pickle that follows, which becomes the root.
    const PickleValue& readNext();

    /// The first byte after what has been read.
    std::size_t end() const { return m_bytes.size() - m_rest.size(); }
    /// 0 for protocols 0 and 1, which do not declare their version.
    int protocol() const { return m_protocol; }
    /// Every class and function that it names, whether or not the root holds on to it.
    const std::set<std::string>& imports() const { return m_imports; }
    const std::vector<const PickleValue*>& persistentIds() const { return m_persistentIds; }

private:
    class Machine;

    std::string m_bytes;
    std::string_view m_rest;
    std::size_t m_limitFactor;
    std::deque<PickleValue> m_values;
    std::deque<std::string> m_unescaped;
    std::set<std::string> m_imports;
    std::vector<const PickleValue*> m_persistentIds;
    const PickleValue* m_root = nullptr;
    int m_protocol = 0;
};

} // namespace layerscope
