// What a command has to say, apart from the format in which it is written.
#pragma once

#include "core/report/formats/finding.h"
#include "core/report/tables/table.h"

#include <nlohmann/json_fwd.hpp>

#include <functional>
#include <limits>

namespace layerscope {

using Json = nlohmann::ordered_json;

struct Headline {
    std::string label;
    Cell value;
    Unit unit;
    std::string meaning;
};

using Headlines = std::vector<Headline>;

/// A chart or a graph.
struct Drawing {
    std::string title;
    /// If it is "", the title says why nothing was drawn.
    std::string svg;
};

/// Any of its parts may be empty. They are written in this order.
struct Section {
    /// A terminal leaves it out.
    std::string heading;
    std::vector<std::string> paragraphs;
    std::vector<Drawing> drawings;
    Table table;
    std::vector<std::string> notes;
    /// A terminal shows no more of the table than this.
    std::size_t rowsInTerminal = std::numeric_limits<std::size_t>::max();
    /// Lines of source, which keep their indentation.
    std::string code;
};

using Sections = std::vector<Section>;

/// A web page or Markdown shows no more of a table than this.
constexpr std::size_t rowsOnPage = 5000;

/// What people read. All of its text is plain, and may come from a file, so each format must keep it as text.
struct Document {
    std::string title;
    /// Where its figures come from. Without them, a terminal leaves out the title and the headlines.
    std::string conditions;
    Headlines headlines;
    Findings findings;
    std::vector<std::string> notices;
    Sections sections;
};

enum class Detail {
    /// Only the answer and the findings, for a terminal.
    Summary,
    /// Also the notices and the other tables, for a page that is read on its own.
    Full,
    FullWithCharts,
};

/// A result in the three forms that formats are written from. A format asks for one, so only that one is made.
struct Report {
    std::function<Document(Detail)> document;
    /// The one table that a program would want.
    std::function<Table()> table;
    std::function<Json()> json;
};

/// For a small result, whose forms are all at hand.
Report reportOf(const Document& document, const Table& table, const Json& json);
/// Its JSON has the table's rows under `key`.
Report listReport(const Document& document, const Table& table, const std::string& key);

} // namespace layerscope
