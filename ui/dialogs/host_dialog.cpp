#include "ui/dialogs/host_dialog.h"

#include "core/base/units.h"
#include "core/jobs/hosts/ssh_command.h"
#include "core/report/sections/conditions.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QTreeWidget>

namespace layerscope {
namespace {

QStringList addedHostNames() {
    QStringList names;
    for (const Host& host : addedHosts())
        names << qtText(host.name);
    return names;
}

QString sizeCell(std::optional<std::int64_t> bytes) {
    return qtText(bytes ? bytesText(*bytes) : std::string(unknownText));
}

} // namespace

HostDialog::HostDialog(Workspace& workspace, const std::string& name, QWidget* parent)
    : QDialog(parent), m_workspace(workspace), m_name(new QComboBox), m_python(new QComboBox),
      m_useSlurm(new QCheckBox(tr("Run as a job, with srun"))), m_srun(new QLineEdit),
      m_shapesOnly(new QCheckBox(tr("Send shapes only: weights stay here, and the host makes up their values"))),
      m_cards(new QTreeWidget), m_status(plainLabel()), m_connect(new QPushButton(tr("&Connect"))),
      m_keep(new QPushButton), m_remove(new QPushButton(tr("&Remove Host"))) {
    setAttribute(Qt::WA_DeleteOnClose);
    setObjectName("hostDialog");
    setWindowTitle(tr("Add Host"));
    layOut();
    QStringList names = addedHostNames() + configuredHosts();
    names.removeDuplicates();
    m_name->addItems(names);
    m_name->setCurrentIndex(m_name->findText(qtText(name)));
    showHost(m_name->currentText());

    connect(m_name, &QComboBox::currentTextChanged, this, &HostDialog::showHost);
    connect(m_python->lineEdit(), &QLineEdit::textEdited, this, &HostDialog::forgetDevices);
    connect(m_python, &QComboBox::activated, this, &HostDialog::connectToHost);
    connect(m_srun, &QLineEdit::textEdited, this, &HostDialog::forgetDevices);
    connect(m_useSlurm, &QCheckBox::clicked, this, &HostDialog::forgetDevices);
    connect(m_useSlurm, &QCheckBox::toggled, m_srun, &QLineEdit::setEnabled);
    connect(m_connect, &QPushButton::clicked, this, &HostDialog::connectToHost);
    connect(m_keep, &QPushButton::clicked, this, &HostDialog::keep);
    connect(m_cards, &QTreeWidget::itemDoubleClicked, this, &HostDialog::keep);
    connect(m_remove, &QPushButton::clicked, this, [this] {
        forgetHost(typedHost().name);
        m_workspace.updateDevices();
        accept();
    });
}

void HostDialog::layOut() {
    const std::initializer_list<std::pair<QWidget*, const char*>> names{
        {m_name, "hostName"},         {m_python, "hostPython"}, {m_useSlurm, "useSlurm"}, {m_srun, "srunOptions"},
        {m_shapesOnly, "shapesOnly"}, {m_cards, "hostCards"},   {m_status, "hostStatus"}, {m_connect, "connectHost"},
        {m_keep, "keepHost"},         {m_remove, "removeHost"}};
    for (const auto& [widget, name] : names)
        widget->setObjectName(name);
    for (QComboBox* box : {m_name, m_python}) {
        box->setEditable(true);
        box->setInsertPolicy(QComboBox::NoInsert);
        box->setCompleter(nullptr);
        box->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
        box->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
    }
    m_name->lineEdit()->setPlaceholderText(tr("A name from ~/.ssh/config, or user@server"));
    m_python->lineEdit()->setPlaceholderText(tr("The first there whose PyTorch finds a GPU"));
    m_srun->setPlaceholderText("-p gpu --gres=gpu:1 --time=15");
    m_cards->setRootIsDecorated(false);
    m_cards->setHeaderLabels({tr("Device"), tr("Name"), tr("Memory"), tr("Free")});
    m_cards->header()->setStretchLastSection(false);
    m_cards->header()->setSectionResizeMode(1, QHeaderView::Stretch);
    m_status->setWordWrap(true);
    m_status->setTextInteractionFlags(Qt::TextSelectableByMouse);
    m_status->setAlignment(Qt::AlignTop);
    m_status->setMinimumHeight(4 * fontMetrics().lineSpacing());

    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    buttons->addButton(m_keep, QDialogButtonBox::AcceptRole);
    buttons->addButton(m_remove, QDialogButtonBox::ResetRole);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    const auto row = [](QWidget* first, QWidget* second) {
        auto* both = new QHBoxLayout;
        both->addWidget(first);
        both->addWidget(second);
        return both;
    };
    auto* form = new QFormLayout(this);
    form->addRow(
        plainLabel(tr("Your own ssh logs in, and the host needs only Python and PyTorch. No password is stored.")));
    form->addRow(tr("Host"), row(m_name, m_connect));
    form->addRow(tr("Python"), m_python);
    form->addRow(tr("Slurm"), row(m_useSlurm, m_srun));
    form->addRow(tr("Weights"), m_shapesOnly);
    form->addRow(m_cards);
    form->addRow(m_status);
    form->addRow(buttons);
    resize(700, 470);
}

void HostDialog::showHost(const QString& name) {
    const bool isAdded = addedHostNames().contains(name.trimmed());
    const Host host = isAdded ? hostNamed(name.trimmed().toStdString()) : Host();
    forgetDevices();
    if (isAdded || m_remove->isVisibleTo(this)) { // else what was typed for a new one stays
        m_python->clear();
        m_python->setEditText(qtText(host.options.python));
        m_useSlurm->setChecked(host.options.srun.has_value());
        m_srun->setEnabled(m_useSlurm->isChecked());
        m_srun->setText(qtText(host.options.srun.value_or("")));
        m_shapesOnly->setChecked(host.options.shapesOnly);
        showDevices(host.devices);
    }
    m_remove->setVisible(isAdded);
    m_keep->setText(isAdded ? tr("&Save") : tr("&Add"));
    m_connect->setEnabled(!name.trimmed().isEmpty());
}

Host HostDialog::typedHost() const {
    return {m_name->currentText().trimmed().toStdString(),
            {m_python->currentText().trimmed().toStdString(),
             m_useSlurm->isChecked() ? std::optional(m_srun->text().trimmed().toStdString()) : std::nullopt,
             m_shapesOnly->isChecked()},
            m_devices};
}

void HostDialog::connectToHost() {
    forgetDevices();
    const Host host = typedHost();
    if (host.name.empty())
        return;
    // All are listed, to choose among. That none has PyTorch is for the query to say, which knows of a named one.
    m_search = std::make_unique<PythonSearch>(Login{host.name}, QList<QStringList>());
    connect(m_search.get(), &PythonSearch::progressed, this,
            [this](const Progress& step) { showStatus(qtText(progressText(step))); });
    connect(m_search.get(), &PythonSearch::failed, this, [this, host](const Notice& why) {
        if (why.code == NoticeCode::NoPython && !host.options.python.empty())
            listDevices(host);
        else
            showStatus(qtText(why.text), true);
    });
    connect(m_search.get(), &PythonSearch::found, this, [this, host](const QList<Interpreter>& pythons) {
        m_python->clear();
        for (const Interpreter& python : pythons) {
            m_python->addItem(python.path);
            m_python->setItemData(
                m_python->count() - 1,
                toolTipText(tr("Python %1, PyTorch %2").arg(python.version, python.packages["torch"])),
                Qt::ToolTipRole);
        }
        m_python->setEditText(qtText(host.options.python));
        listDevices(host);
    });
}

void HostDialog::listDevices(const Host& host) {
    JobOptions options = m_workspace.jobOptions();
    options.host = host.options;
    m_query = std::make_unique<DeviceQuery>(host.name, options);
    connect(m_query.get(), &DeviceQuery::progressed, this,
            [this](const Progress& step) { showStatus(qtText(progressText(step))); });
    connect(m_query.get(), &DeviceQuery::failed, this,
            [this](const Notice& why) { showStatus(qtText(why.text), true); });
    connect(m_query.get(), &DeviceQuery::answered, this, [this](const DeviceList& list) {
        const Device& best = list.accelerator() ? *list.accelerator() : list.devices.back();
        m_python->setEditText(qtText(best.python));
        showDevices(list.devices);
        showStatus(list.accelerator()     ? tr("Connected. Its devices will be under Device.")
                   : !best.advice.empty() ? qtText(best.advice)
                                          : tr("Connected, but PyTorch %1 finds no GPU there. Choose another Python; "
                                               "or, on a cluster, ask Slurm for one with --gres=gpu:1.")
                                                .arg(qtText(list.libTorchVersion)));
    });
}

void HostDialog::showDevices(const std::vector<Device>& devices) {
    m_devices = devices;
    m_cards->clear();
    const Device* freest = nullptr;
    const auto merit = [](const Device& device) { return std::pair(device.kind != DeviceKind::Cpu, device.freeBytes); };
    for (const Device& device : devices) {
        auto* item = new QTreeWidgetItem(
            m_cards, {qtText(device.id), qtText(device.available() ? device.name : device.unavailableBecause),
                      sizeCell(device.memoryBytes > 0 ? std::optional(device.memoryBytes) : std::nullopt),
                      sizeCell(device.freeBytes)});
        item->setDisabled(!device.available());
        item->setToolTip(1, toolTipText(qtText(device.advice)));
        if (device.available() && (!freest || merit(device) > merit(*freest))) {
            freest = &device;
            m_cards->setCurrentItem(item);
        }
    }
    m_keep->setEnabled(freest);
    (freest ? m_keep : m_connect)->setDefault(true);
}

void HostDialog::showStatus(const QString& text, bool isProblem) {
    m_status->setStyleSheet(isProblem ? "color: " + changeColour(true).name() : QString());
    m_status->setText(text);
}

void HostDialog::forgetDevices() {
    m_query.reset();
    m_search.reset();
    showDevices({});
    showStatus(tr("Connect finds its Pythons, and lists its cards."));
}

void HostDialog::keep() {
    const int chosen = m_cards->indexOfTopLevelItem(m_cards->currentItem());
    if (chosen < 0)
        return;
    keepHost(typedHost());
    m_workspace.updateDevices();
    emit deviceChosen(m_devices.at(chosen));
    accept();
}

} // namespace layerscope
