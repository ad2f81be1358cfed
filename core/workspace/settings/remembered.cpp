#include "core/workspace/settings/remembered.h"

#include "core/base/error.h"
#include "core/workspace/settings/setting_table.h"

#include <QSettings>

namespace layerscope {

// Two are stored in another form than their text: a size as a number of MiB, and attention as whether it is eager.

QString remembered(std::string_view name) {
    const Setting& setting = settingNamed(name);
    const QVariant stored = QSettings().value(setting.details.storedAs);
    if (!stored.isValid())
        return QString::fromStdString(setting.defaultText());
    if (name == "attention")
        return stored.toBool() ? "eager" : "fused";
    return stored.toString() + (setting.type.kind == SettingType::Kind::Size ? "MiB" : "");
}

void remember(std::string_view name, const QString& text) {
    const Setting& setting = settingNamed(name);
    QVariant stored = text;
    if (name == "attention")
        stored = text == "eager";
    else if (setting.type.kind == SettingType::Kind::Size)
        stored = QString(text).remove("MiB").toInt();
    QSettings().setValue(setting.details.storedAs, stored);
}

QStringList rememberedList(std::string_view name) {
    return QSettings().value(settingNamed(name).details.storedAs).toStringList();
}

void rememberList(std::string_view name, const QStringList& items) {
    QSettings().setValue(settingNamed(name).details.storedAs, items);
}

SettingValues rememberedValues() {
    SettingValues values;
    for (const Setting& setting : settingTable()) {
        if (!setting.details.storedAs || !setting.isTakenBy(values.settings))
            continue;
        const bool isList = setting.type.kind == SettingType::Kind::List;
        try {
            for (const QString& text : isList ? rememberedList(setting.name) : QStringList(remembered(setting.name)))
                setting.type.set(values, text.toStdString());
        } catch (const Error&) { // the file was edited, and the default holds
        }
    }
    return values;
}

} // namespace layerscope
