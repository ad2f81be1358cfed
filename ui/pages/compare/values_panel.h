// A run's check of values: its error by layer, and the lines of Python that cure it.
#pragma once

#include "core/model/run.h"

#include <QWidget>

namespace layerscope {

class ChartPanel;
class CodeView;

class ValuesPanel : public QWidget {
    Q_OBJECT
public:
    /// `name` is that of its chart.
    explicit ValuesPanel(const QString& name, QWidget* parent = nullptr);

    /// Null for none, and `whyEmpty` is then shown.
    void setRun(std::shared_ptr<const Run> run, const QString& whyEmpty);
    const std::shared_ptr<const Run>& run() const { return m_run; }
    void selectLayer(const std::string& path);

signals:
    void layerSelected(const std::string& path);

private:
    std::shared_ptr<const Run> m_run;
    ChartPanel* m_chart;
    CodeView* m_cure;
};

} // namespace layerscope
