// The toolbar that chooses device, input, precision, threads and microbatch size.
#pragma once

#include "core/protocol/messages.h"
#include "core/workspace/library/entry.h"

#include <QToolBar>

class QComboBox;
class QLabel;
class QLineEdit;

namespace layerscope {

class DeviceBox;
class SettingField;

class RunToolbar : public QToolBar {
    Q_OBJECT

public:
    /// `run` comes before the choices, so that a narrow window never hides it. `after` follows them.
    RunToolbar(QAction* open, QAction* run, const QList<QAction*>& after, QWidget* parent = nullptr);

    void setDevices(const DeviceList& list);
    /// Shows the settings of this entry, or of none.
    void showEntry(const Entry* entry);
    /// Follows what a run of the entry has found out: which guess ran, or that its file is now another model.
    void showResult(const Entry& entry);
    void editInput();
    /// It starts no run.
    void chooseDevice(const Device& device);

    /// Device, engine, precision and threads.
    RunSettings choices() const;
    /// With the inputs and the microbatch size too. Throws Error if their text is wrong.
    RunSettings settings() const;

signals:
    /// The user has chosen another device, precision or number of threads.
    void choiceChanged();
    /// Also when it is that of an entry, which is no choice.
    void autocastShown(layerscope::MixedPrecision autocast);
    /// The user has pressed Enter in the input or the microbatch field.
    void inputEntered();
    void inputEdited();
    void hostRequested();
    /// The user has asked why the input is fixed.
    void adviceRequested(const layerscope::Notice& advice);

private:
    QLabel* addField(const QString& label, QWidget* field, const QString& name);
    /// Shows which guess ran, unless the user has typed something since.
    void showGuess(const Entry& entry);
    void setOwnInputs(const Inputs& inputs);
    void updateInputLabel();
    void showWhatApplies();

    QAction* m_run;
    /// For each field, the actions that stand for its label and itself.
    std::map<const QWidget*, std::array<QAction*, 2>> m_places;
    DeviceBox* m_device;
    QLineEdit* m_input;
    QLabel* m_inputLabel = nullptr;
    QAction* m_whyFixed = nullptr;
    QComboBox* m_precision;
    QComboBox* m_threads;
    SettingField* m_microbatch;
    bool m_hasEntry = false;
    /// Null for a log too.
    std::shared_ptr<const Model> m_model;
    /// The text that stands for the file's own inputs, or for the guess.
    QString m_ownInputs;
};

} // namespace layerscope
