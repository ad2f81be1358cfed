// The statistics and the histogram of the selected tensor, which it reads in the background.
#pragma once

#include "core/jobs/tensor_job.h"

#include <QWidget>

class QLabel;

namespace layerscope {

class ChartPanel;

class TensorPane : public QWidget {
    Q_OBJECT

public:
    explicit TensorPane(QWidget* parent = nullptr);

    /// `value` is an index in the contents' values, or -1.
    void showValue(const std::shared_ptr<const FileContents>& contents, int value);

private:
    void showStatistics(const TensorStatistics& statistics);

    QLabel* m_title;
    QLabel* m_note;
    std::vector<QLabel*> m_figures;
    ChartPanel* m_panel;
    std::unique_ptr<TensorJob> m_job;
};

} // namespace layerscope
