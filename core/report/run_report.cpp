#include "core/report/run_report.h"

#include "core/base/text.h"
#include "core/report/charts/report_charts.h"
#include "core/report/compare/comparison_tables.h"
#include "core/report/findings.h"
#include "core/report/kinds/layer_table.h"
#include "core/report/kinds/names.h"
#include "core/report/run_json.h"
#include "core/report/sections/conditions.h"
#include "core/report/sections/forecast.h"
#include "core/report/sections/values.h"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <iterator>

namespace layerscope {
namespace {

Content contentOf(const std::shared_ptr<const Run>& run, const ReportOptions& options, Detail detail) {
    if (options.by == View::Batch) {
        const Section sweep = sweepSection({run});
        return {{sweep}, sweep.table};
    }
    const auto kind = kindOf(*run);
    Content content = !options.by                   ? kind->overview(options, detail)
                      : *options.by <= View::Kernel ? kind->layers(static_cast<Grouping>(*options.by), options, detail)
                                                    : kind->memory(options, detail);
    if (!run->sweep.empty())
        content.sections.push_back(sweepSection({run}));
    return content;
}

/// Adds the tables that the overview lacks, since a page has room for all of them.
void addOtherTables(Sections& sections, const Run& run, const ReportOptions& options) {
    const auto add = [&](Section section) {
        if (section.table.rows > 0 && std::ranges::count(sections, section.heading, &Section::heading) == 0)
            sections.push_back(std::move(section));
    };
    if (run.history || !forecastLevels(run).empty())
        add(kindOf(run)->memory({}, Detail::Full).sections.at(0));
    for (const Section& section : run.values&& run.kind() != RunKind::Values ? valueSections(run) : Sections())
        sections.push_back(section);
    add(layerSection(run, Grouping::Tree, options.depth, Detail::Full));
    if (run.kind() != RunKind::Values)
        add(layerSection(run, Grouping::Operator, std::nullopt, Detail::Full));
}

Section conditionsSection(const Run& run) {
    return {.heading = "Conditions",
            .paragraphs = {"File: " + fileName(run.file), run.label.date.empty() ? "" : "Started: " + run.label.date,
                           run.execution ? "PyTorch " + run.execution->conditions.libTorchVersion : ""}};
}

Document runDocument(const std::shared_ptr<const Run>& run, const ReportOptions& options, Detail detail) {
    Content content = contentOf(run, options, detail);
    Sections& sections = content.sections;
    if (detail == Detail::Summary && options.by == View::Batch) // its rows name the run
        return {.sections = std::move(sections)};

    Document document{detail == Detail::Summary ? run->name() : fullName(*run), conditionsText(*run)};
    document.findings = findingsOf(*run, options);
    if (detail == Detail::Summary && content.opensWithVerdict) // it has said these already
        std::erase_if(document.findings,
                      [](const Finding& it) { return isOneOf(it.code, "fits card") || it.code == "does not fit"; });
    for (const Notice& notice :
         detail != Detail::Summary || run->kind() == RunKind::Script ? run->notices : Notices()) {
        if (!isFinding(notice.code))
            document.notices.push_back(options.wording(notice));
    }
    if (detail != Detail::Summary || !content.opensWithVerdict)
        document.headlines = kindOf(*run)->headlines();
    if (detail == Detail::FullWithCharts) {
        Section charts = chartsSection(chartsOf(run));
        if (Drawing graph = options.drawGraph ? options.drawGraph(run) : Drawing(); !graph.title.empty())
            charts.drawings.push_back(std::move(graph));
        if (!charts.drawings.empty())
            sections.insert(content.opensWithVerdict ? sections.end() : sections.begin(), std::move(charts));
    }
    if (detail != Detail::Summary) {
        if (!options.by)
            addOtherTables(sections, *run, options);
        sections.push_back(conditionsSection(*run));
    }
    sections.insert(sections.begin(), {.paragraphs = {movesText(*run)}});
    document.sections = std::move(sections);
    return document;
}

} // namespace

Report runReport(const std::shared_ptr<const Run>& run, const ReportOptions& options) {
    return {[=](Detail detail) { return runDocument(run, options, detail); },
            [=] { return contentOf(run, options, Detail::Summary).table; }, [=] { return runJson(*run, options); }};
}

} // namespace layerscope
