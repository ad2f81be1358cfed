#include "core/report/sections/contents.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/formats/json_format.h"

#include <fmt/format.h>

#include <algorithm>

namespace layerscope {
namespace {

/// The values that are no tensor and are outside the models and an optimizer's state: epoch, settings, metrics.
std::vector<int> plainValues(const FileContents& contents) {
    std::vector<bool> hidden(contents.values.size());
    std::vector<int> plain;
    for (const int index : inTreeOrder(contents)) {
        const FileValue& value = contents.values[index];
        const FileValue* parent = value.parent < 0 ? nullptr : &contents.values[value.parent];
        hidden[index] =
            value.role == FileValue::Role::Module ||
            (parent && (hidden[value.parent] || (parent->role == FileValue::Role::Optimizer && value.name == "state")));
        if (!hidden[index] && value.role == FileValue::Role::Plain)
            plain.push_back(index);
    }
    return plain;
}

} // namespace

const std::vector<ByteShare>& byteShares() {
    static const std::vector<ByteShare> shares{{"weight_bytes", "Weights", &ByteShares::weights},
                                               {"other_model_bytes", "Other models", &ByteShares::otherModels},
                                               {"optimizer_bytes", "Optimizer", &ByteShares::optimizer},
                                               {"rest_bytes", "The rest", &ByteShares::rest}};
    return shares;
}

std::string formatText(const Model& model) {
    const FileContents& contents = *model.contents;
    std::vector<std::string> parts{std::string(titleOf(model.kind)), contents.container, contents.version,
                                   bytesText(contents.shares.total())};
    std::erase(parts, "");
    return join(parts, " \u00b7 ");
}

Sections contentsSections(const Model& model, const Wording& wording) {
    const FileContents& contents = *model.contents;
    std::vector<std::string> shares;
    for (const auto& share : byteShares()) {
        if (const std::int64_t bytes = contents.shares.*share.bytes; bytes > 0)
            shares.push_back(bytesText(bytes) + " " + lowercase(share.title));
    }
    Section file{.heading = "File",
                 .table = namedValues("About", "The file", {{"File", formatText(model)}, {"Bytes", join(shares, ", ")}},
                                      Unit::Text)};
    if (const auto names = contents.unsafeImports(); !names.empty())
        file.notes = {"Imports beyond PyTorch's safe list: " + shortList(names, 40)};

    constexpr std::size_t mostValues = 20;
    auto places = model.hasGraph() ? std::vector<int>() : plainValues(contents);
    std::ranges::sort(places); // the outermost first
    Section values;
    if (places.size() > mostValues) {
        const std::string more = fmt::format("There are {} more.", places.size() - mostValues);
        values.notes = {"(" + wording({.text = more, .remedy = Remedy::ListValues}) + ")"};
        places.resize(mostValues);
    }
    values.table = valuesTable(contents, std::move(places));
    return {file, values};
}

void addContents(Json& report, const Model& model) {
    const FileContents& contents = *model.contents;
    report["container"] = contents.container;
    report["version"] = orNull(contents.version);
    report["bytes"]["file_bytes"] = contents.shares.total();
    for (const auto& share : byteShares())
        report["bytes"][std::string(share.key)] = contents.shares.*share.bytes;
    report["part"] = orNull(model.part);
    for (const char* key : {"parts", "imports"})
        report[key] = Json::array();
    for (const auto& part : contents.parts)
        report["parts"].push_back({{"key", part.key}, {"params", part.params}});
    for (const auto& import : contents.imports)
        report["imports"].push_back({{"name", import.name}, {"safe", import.safe}});
    report["values"] = tableJson(valuesTable(contents, plainValues(contents)));
}

/// Each followed by its children.
std::vector<int> inTreeOrder(const FileContents& contents) {
    std::vector<int> order;
    for (std::vector<int> waiting{0}; !waiting.empty();) {
        const FileValue& value = contents.values[order.emplace_back(waiting.back())];
        waiting.pop_back();
        for (int child = value.childCount; child-- > 0;)
            waiting.push_back(value.firstChild + child);
    }
    return order;
}

Table valuesTable(const FileContents& contents, std::vector<int> places) {
    constexpr std::size_t longest = 100;
    ListTable table(std::move(places));
    table.add("path", "Path", Unit::Text, [&contents](int place) { return contents.pathOf(place); });
    table.add("type", "Type", Unit::Text, [&contents](int place) { return contents.values[place].type; });
    table.add(
        "value", "Value", Unit::Text, [&contents](int place) { return contents.values[place].text; },
        [&contents](int place) {
            const std::string& text = contents.values[place].text;
            return text.size() > longest ? text.substr(0, longest) + "\u2026" : text;
        });
    table.needsTitles = false;
    return table;
}

} // namespace layerscope
