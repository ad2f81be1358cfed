#include "core/workspace/preferences/host_list.h"

#include "core/base/error.h"
#include "core/protocol/messages.h"

#include <QSettings>

namespace layerscope {
namespace {

/// The keys under it are a stored format.
QString groupOfHost(const std::string& name) {
    return "hosts/" + QString::fromStdString(name);
}

std::vector<Device> devicesIn(const std::string& line) {
    try {
        const auto message = line.empty() ? std::nullopt : decodeMessage(line);
        const auto* list = message ? std::get_if<DeviceList>(&*message) : nullptr;
        return list ? list->devices : std::vector<Device>();
    } catch (const Error&) {
        return {}; // connecting again lists them
    }
}

} // namespace

std::vector<Host> addedHosts() {
    QSettings settings;
    settings.beginGroup("hosts");
    std::vector<Host> hosts;
    for (const QString& name : settings.childGroups())
        hosts.push_back(hostNamed(name.toStdString()));
    return hosts;
}

Host hostNamed(const std::string& name) {
    QSettings settings;
    settings.beginGroup(groupOfHost(name));
    const auto text = [&](const char* key) { return settings.value(key).toString().toStdString(); };
    return {name,
            {text("python"), settings.contains("srun") ? std::optional(text("srun")) : std::nullopt,
             settings.value("shapesOnly").toBool()},
            devicesIn(text("devices"))};
}

void keepHost(const Host& host) {
    forgetHost(host.name);
    DeviceList list{host.devices};
    for (Device& device : list.devices)
        device.freeBytes.reset(); // it would be out of date
    QSettings settings;
    settings.beginGroup(groupOfHost(host.name));
    settings.setValue("python", QString::fromStdString(host.options.python));
    settings.setValue("shapesOnly", host.options.shapesOnly);
    settings.setValue("devices", QString::fromStdString(encode(Message(list))));
    if (host.options.srun)
        settings.setValue("srun", QString::fromStdString(*host.options.srun));
}

void forgetHost(const std::string& name) {
    QSettings().remove(groupOfHost(name));
}

} // namespace layerscope
