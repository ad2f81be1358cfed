// The icicle chart with the choice of which cost it shows.
#pragma once

#include "ui/charts/chart_panel.h"

class QComboBox;

namespace layerscope {

class IciclePanel : public ChartPanel {
    Q_OBJECT

public:
    IciclePanel();

    void setRun(std::shared_ptr<const Run> run);

private:
    /// The key of the cost that the user has chosen, to show wherever a run has it. Traces keep their own.
    QString& chosen() { return m_run->kind() == RunKind::Trace ? m_chosenForTraces : m_chosen; }
    void redraw();

    std::shared_ptr<const Run> m_run;
    QComboBox* m_cost;
    QString m_chosen;
    QString m_chosenForTraces;
};

} // namespace layerscope
