#include "ui/widgets/export.h"

#include <QObject>

namespace layerscope {

Export csvOf(const QString& source, const QString& subject, std::function<std::string()> render) {
    return {QObject::tr("Export CSV"),
            {QObject::tr("CSV (*.csv)")},
            source,
            subject,
            [render = std::move(render)](const QString&) { return render(); }};
}

} // namespace layerscope
