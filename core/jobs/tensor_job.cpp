#include "core/jobs/tensor_job.h"

#include "core/formats/values/tensor_values.h"

namespace layerscope {

TensorJob::TensorJob(std::shared_ptr<const FileContents> contents, std::optional<int> tensor, QObject* parent)
    : QObject(parent) {
    m_thread.start([this, contents = std::move(contents), tensor] { work(*contents, tensor); });
}

TensorJob::~TensorJob() {
    m_stopping = true;
    m_thread.waitForDone();
}

void TensorJob::work(const FileContents& contents, std::optional<int> tensor) {
    // Through this object's own queue, so that nothing arrives after it has gone.
    const auto announce = [this](auto action) { QMetaObject::invokeMethod(this, action, Qt::QueuedConnection); };
    int shown = 0;
    const Proceed proceed = [&](double done) {
        if (const auto percent = static_cast<int>(100 * done); std::exchange(shown, percent) != percent)
            announce([this, percent] { emit progressed(percent); });
        return !m_stopping;
    };
    try {
        if (tensor) {
            if (const auto found = tensorStatistics(contents, contents.tensors.at(*tensor), proceed))
                announce([this, statistics = *found] { emit summarised(statistics); });
        } else if (const auto found = checkWeights(contents, proceed)) {
            announce([this, check = *found] { emit checked(check); });
        }
    } catch (const std::exception& error) {
        announce([this, message = QString(error.what())] { emit failed(message); });
    }
}

} // namespace layerscope
