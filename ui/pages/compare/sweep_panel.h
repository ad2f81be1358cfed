// Throughput and memory against the batch size, with the button that sweeps it.
#pragma once

#include "ui/pages/compare/shown_comparison.h"

#include <QWidget>

class QComboBox;
class QLabel;

namespace layerscope {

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
    ChartPanel* m_throughput;
    ChartPanel* m_memory;
};

} // namespace layerscope
