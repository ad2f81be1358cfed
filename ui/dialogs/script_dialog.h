// Asks which script to record, and what is to become of running ones when the window closes.
#pragma once

#include "core/workspace/following/running_scripts.h"

#include <QDialog>

#include <memory>

class QCheckBox;
class QComboBox;
class QLabel;
class QLineEdit;
class QPushButton;

namespace layerscope {

class PythonQuery;

class ScriptDialog : public QDialog {
    Q_OBJECT

public:
    /// With a `script`, which may be host:path, it offers to run that; else it offers the last command. It deletes
    /// itself when it closes. With a `card`, it offers a forecast for that.
    ScriptDialog(RunningScripts& scripts, const QString& script, const std::optional<Card>& card, QWidget* parent);
    /// It offers to run the command of this recorded script again.
    ScriptDialog(RunningScripts& scripts, const Run& recorded, const std::optional<Card>& card, QWidget* parent);
    ~ScriptDialog() override;

    void watchValues();

private:
    QLayout* withBrowseButton(QWidget* field, const std::function<void()>& browse);
    void browse(bool forFolder, const std::function<void(const QString&)>& use);
    void offer(const QString& script);
    void findPythons();
    /// "" for this machine.
    std::string host() const;
    void showHost();
    void offerCards(const std::optional<Card>& chosen);
    /// Unset if the script is to run for real.
    std::optional<Card> card() const;
    void showDevice();
    void start();

    RunningScripts& m_scripts;
    QLabel* m_introduction;
    QComboBox* m_device;
    /// Those of the device's items, after the first.
    std::vector<Card> m_cards;
    QComboBox* m_host;
    QLabel* m_hostHint;
    QList<QPushButton*> m_browseButtons;
    QLineEdit* m_command;
    QLineEdit* m_folder;
    QComboBox* m_python;
    QCheckBox* m_sampling;
    QCheckBox* m_watching;
    QLabel* m_problem;
    std::unique_ptr<PythonQuery> m_query;
};

/// Calls `close` once the user has chosen to detach from these runs' scripts or to stop them.
void askAboutRunningScripts(QWidget* parent, const Runs& running, const std::function<void()>& close);

} // namespace layerscope
