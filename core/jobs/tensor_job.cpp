#include "core/jobs/tensor_job.h"

#include "core/formats/values/tensor_values.h"

namespace layerscope {

TensorJob::TensorJob(std::shared_ptr<const FileContents> contents, std::optional<int> tensor, QObject* parent)
    : QObject(parent) {
    m_background.start(
        [this, contents = std::move(contents), tensor](const auto& ticket) { work(*contents, tensor, ticket); },
        [this](const Notice& why) { emit failed(QString::fromStdString(why.text)); });
}

void TensorJob::work(const FileContents& contents, std::optional<int> tensor, const Background::Ticket& ticket) {
    int shown = 0;
    const Proceed proceed = [&](double done) {
        if (const auto percent = static_cast<int>(100 * done); std::exchange(shown, percent) != percent)
            ticket.post([this, percent] { emit progressed(percent); });
        return !ticket.cancelled();
    };
    if (tensor) {
        if (const auto found = tensorStatistics(contents, contents.tensors.at(*tensor), proceed))
            ticket.post([this, statistics = *found] { emit summarised(statistics); });
    } else if (const auto found = checkWeights(contents, proceed)) {
        ticket.post([this, check = *found] { emit checked(check); });
    }
}

} // namespace layerscope
