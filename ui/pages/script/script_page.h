// The Training page: a recorded script's memory, time and loss as it runs, what was found, and its output.
#pragma once

#include "ui/pages/page.h"

class QComboBox;
class QLabel;
class QToolButton;

namespace layerscope {

class ChartPanel;
class FindingsPane;
class OutputPane;

class ScriptPage : public Page {
    Q_OBJECT

public:
    explicit ScriptPage(QWidget* parent = nullptr);

    void showEntries(const RunLibrary& list) override;
    bool suits(const Run& run) const override { return run.script.has_value(); }
    std::optional<Export> csvExport() const override;

signals:
    void rankChosen(const std::string& rank);

private:
    QWidget* makeBar();
    /// As the user has chosen, or else by epoch once there are several.
    XUnit unit() const;
    void showBar(const Script& script);
    void showCharts();
    void stopScript();

    std::shared_ptr<const Run> m_run;
    std::optional<XUnit> m_chosenUnit;
    /// The recording whose script has been interrupted. Stopping it again kills it.
    std::string m_interrupted;

    QLabel* m_state;
    QComboBox* m_rank;
    QComboBox* m_unit;
    QToolButton* m_stop;
    ChartPanel* m_memory;
    ChartPanel* m_times;
    ChartPanel* m_loss;
    FindingsPane* m_findings;
    OutputPane* m_output;
};

} // namespace layerscope
