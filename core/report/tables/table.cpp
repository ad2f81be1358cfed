#include "core/report/tables/table.h"

#include "core/base/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <stdexcept>

namespace layerscope {

std::size_t Table::placeOf(std::string_view key) const {
    const auto found = std::ranges::find(columns, key, &TableColumn::key);
    if (found == columns.end())
        throw std::out_of_range(fmt::format("no column '{}'", key));
    return found - columns.begin();
}

void Table::addConstant(std::string key, Cell cell) {
    columns.push_back({.key = std::move(key), .cell = [cell = std::move(cell)](std::size_t) { return cell; }});
}

Table namedValues(std::string_view nameTitle, std::string_view valueTitle, std::vector<NamedValue> values, Unit unit) {
    ListTable table(std::move(values));
    table.add("", nameTitle, Unit::Text, &NamedValue::name);
    table.add("", valueTitle, unit, &NamedValue::value);
    table.depth = table.byRow<int>(&NamedValue::depth);
    table.needsTitles = false;
    return table;
}

Table forPeople(Table table) {
    std::erase_if(table.columns, [](const TableColumn& each) { return each.title.empty(); });
    return table;
}

Table forPrograms(Table table) {
    std::erase_if(table.columns, [](const TableColumn& each) { return each.key.empty(); });
    return table;
}

Table withEmptyColumnsHidden(Table table) {
    for (std::size_t place = 1; place < table.columns.size(); ++place) {
        std::size_t row = 0;
        while (row < table.rows && table.columns[place].text(row) == unknownText)
            ++row;
        if (row == table.rows)
            table.columns[place].title.clear();
    }
    return table;
}

Table withRows(Table table, std::vector<std::size_t> rows) {
    const ListTable chosen(std::move(rows));
    const auto redirect = [&]<typename Value>(std::function<Value(std::size_t)>& ofRow) {
        if (ofRow)
            ofRow = chosen.byRow<Value>(std::move(ofRow));
    };
    for (TableColumn& each : table.columns) {
        redirect(each.cell);
        redirect(each.shown);
    }
    redirect(table.depth);
    table.rows = chosen.rows;
    return table;
}

Table downToDepth(Table table, int depth) {
    std::vector<std::size_t> rows;
    for (std::size_t row = 0; row < table.rows; ++row) {
        if (!table.depth || table.depth(row) <= depth)
            rows.push_back(row);
    }
    return withRows(std::move(table), std::move(rows));
}

ShortTable shortened(const Table& table, std::size_t most) {
    if (table.rows <= most)
        return {table};

    std::map<int, std::size_t> rowsAtDepth;
    for (std::size_t row = 0; table.depth && row < table.rows; ++row)
        ++rowsAtDepth[table.depth(row)];
    int depth = -1;
    for (std::size_t rows = 0; rowsAtDepth[depth + 1] > 0 && rows + rowsAtDepth[depth + 1] <= most;)
        rows += rowsAtDepth[++depth];
    if (depth >= 0)
        return {downToDepth(table, depth),
                fmt::format("Rows below depth {} are left out. CSV and JSON have them all.", depth)};

    const std::size_t stride = (table.rows + most - 1) / most;
    std::vector<std::size_t> rows;
    for (std::size_t row = 0; row + 1 < table.rows; row += stride)
        rows.push_back(row);
    rows.push_back(table.rows - 1);
    return {withRows(table, std::move(rows)),
            fmt::format("One row in {} is shown. CSV and JSON have them all.", stride)};
}

} // namespace layerscope
