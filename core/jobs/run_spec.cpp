#include "core/jobs/run_spec.h"

#include <QDateTime>
#include <QUuid>

namespace layerscope {

RunLabel newRunLabel() {
    return {.id = QUuid::createUuid().toString(QUuid::Id128).toStdString(),
            .date = QDateTime::currentDateTimeUtc().toString(Qt::ISODateWithMs).toStdString()};
}

RunSettings RunSpec::engineSettings() const {
    RunSettings given = tokenized.value_or(settings);
    if (const auto* forecast = settings.as<ForecastTask>()) {
        given.engine = Engine::LibTorch;
        // Of a card, only its generation decides which kernels run.
        const Card generation{.computeCapability = forecast->card.value_or(Card()).computeCapability};
        if (forecast->serving) { // the rest follows from one sequence with plain weights
            given.batch = 1;
            given.quantization = Quantization::None;
        }
        given.task = ForecastTask{.training = forecast->training, .card = generation, .serving = forecast->serving};
    }
    if (settings.judgesValues())
        given.engine = Engine::Python;
    // A dry run and a forecast need no device, so they stay here unless the Python engine is asked for.
    if (given.onShapesAlone() && given.engine != Engine::Python)
        given.host.clear();
    return given;
}

Notice RunSpec::cannotRun(Notice cause) const {
    cause.text.insert(0, "Cannot run " + fileName(model->file) + ": ");
    return cause;
}

} // namespace layerscope
