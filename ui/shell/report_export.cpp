#include "ui/shell/report_export.h"

#include "core/base/error.h"
#include "core/report/formats/formats.h"
#include "core/report/run_report.h"
#include "core/workspace/graphs.h"
#include "ui/style/qt_text.h"

namespace layerscope {

Export reportExport(const RunLibrary& library) {
    const auto render = [&library](const QString& extension) {
        if (!library.current())
            throw Error("The run is no longer in the list, so there is nothing to report.");
        const Report report = runReport(library.current()->shown(), {.drawGraph = graphDrawing});
        return qtText(formatWithExtension(extension.toStdString())->write(report))
            .toStdString(); // a name need not be valid UTF-8
    };
    return {QObject::tr("Export Report"),
            {QObject::tr("Web page (*.html)"), QObject::tr("Markdown (*.md)")},
            qtText(library.current()->run->file),
            "report",
            render};
}

} // namespace layerscope
