#include "core/report/text_report.h"

#include "core/analysis/memory/growth.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/report/file_report.h"
#include "core/report/history_table.h"
#include "core/report/summary.h"
#include "core/report/text_table.h"
#include "core/report/trace_report.h"

#include <algorithm>

namespace layerscope {
namespace {

std::vector<const Column*> textColumns(const Run& run, Grouping grouping) {
    auto shown = columnsOf(run);
    std::erase_if(shown, [&](const Column* each) {
        if (!run.execution && !run.trace)
            return each->key == "depth";
        if (grouping == Grouping::Kernel && isOneOf(each->key, "type calls flops"))
            return true;
        if (grouping == Grouping::Operator && isOneOf(each->key, "type output_shapes params calls"))
            return each->key != "calls";
        return !each->isDefault(run);
    });
    return shown;
}

std::string cellText(const Run& run, const Row& row, Grouping grouping, const Column& source) {
    // A kernel's name can have thousands of characters.
    constexpr std::size_t longestKernelName = 90;
    if (source.key == "path" && grouping == Grouping::Kernel && row.path.size() > longestKernelName)
        return "  " + row.path.substr(0, longestKernelName - 1) + "\u2026";
    if (source.key == "path")
        return std::string(grouping == Grouping::Layer ? 0 : 2 * row.depth, ' ') + rowName(run, row, grouping);
    if (source.key == "output_shapes" && row.outputs.size() > 2)
        return displayText(std::vector{row.outputs[0]}, source.unit) + " +" + std::to_string(row.outputs.size() - 1);
    return displayText(source.cell(row), source.unit);
}

} // namespace

std::string historyTableText(const HistoryTable& table, std::size_t mostRows) {
    const auto known = table.columnsWithValues();
    std::vector<TextLine> lines(1);
    for (const auto index : known)
        lines[0].push_back(table.columns[index].title);

    const std::size_t stride = (table.rows.size() + mostRows - 1) / mostRows;
    for (std::size_t row = 0; row < table.rows.size(); ++row) {
        if (row % stride != 0 && row + 1 != table.rows.size())
            continue;
        TextLine& line = lines.emplace_back();
        for (const auto index : known)
            line.push_back(displayText(table.rows[row][index], table.columns[index].unit));
    }
    return aligned(lines, std::vector(known.size(), true)) +
           (stride > 1 ? "(One row in " + std::to_string(stride) + "  is shown. CSV and JSON have them all.)\n" : "");
}

std::string headingText(const Run& run) {
    std::vector<std::string> figures;
    for (const auto& headline : headlines(run)) {
        if (numberIn(headline.value))
            figures.push_back(displayText(headline.value, headline.unit) + " " + headline.label);
    }
    const std::string moves = movesText(run);
    return printable(run.name() + ": " + conditionsText(run)) + "\n" + join(figures, "   ") + "\n" +
           (moves.empty() ? "" : moves + "\n") + "\n";
}

std::string historyText(const Run& run) {
    const MemoryHistory history = run.history.value_or(MemoryHistory());
    std::string text = headingText(run) + historyTableText(historyTable(history), usualTextRows) + "\n";
    for (std::size_t i = 0; !run.execution && i < history.series.size(); ++i)
        text += printable(history.series[i].name) + ": " + seriesText(history.series[i]) + "\n";
    if (const StepMoment* peak = peakOf(run.step)) {
        std::vector<TextLine> lines;
        for (const auto& part : memoryParts())
            lines.push_back({"", std::string(part.title), bytesText(peak->*part.bytes)});
        text += "One step peaks at " + bytesText(peak->total()) + " of " + memoryName(run) + ", in " +
                printable(momentText(run, *peak)) + ":\n" + aligned(lines, {false, false, true});
    }
    return text + printable(trendText(history)) + "\n";
}

std::string runText(const Run& run, Grouping grouping, int deepest, const Wording& wording) {
    const auto shown = textColumns(run, grouping);
    std::vector<TextLine> lines(1);
    std::vector<bool> toTheRight;
    for (const Column* each : shown) {
        lines[0].emplace_back(each->key == "path" && grouping >= Grouping::Operator ? "Operator" : each->titleFor(run));
        toTheRight.push_back(each->unit != Unit::Text);
    }
    for (const auto& row : tableOf(run, grouping)) {
        if (row.depth > deepest)
            continue;
        TextLine& line = lines.emplace_back();
        for (const Column* each : shown)
            line.push_back(cellText(run, row, grouping, *each));
    }
    return headingText(run) + aligned(lines, toTheRight) + (run.trace ? traceText(*run.trace) : "") +
           (!run.origin && run.model && run.model->contents ? "\n" + contentsText(*run.model, wording) : "");
}

std::string devicesText(const DeviceList& list) {
    std::vector<TextLine> lines;
    std::string advice;
    for (const auto& device : list.devices) {
        lines.push_back({device.id, deviceText(device) + (device.python.empty() ? "" : ", through " + device.python)});
        if (!device.advice.empty())
            advice += "\n" + printable(device.advice) + "\n";
    }
    return aligned(lines, {false, false}) + advice + "\nLibTorch " + list.libTorchVersion + ", " +
           std::to_string(list.defaultThreads) + " CPU threads by default\n";
}

} // namespace layerscope
