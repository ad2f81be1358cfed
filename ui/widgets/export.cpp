#include "ui/widgets/export.h"

#include "core/report/formats/csv_format.h"
#include "core/report/run_report.h"
#include "ui/style/qt_text.h"

#include <QObject>

namespace layerscope {

Export csvOf(const QString& source, const QString& subject, std::function<Table()> table) {
    return {QObject::tr("Export CSV"),
            {QObject::tr("CSV (*.csv)")},
            source,
            subject,
            [table = std::move(table)](const QString&) { return csvText(table()); }};
}

Export csvOf(const std::shared_ptr<const Run>& run, const QString& subject, const ReportOptions& options) {
    return csvOf(qtText(run->file), subject, runReport(run, options).table);
}

} // namespace layerscope
