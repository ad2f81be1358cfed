// Qt's strings in JSON, and the reading of what another process has answered.
#pragma once

#include "core/base/json_form.h"

#include <QString>

template <>
struct nlohmann::adl_serializer<QString> {
    // NOLINTNEXTLINE(readability-identifier-naming): the library looks for these two names
    static void to_json(json& out, const QString& text) { out = text.toStdString(); }
    // NOLINTNEXTLINE(readability-identifier-naming)
    static void from_json(const json& in, QString& text) { text = QString::fromStdString(in.get<std::string>()); }
};

namespace layerscope {

/// A line that is not JSON has no fields. A start-up file or a library may print such lines.
inline nlohmann::json answerIn(const QByteArray& line) {
    nlohmann::json answer = nlohmann::json::parse(line.begin(), line.end(), nullptr, false);
    return answer.is_object() ? answer : nlohmann::json::object();
}

/// `otherwise` if the field is absent or has another type. It never throws, since slots call it.
template <typename Value>
Value fieldOf(const nlohmann::json& answer, const char* key, Value otherwise = {}) {
    try {
        return answer.contains(key) ? answer[key].get<Value>() : otherwise;
    } catch (const nlohmann::json::exception&) {
        return otherwise;
    }
}

} // namespace layerscope
