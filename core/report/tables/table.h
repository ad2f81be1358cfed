// The one kind of table, which every format writes and the window shows.
#pragma once

#include "core/report/tables/cell.h"

#include <functional>
#include <memory>

namespace layerscope {

struct TableColumn {
    /// Its name in CSV and JSON. Keys are a contract. A column without one is only for people.
    std::string key;
    /// A column without a title is only for programs.
    std::string title;
    Unit unit = Unit::Text;
    std::function<Cell(std::size_t row)> cell;
    /// Set where people see other words than the cell's own.
    std::function<std::string(std::size_t row)> shown;

    std::string text(std::size_t row) const { return shown ? shown(row) : displayText(cell(row), unit); }
};

/// Its cells are made when they are read, so a table of 100,000 layers is cheap to make and to copy.
struct Table {
    std::size_t rows = 0;
    std::vector<TableColumn> columns;
    /// Set for a tree, whose first column is indented by it.
    std::function<int(std::size_t row)> depth;
    /// False where a terminal needs no line of titles.
    bool needsTitles = true;

    /// The place of the column with this key. Throws std::out_of_range if there is none.
    std::size_t placeOf(std::string_view key) const;
    /// Adds a column for programs that has the same cell in every row.
    void addConstant(std::string key, Cell cell);
};

/// Builds a Table with a row for each item. The columns keep the items alive.
template <typename Item>
class ListTable : public Table {
public:
    using CellOf = std::function<Cell(const Item&)>;
    using TextOf = std::function<std::string(const Item&)>;

    explicit ListTable(std::shared_ptr<const std::vector<Item>> items) : m_items(std::move(items)) {
        rows = m_items->size();
    }
    explicit ListTable(std::vector<Item> items)
        : ListTable(std::make_shared<const std::vector<Item>>(std::move(items))) {}

    void add(std::string_view key, std::string_view title, Unit unit, CellOf cell, TextOf shown = {}) {
        columns.push_back(
            {std::string(key), std::string(title), unit, byRow(std::move(cell)), byRow(std::move(shown))});
    }
    /// A column that is only for programs.
    void add(std::string_view key, CellOf cell) { add(key, "", Unit::Text, std::move(cell)); }

    template <typename Value>
    std::function<Value(std::size_t)> byRow(std::function<Value(const Item&)> ofItem) const {
        if (!ofItem)
            return {};
        return [items = m_items, ofItem = std::move(ofItem)](std::size_t row) { return ofItem((*items)[row]); };
    }

private:
    std::shared_ptr<const std::vector<Item>> m_items;
};

struct NamedValue {
    std::string name;
    std::string value;
    int depth = 0;
};

/// Two columns for people, whose titles a terminal leaves out. Only Unit::Text aligns the values to the left.
Table namedValues(std::string_view nameTitle, std::string_view valueTitle, std::vector<NamedValue> values,
                  Unit unit = Unit::Number);

/// Only the columns that have a title.
Table forPeople(Table table);
/// Only the columns that have a key.
Table forPrograms(Table table);
/// Takes the title from each column, but the first, that is unknown in every row.
Table withEmptyColumnsHidden(Table table);

/// Only these rows, in this order.
Table withRows(Table table, std::vector<std::size_t> rows);
/// Without the rows of a tree that are below `depth`.
Table downToDepth(Table table, int depth);

struct ShortTable {
    Table table;
    /// What was left out; "" for nothing.
    std::string note;
};

/// About `most` rows: the upper levels of a tree, or else rows at even intervals and the last.
ShortTable shortened(const Table& table, std::size_t most);

} // namespace layerscope
