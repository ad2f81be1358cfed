// How a recorded script stands, with the choice of its rank and of epochs or steps, and the button that stops it.
#pragma once

#include "core/model/run.h"

#include <QWidget>

class QComboBox;
class QLabel;
class QToolButton;

namespace layerscope {

class ScriptBar : public QWidget {
    Q_OBJECT

public:
    explicit ScriptBar(QWidget* parent = nullptr);

    /// It must have its script.
    void setRun(std::shared_ptr<const Run> run);
    /// As the user has chosen, or else by epoch once there are several.
    XUnit unit() const;

signals:
    void unitChosen();
    void rankChosen(const std::string& rank);

private:
    void showRanks(const Script& script);
    void stopScript();

    std::shared_ptr<const Run> m_run;
    std::optional<XUnit> m_chosenUnit;
    /// The recording whose script has been interrupted. Stopping it again kills it.
    std::string m_interrupted;

    QLabel* m_state;
    QComboBox* m_rank;
    QComboBox* m_unit;
    QToolButton* m_stop;
};

} // namespace layerscope
