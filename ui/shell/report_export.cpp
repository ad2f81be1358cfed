#include "ui/shell/report_export.h"

#include "core/base/error.h"
#include "core/report/charts/report_charts.h"
#include "core/report/charts/svg.h"
#include "core/report/graph/svg.h"
#include "core/report/html_report.h"
#include "core/workspace/graphs.h"
#include "ui/style/qt_text.h"

namespace layerscope {
namespace {

ReportPicture graphPicture(const std::shared_ptr<const Run>& run) {
    try {
        const ModelGraph model = foldedGraph(run, *loadOperatorLog(*run));
        const std::string svg = svgText(laidOut(pictureOf(model, fittingOpening(model), {&usualCostOf(*run)})), "");
        return {"Graph", "data:image/svg+xml;base64," + qtText(svg).toUtf8().toBase64().toStdString()};
    } catch (const Error& error) {
        return {error.what()};
    }
}

} // namespace

Export reportExport(const RunLibrary& library) {
    const auto render = [&library](const QString& /*extension*/) {
        if (!library.current())
            throw Error("The run is no longer in the list, so there is nothing to report.");
        const auto run = library.current()->shown();
        std::vector<ReportPicture> pictures;
        for (const Chart& chart : chartsOf(run))
            pictures.push_back(
                {chart.title, "data:image/svg+xml;base64," + qtText(svgText(chart)).toUtf8().toBase64().toStdString()});
        if (mayHaveGraph(*run))
            pictures.push_back(graphPicture(run));
        return qtText(htmlReport(*run, pictures)).toStdString(); // a name need not be valid UTF-8
    };
    return {QObject::tr("Export Report"),
            {QObject::tr("Web page (*.html)")},
            qtText(library.current()->run->file),
            "report",
            render};
}

} // namespace layerscope
