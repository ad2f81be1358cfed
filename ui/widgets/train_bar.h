// The settings of a training run, with its Train button.
#pragma once

#include "core/workspace/library/entry.h"
#include "core/workspace/settings/activity.h"

#include <QWidget>

class QComboBox;
class QStringListModel;

namespace layerscope {

class SettingsForm;

class TrainBar : public QWidget {
    Q_OBJECT

public:
    /// It is for training, or for a forecast of that. The names of a forecast's fields start with "forecast ".
    TrainBar(QAction* start, Activity activity, QWidget* parent = nullptr);

    /// Other rows may add their fields to it.
    SettingsForm& form() const { return *m_form; }
    /// The toolbar's autocast holds unless a mixed precision is chosen here, so "off" gives way to its name.
    void showAutocast(MixedPrecision autocast);

    /// Shows how a training run or a forecast was set up. For any other entry, only what belongs to another model is
    /// cleared.
    void showSettings(const Entry& entry);

private:
    SettingsForm* m_form;
    QWidget* m_batch = nullptr;
    QComboBox* m_mixedPrecision = nullptr;
    QStringListModel* m_paths;
    std::string m_file;
};

} // namespace layerscope
