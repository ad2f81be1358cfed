// The toolbar with the one Run button, and beside it the task, the device, the input and the way to all other settings.
#pragma once

#include "core/workspace/library/entry.h"
#include "core/workspace/settings/setting_table.h"

#include <QToolBar>

#include <array>
#include <map>

class QComboBox;
class QLabel;
class QLineEdit;

namespace layerscope {

class DeviceBox;
class SettingsPane;

class RunToolbar : public QToolBar {
    Q_OBJECT

public:
    /// In the order of the list.
    enum class Task { Inference, Training, Serving };

    /// `run` comes before the choices, so that a narrow window never hides it. `after` follows them. The caller places
    /// the pane, which the toolbar shows and hides.
    RunToolbar(QAction* open, QAction* run, QAction* after, SettingsPane& pane, QWidget* parent = nullptr);

    DeviceBox& device() const { return *m_device; }
    QAction* settingsAction() const { return m_showSettings; }

    /// Shows the settings of this entry, or of none.
    void showEntry(const Entry* entry);
    /// Follows the current entry as runs add to it or take its place, unless the user has changed something since
    /// noteAsked().
    void follow(const Entry& entry);
    /// A run has been asked for with the choices as they are.
    void noteAsked() { m_asked = state(); }
    /// Whether the choices are no longer those of the entry on show.
    bool differsFromEntry() const { return m_model && state() != m_shown; }
    bool differsFromAsked() const { return state() != m_asked; }

    void editInput();
    /// Opens the pane on that field.
    void editSetting(std::string_view name);
    // These start no run.
    void chooseTask(Task task);
    void chooseDevice(const Device& device);
    void chooseCard(const Card& card);

    Task task() const;
    /// What the task means on the chosen device or card.
    Activity activity() const;
    /// What it would mean on a card.
    Activity forecastActivity() const;
    /// A forecast is for the chosen card, or else the usual one. Throws Error if a field's text is wrong.
    RunSettings settingsFor(Activity activity) const;
    /// Only what is not particular to a model: device, engine, precision and threads.
    RunSettings choices() const;

signals:
    /// The user has chosen another task, device or card.
    void choiceChanged();
    /// The user has chosen from a list in the pane, or ticked a box there.
    void settingChosen();
    /// The user has pressed Enter in the input or in the pane.
    void entered();
    /// Anything has changed.
    void edited();
    /// The user has asked why the input is fixed.
    void adviceRequested(const layerscope::Notice& advice);

private:
    QLabel* addField(const QString& label, QWidget* field, const QString& name);
    void connectFields();
    QStringList state() const;
    /// Shows which guess ran, unless the user has typed something since.
    void showGuess(const Entry& entry);
    void setOwnInputs(const Inputs& inputs);
    void updateInputLabel();
    void showWhatApplies();

    QAction* m_run;
    QAction* m_showSettings;
    /// For each field, the actions that stand for its label and itself.
    std::map<const QWidget*, std::array<QAction*, 2>> m_places;
    SettingsPane& m_pane;
    QComboBox* m_task;
    DeviceBox* m_device;
    QLineEdit* m_input;
    QLabel* m_inputLabel = nullptr;
    QAction* m_whyFixed = nullptr;

    EntryId m_entry;
    RunSettings m_settings;
    /// Null unless the entry has one that can run.
    std::shared_ptr<const Model> m_model;
    bool m_isOfScript = false;
    /// The text that stands for the file's own inputs, or for the guess.
    QString m_ownInputs;
    QStringList m_shown;
    QStringList m_asked;
};

} // namespace layerscope
