#include "core/report/devices_report.h"

#include "core/report/formats/json_format.h"
#include "core/report/sections/conditions.h"

#include <fmt/format.h>

namespace layerscope {

Report devicesReport(const DeviceList& list) {
    ListTable table(list.devices);
    table.add("id", "Id", Unit::Text, &Device::id);
    table.add("", "Device", Unit::Text,
              [](auto& it) { return deviceText(it) + (it.python.empty() ? "" : ", through " + it.python); });
    table.add("name", &Device::name);
    table.add("kind", [](auto& it) { return textCell(nameOf(it.kind)); });
    table.add("memory_bytes", [](auto& it) { return it.memoryBytes > 0 ? Cell(it.memoryBytes) : Cell(); });
    table.add("available", &Device::available);
    table.add("reason", [](auto& it) { return textCell(it.unavailableBecause); });
    table.add("free_bytes", [](auto& it) { return cellOf(it.freeBytes); });
    table.add("host", [](auto& it) { return textCell(it.host); });
    table.add("python", [](auto& it) { return textCell(it.python); });
    table.needsTitles = false;

    Sections sections{{.table = table}};
    Json devices = tableJson(table);
    for (std::size_t place = 0; place < list.devices.size(); ++place) {
        sections.push_back({.paragraphs = {list.devices[place].advice}});
        devices[place]["engine"] = nameOf(list.devices[place].python.empty() ? Engine::LibTorch : Engine::Python);
    }
    sections.push_back({.paragraphs = {fmt::format("LibTorch {}, {} CPU threads by default", list.libTorchVersion,
                                                   list.defaultThreads)}});
    return reportOf({.title = "Devices", .sections = std::move(sections)}, table,
                    {{"devices", devices}, {"libtorch", list.libTorchVersion}, {"threads", list.defaultThreads}});
}

} // namespace layerscope
