#include "core/report/formats/report.h"

#include "core/report/formats/json_format.h"

namespace layerscope {

Report reportOf(const Document& document, const Table& table, const Json& json) {
    return {[=](Detail /*detail*/) { return document; }, [=] { return table; }, [=] { return json; }};
}

Report listReport(const Document& document, const Table& table, const std::string& key) {
    Report report = reportOf(document, table, {});
    report.json = [=] { return Json::object({{key, tableJson(table)}}); };
    return report;
}

} // namespace layerscope
