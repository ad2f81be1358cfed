#include "core/report/formats/json_format.h"

#include "core/report/formats/formats.h"

#include <cmath>

namespace layerscope {
namespace {

struct CellToJson {
    Json operator()(std::monostate /*unknown*/) const { return nullptr; }
    Json operator()(const std::vector<TensorSpec>& specs) const {
        Json list = Json::array();
        for (const auto& spec : specs)
            list.push_back({{"shape", spec.shape}, {"dtype", dtypeName(spec.dtype)}});
        return list;
    }
    Json operator()(double value) const { return std::isfinite(value) ? Json(value) : Json(); }
    Json operator()(const auto& value) const { return value; }
};

} // namespace

Json orNull(std::string_view text) {
    return text.empty() ? Json() : Json(text);
}

Json cellJson(const Cell& cell) {
    return std::visit(CellToJson(), cell);
}

Json tableJson(const Table& table) {
    Json rows = Json::array();
    for (std::size_t row = 0; row < table.rows; ++row) {
        Json& object = rows.emplace_back(Json::object());
        for (const TableColumn& each : table.columns) {
            if (!each.key.empty())
                object[each.key] = cellJson(each.cell(row));
        }
    }
    return rows;
}

Json findingsJson(const Findings& findings) {
    Json list = Json::array();
    for (const Finding& finding : findings)
        list.push_back({{"code", finding.code},
                        {"severity", nameOf(finding.severity)},
                        {"text", finding.sentences()},
                        {"layer", orNull(finding.layer)},
                        {"file", orNull(finding.line.file)},
                        {"line", finding.line.file.empty() ? Json() : Json(finding.line.number)}});
    return list;
}

std::string writeJson(const Report& report) {
    return report.json().dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace layerscope
