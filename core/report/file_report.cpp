#include "core/report/file_report.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/csv.h"
#include "core/report/json_values.h"
#include "core/report/text_table.h"

#include <fmt/format.h>

namespace layerscope {

namespace {

std::string valueLines(const FileContents& contents, const std::vector<int>& values) {
    constexpr std::size_t longest = 100;
    std::vector<TextLine> lines;
    for (const int index : values) {
        const FileValue& value = contents.values[index];
        lines.push_back({contents.pathOf(index), value.type,
                         value.text.size() > longest ? value.text.substr(0, longest) + "\u2026" : value.text});
    }
    return aligned(lines, {false, false, false});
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

std::string figureText(const std::optional<double>& value) {
    return value ? fmt::format("{:.6g}", *value) : std::string(unknownText);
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

std::string contentsText(const Model& model, const Wording& wording) {
    const FileContents& contents = *model.contents;
    std::vector<std::string> shares;
    for (const auto& share : byteShares()) {
        if (const std::int64_t bytes = contents.shares.*share.bytes; bytes > 0)
            shares.push_back(bytesText(bytes) + " " + lowercase(share.title));
    }
    std::string text = aligned({{"File", formatText(model)}, {"Bytes", join(shares, ", ")}}, {false, false});
    if (const auto names = contents.unsafeImports(); !names.empty())
        text += printable("Imports beyond PyTorch's safe list: " + shortList(names, 40)) + "\n";
    constexpr std::size_t mostValues = 20;
    auto values = model.hasGraph() ? std::vector<int>() : plainValues(contents);
    std::sort(values.begin(), values.end()); // the outermost first
    const std::size_t count = values.size();
    values.resize(std::min(count, mostValues));
    if (count > 0)
        text += "\n" + valueLines(contents, values);
    if (count > mostValues)
        text += "(" +
                wording({.text = fmt::format("There are {} more.", count - mostValues), .remedy = Remedy::ListValues}) +
                ")\n";
    return text;
}

std::string valuesText(const FileContents& contents) {
    return valueLines(contents, inTreeOrder(contents));
}

std::string valuesCsv(const FileContents& contents) {
    std::string csv = csvLine({"path", "type", "value"});
    for (const int index : inTreeOrder(contents))
        csv += csvLine({contents.pathOf(index), contents.values[index].type, contents.values[index].text});
    return csv;
}

std::vector<std::pair<std::string, std::string>> statisticsLines(const TensorStatistics& statistics) {
    const double share =
        100 * static_cast<double>(statistics.zeros) / static_cast<double>(std::max<std::int64_t>(statistics.count, 1));
    return {{"Min", figureText(statistics.min)},   {"Max", figureText(statistics.max)},
            {"Mean", figureText(statistics.mean)}, {"Zeros", percentText(share)},
            {"NaN", groupedText(statistics.nans)}, {"Inf", groupedText(statistics.infinities)}};
}

std::string statisticsJson(const std::string& path, const StoredTensor& tensor, const TensorStatistics& statistics) {
    return reportText({{"path", path},
                       {"shape", tensor.spec.shape},
                       {"dtype", dtypeName(tensor.spec.dtype)},
                       {"count", statistics.count},
                       {"min", orNull(statistics.min)},
                       {"max", orNull(statistics.max)},
                       {"mean", orNull(statistics.mean)},
                       {"zeros", statistics.zeros},
                       {"nan", statistics.nans},
                       {"inf", statistics.infinities},
                       {"histogram", statistics.histogram},
                       {"note", orNull(statistics.note)}});
}

std::string faultText(const WeightCheck::Fault& fault) {
    return fmt::format("{} NaN, {} Inf", groupedText(fault.nans), groupedText(fault.infinities));
}

std::string checkText(const WeightCheck& check) {
    const std::string tensors = groupedText(check.checked) + (check.checked == 1 ? " tensor" : " tensors");
    return (check.faults.empty()
                ? fmt::format("No NaN or Inf in {}.", tensors)
                : fmt::format("NaN or Inf in {} of {}.", groupedText(std::ssize(check.faults)), tensors)) +
           (check.skipped > 0 ? fmt::format(" The values of {} more cannot be read.", groupedText(check.skipped)) : "");
}

std::string checkJson(const FileContents& contents, const WeightCheck& check) {
    Json faults = Json::array();
    for (const auto& fault : check.faults)
        faults.push_back({{"path", contents.pathOf(fault.value)}, {"nan", fault.nans}, {"inf", fault.infinities}});
    return reportText({{"checked", check.checked}, {"skipped", check.skipped}, {"faults", faults}});
}

std::string checkCsv(const FileContents& contents, const WeightCheck& check) {
    std::string csv = csvLine({"path", "nan", "inf"});
    for (const auto& fault : check.faults)
        csv += csvLine({contents.pathOf(fault.value), fault.nans, fault.infinities});
    return csv;
}

} // namespace layerscope
