// Throughput and memory against the batch size, with the button that sweeps it.
#pragma once

#include "ui/pages/compare/shown_comparison.h"

#include <QWidget>

class QComboBox;
class QLabel;

namespace layerscope {

class BatchChart;
class ChartPanel;

class SweepPanel : public QWidget {
    Q_OBJECT
public:
    explicit SweepPanel(QAction* sweep, QWidget* parent = nullptr);

    void setComparison(const ShownComparison& shown);
    /// The powers of two up to the user's choice.
    std::vector<int> batchSizes() const;

private:
    QComboBox* m_largest;
    QLabel* m_notes;
    BatchChart* m_throughput;
    BatchChart* m_memory;
    ChartPanel* m_throughputPanel;
    ChartPanel* m_memoryPanel;
};

} // namespace layerscope
