// The settings of a training run, with its Train button.
#pragma once

#include "core/workspace/workspace.h"

#include <QWidget>

class QCheckBox;
class QComboBox;
class QLineEdit;
class QSpinBox;
class QStringListModel;

namespace layerscope {

class TrainBar : public QWidget {
    Q_OBJECT

public:
    /// A forecast has no epochs, and the names of its fields start with "forecast ".
    enum class Use { Training, Forecast };

    TrainBar(QAction* start, Use use, QWidget* parent = nullptr);

    /// Adds it after the batch size.
    void addBeforeTraining(QWidget* widget);
    /// Leaves only the batch size.
    void setInference(bool inference);
    /// The toolbar's autocast holds unless a mixed precision is chosen here, so "off" gives way to its name.
    void showAutocast(MixedPrecision autocast);

    /// Shows how a training run was set up. For any other entry, only what belongs to another model is cleared.
    void showSettings(const Entry& entry);
    TrainSettings training() const;
    /// Unset means the input's own batch size.
    std::optional<int> batch() const;

private:
    QSpinBox* m_epochs;
    QSpinBox* m_steps;
    QSpinBox* m_batch;
    QComboBox* m_optimizer;
    QComboBox* m_mixedPrecision;
    QCheckBox* m_recompute;
    QLineEdit* m_frozen;
    QStringListModel* m_paths;
    std::string m_file;
};

} // namespace layerscope
