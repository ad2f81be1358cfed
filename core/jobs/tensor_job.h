// Reads the values of one tensor, or checks all of them, in the background.
#pragma once

#include "core/jobs/launch/background.h"
#include "core/model/layers/file_contents.h"
#include "core/model/tensors/tensor_statistics.h"

#include <QObject>

#include <memory>

namespace layerscope {

/// Destroying it stops it.
class TensorJob : public QObject {
    Q_OBJECT

public:
    /// `tensor` is an index in the contents' tensors; without one, all are checked.
    TensorJob(std::shared_ptr<const FileContents> contents, std::optional<int> tensor, QObject* parent = nullptr);

signals:
    void progressed(int percent);
    /// Exactly one of these comes last.
    void summarised(const layerscope::TensorStatistics& statistics);
    void checked(const layerscope::WeightCheck& check);
    void failed(const QString& message);

private:
    void work(const FileContents& contents, std::optional<int> tensor, const Background::Ticket& ticket);

    Background m_background;
};

} // namespace layerscope
