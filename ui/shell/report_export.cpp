#include "ui/shell/report_export.h"

#include "core/report/comparison_report.h"
#include "core/report/formats/formats.h"
#include "core/report/run_report.h"
#include "core/workspace/graphs.h"
#include "core/workspace/source_lines.h"
#include "ui/pages/gpus/cards_panel.h"
#include "ui/style/qt_text.h"

namespace layerscope {

Export reportExport(const Runs& runs) {
    const auto render = [runs](const QString& extension) {
        const ReportOptions options{
            .prices = CardsPanel::prices(), .drawGraph = graphDrawing, .sourceLine = sourceLineOf};
        const Report report = runs.size() > 1 ? comparisonReport(runs, options) : runReport(runs[0], options);
        return qtText(formatWithExtension(extension.toStdString())->write(report))
            .toStdString(); // a name need not be valid UTF-8
    };
    return {QObject::tr("Export Report"),
            {QObject::tr("Web page (*.html)"), QObject::tr("Markdown (*.md)")},
            qtText(runs.at(0)->file),
            runs.size() > 1 ? "comparison" : "report",
            render};
}

} // namespace layerscope
