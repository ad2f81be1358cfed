// Adds a host, after finding its Pythons and its cards; or changes or removes one.
#pragma once

#include "core/workspace/preferences/host_list.h"
#include "core/workspace/workspace.h"

#include <QDialog>

class QCheckBox;
class QComboBox;
class QLabel;
class QLineEdit;
class QPushButton;
class QTreeWidget;

namespace layerscope {

class HostDialog : public QDialog {
    Q_OBJECT

public:
    /// It starts with the host of that name, if one is given. It deletes itself when it closes.
    HostDialog(Workspace& workspace, const std::string& name, QWidget* parent);

signals:
    /// The card that was selected in the list, once the workspace has it.
    void deviceChosen(const layerscope::Device& device);

private:
    void layOut();
    void showHost(const QString& name);
    /// As it is typed, with the devices that were found for just that.
    Host typedHost() const;
    void connectToHost();
    void listDevices(const Host& host);
    void showDevices(const std::vector<Device>& devices);
    void showStatus(const QString& text, bool isProblem = false);
    void forgetDevices();
    void keep();

    Workspace& m_workspace;
    QComboBox* m_name;
    QComboBox* m_python;
    QCheckBox* m_useSlurm;
    QLineEdit* m_srun;
    QCheckBox* m_shapesOnly;
    QTreeWidget* m_cards;
    QLabel* m_status;
    QPushButton* m_connect;
    QPushButton* m_keep;
    QPushButton* m_remove;
    std::vector<Device> m_devices;
    std::unique_ptr<PythonSearch> m_search;
    std::unique_ptr<DeviceQuery> m_query;
};

} // namespace layerscope
