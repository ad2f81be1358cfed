#include "ui/dialogs/script_dialog.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/jobs/hosts/ssh_command.h"
#include "core/jobs/launch/python_query.h"
#include "core/report/sections/script.h"
#include "core/workspace/library/script_forecasts.h"
#include "core/workspace/preferences/card_table.h"
#include "core/workspace/preferences/host_list.h"
#include "core/workspace/preferences/preferences.h"
#include "core/workspace/questions.h"
#include "ui/dialogs/typed_path.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QMessageBox>
#include <QPushButton>
#include <QStandardPaths>

namespace layerscope {

ScriptDialog::ScriptDialog(RunningScripts& scripts, const QString& script, const std::optional<Card>& card,
                           QWidget* parent)
    : QDialog(parent), m_scripts(scripts), m_introduction(plainLabel()), m_device(new QComboBox),
      m_host(new QComboBox(this)), m_hostHint(plainLabel()), m_command(new QLineEdit(scripts.lastCommand())),
      m_folder(new QLineEdit(preferences::scriptFolder.get())), m_python(new QComboBox),
      m_sampling(new QCheckBox(tr("&Sample a few steps for the costs of the layers"))),
      m_watching(new QCheckBox(tr("&Watch every operator for NaN and infinity, which is slower"))),
      m_problem(plainLabel()) {
    setAttribute(Qt::WA_DeleteOnClose);
    setObjectName("scriptDialog");
    setWindowTitle(tr("Run a Script"));
    m_command->setObjectName("scriptCommand");
    m_command->setPlaceholderText("python train.py --lr 0.1");
    m_folder->setObjectName("scriptFolder");
    m_host->setObjectName("scriptHost");
    m_host->addItem(tr("This machine"), QString());
    for (const Host& added : addedHosts())
        m_host->addItem(qtText(added.name) + (added.options.srun ? tr(", as a Slurm job") : QString()),
                        qtText(added.name));
    if (const auto remote = parseHostPath(script); remote && m_host->findData(qtText(remote->host)) < 0)
        m_host->addItem(qtText(remote->host), qtText(remote->host));
    m_host->setCurrentIndex(std::max(0, m_host->findData(preferences::scriptHost.get())));
    m_host->setEnabled(m_host->count() > 1);
    m_hostHint->setForegroundRole(QPalette::PlaceholderText);
    m_python->setObjectName("scriptPython");
    m_python->setEditable(true);
    m_python->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    m_python->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
    m_python->setEditText(preferences::scriptPython.get());
    m_python->lineEdit()->setPlaceholderText(tr("The one on PATH"));
    m_sampling->setObjectName("scriptSampling");
    m_sampling->setChecked(preferences::scriptSampling.get());
    m_sampling->setToolTip(
        tr("Without it PyTorch's profiler is never started. Memory, time and loss are still charted."));
    m_watching->setObjectName("scriptWatching");
    m_watching->setToolTip(
        tr("It names the layer, the operator and the line that make the first NaN. No step is sampled."));
    connect(m_watching, &QCheckBox::toggled, this, &ScriptDialog::showDevice);
    m_problem->setObjectName("scriptProblem");
    m_problem->setWordWrap(true);
    m_problem->setStyleSheet("color: " + changeColour(true).name());

    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    QPushButton* record = buttons->addButton(tr("Run"), QDialogButtonBox::AcceptRole);
    record->setObjectName("startRecording");
    auto* form = new QFormLayout(this);
    m_introduction->setObjectName("scriptIntroduction");
    m_introduction->setWordWrap(true);
    m_introduction->setMinimumHeight(3 * fontMetrics().lineSpacing());
    form->addRow(m_introduction);
    form->addRow(tr("Device"), m_device);
    form->addRow(tr("Run on"), m_host);
    form->addRow(QString(), m_hostHint);
    form->addRow(tr("Command"),
                 withBrowseButton(m_command, [this] { browse(false, [this](const QString& path) { offer(path); }); }));
    form->addRow(tr("Folder"), withBrowseButton(m_folder, [this] {
                     browse(true, [this](const QString& path) { m_folder->setText(path); });
                 }));
    form->addRow(tr("Python"), withBrowseButton(m_python, [this] {
                     browse(false, [this](const QString& path) { m_python->setEditText(path); });
                 }));
    form->addRow(QString(), m_sampling);
    form->addRow(QString(), m_watching);
    form->addRow(m_problem);
    form->addRow(buttons);
    record->setDefault(true); // which holds only once the button is in its dialog
    resize(700, sizeHint().height());

    connect(m_command, &QLineEdit::textChanged, record,
            [record](const QString& text) { record->setEnabled(!text.trimmed().isEmpty()); });
    connect(buttons, &QDialogButtonBox::accepted, this, &ScriptDialog::start);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    record->setEnabled(!m_command->text().isEmpty());
    connect(m_host, &QComboBox::currentIndexChanged, this, [this] {
        m_python->clear();
        m_python->setEditText(qtText(host().empty() ? "" : hostNamed(host()).options.python));
        showHost();
    });
    if (!script.isEmpty())
        offer(script);
    showHost();
    offerCards(card);
}

ScriptDialog::ScriptDialog(RunningScripts& scripts, const Run& recorded, const std::optional<Card>& card,
                           QWidget* parent)
    : ScriptDialog(scripts, QString(), card, parent) {
    const Script script = scriptOf(recorded).value();
    const auto original = originalOf(recorded.file);
    QStringList words;
    for (const std::string& word : script.command)
        words << shellWord(qtText(word));
    const bool isForShell = script.command.size() == 3 && commandText(script) == script.command[2];
    m_host->setCurrentIndex(std::max(0, m_host->findData(original && !card ? qtText(original->host) : QString())));
    m_command->setText(isForShell ? qtText(script.command[2]) : words.join(' '));
    m_folder->setText(qtText(script.folder));
}

void ScriptDialog::offerCards(const std::optional<Card>& chosen) {
    m_cards = cardTable();
    std::ranges::sort(m_cards, isNaturallyBefore, &Card::name);
    if (chosen && std::ranges::count(m_cards, *chosen) == 0)
        m_cards.push_back(*chosen);
    m_device->setObjectName("scriptDevice");
    m_device->setMaxVisibleItems(20);
    m_device->addItem(tr("Whichever the script uses: run it for real"));
    for (const Card& each : m_cards) {
        m_device->addItem(tr("%1 (forecast)").arg(cardTitle(each)));
        if (each == chosen)
            m_device->setCurrentIndex(m_device->count() - 1);
    }
    connect(m_device, &QComboBox::currentIndexChanged, this, &ScriptDialog::showDevice);
    showDevice();
}

std::optional<Card> ScriptDialog::card() const {
    return m_device->currentIndex() > 0 ? std::optional(m_cards.at(m_device->currentIndex() - 1)) : std::nullopt;
}

void ScriptDialog::showDevice() {
    const bool isForecast = card().has_value();
    m_introduction->setText(
        isForecast ? tr(simulationWarning)
                   : tr("Your command runs unchanged, and its memory, time and layers are charted as it goes. It may "
                        "be a script, torchrun, accelerate launch, or anything else that a shell takes."));
    if (isForecast)
        m_host->setCurrentIndex(0);
    m_host->setEnabled(!isForecast && m_host->count() > 1);
    m_sampling->setEnabled(!isForecast && !m_watching->isChecked());
    m_watching->setEnabled(!isForecast);
}

void ScriptDialog::watchValues() {
    m_watching->setChecked(true);
}

std::string ScriptDialog::host() const {
    return m_host->currentData().toString().toStdString();
}

void ScriptDialog::showHost() {
    for (QPushButton* button : std::as_const(m_browseButtons))
        button->setEnabled(host().empty());
    m_folder->setPlaceholderText(host().empty() ? tr("The folder to run it in")
                                                : tr("The folder on the host; by default the home folder"));
    m_hostHint->setText(!host().empty() ? tr("The script must be on the host already. The folder is that machine's.")
                        : m_host->count() > 1
                            ? tr("Choose a host here to run it there.")
                            : tr("A server is listed here once it has been added under Run > Hosts."));
    m_query.reset();
    if (host().empty())
        findPythons();
}

ScriptDialog::~ScriptDialog() = default;

QLayout* ScriptDialog::withBrowseButton(QWidget* field, const std::function<void()>& browse) {
    auto* button = new QPushButton(tr("Browse…"));
    button->setAutoDefault(false);
    m_browseButtons << button;
    connect(button, &QPushButton::clicked, this, browse);
    auto* row = new QHBoxLayout;
    row->addWidget(field, 1);
    row->addWidget(button);
    return row;
}

void ScriptDialog::browse(bool forFolder, const std::function<void(const QString&)>& use) {
    auto* files = new QFileDialog(this, {}, withHomeFolder(m_folder->text()));
    files->setAttribute(Qt::WA_DeleteOnClose);
    files->setFileMode(forFolder ? QFileDialog::Directory : QFileDialog::ExistingFile);
    files->setOption(QFileDialog::DontResolveSymlinks); // a venv's Python is a link
    connect(files, &QFileDialog::fileSelected, this, use);
    files->open();
}

/// The arguments that it was last given stay.
void ScriptDialog::offer(const QString& script) {
    const auto remote = parseHostPath(script);
    const QFileInfo file(remote ? remote->path : script);
    const QString folder = remote ? file.path() : file.absolutePath();
    m_host->setCurrentIndex(std::max(0, m_host->findData(qtText(remote ? remote->host : ""))));
    const QString name = shellWord(file.fileName().startsWith('-') ? "./" + file.fileName() : file.fileName());
    if (m_folder->text() != folder || !(m_command->text() + ' ').contains(' ' + name + ' '))
        m_command->setText((file.suffix() == "py" ? "python " : "bash ") + name);
    m_folder->setText(folder);
    m_command->setFocus();
    m_command->end(false);
}

/// A project's own environment is not looked for: asking it would run code from the dropped folder without a click.
void ScriptDialog::findPythons() {
    m_query = std::make_unique<PythonQuery>(PythonQuery::usualPaths(), QStringList());
    connect(m_query.get(), &PythonQuery::answered, this, [this](const QList<Interpreter>& found) {
        const QString typed = m_python->currentText();
        for (const Interpreter& python : found) {
            if (!python.packages.contains("torch"))
                continue;
            m_python->addItem(python.path);
            m_python->setItemData(
                m_python->count() - 1,
                toolTipText(tr("Python %1, PyTorch %2").arg(python.version, python.packages["torch"])),
                Qt::ToolTipRole);
        }
        m_python->setEditText(typed.isEmpty() ? m_python->itemText(0) : typed);
    });
}

void ScriptDialog::start() {
    const QString folder = withHomeFolder(m_folder->text());
    const QDir place(folder.isEmpty() ? QDir::currentPath() : folder);
    const QString python = withHomeFolder(m_python->currentText());
    const QString program =
        python.contains('/') ? place.absoluteFilePath(python) : QStandardPaths::findExecutable(python);
    ScriptOrder order = host().empty() ? ScriptOrder{m_command->text(), place.absolutePath(),
                                                     python.isEmpty() || program.isEmpty() ? python : program}
                                       : ScriptOrder{m_command->text(), m_folder->text().trimmed(),
                                                     m_python->currentText().trimmed(), host()};
    order.samples = m_sampling->isChecked();
    order.watchesValues = m_watching->isChecked();
    if (const auto chosen = card()) {
        noteChosenCard(*chosen);
        order.forecast = scriptTaskFor(*chosen);
    }
    try {
        m_scripts.start(order);
    } catch (const Error& error) {
        m_problem->setText(qtText(error.what()));
        resize(width(), std::max(height(), layout()->totalHeightForWidth(width())));
        return;
    }
    preferences::scriptSampling.set(order.samples);
    preferences::scriptHost.set(qtText(order.host));
    preferences::scriptFolder.set(order.folder);
    preferences::scriptPython.set(host().empty() ? python : order.python);
    accept();
}

void askAboutRunningScripts(QWidget* parent, const Runs& running, const std::function<void()>& close) {
    QStringList names;
    for (const auto& run : running)
        names << qtText(run->name());
    auto* box =
        new QMessageBox(QMessageBox::Question, QDialog::tr("Still Training"),
                        (names.size() == 1 ? QDialog::tr("%1 is still running.") : QDialog::tr("%1 are still running."))
                            .arg(names.join(", ")),
                        QMessageBox::Cancel, parent);
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->setTextFormat(Qt::PlainText);
    box->setInformativeText(QDialog::tr(
        "If you detach, training and recording go on, and Layerscope follows them again when you next start it."));
    QPushButton* detach = box->addButton(QDialog::tr("&Detach"), QMessageBox::AcceptRole);
    QPushButton* stop = box->addButton(QDialog::tr("&Stop Training"), QMessageBox::DestructiveRole);
    detach->setObjectName("detachScripts");
    stop->setObjectName("stopScripts");
    box->setDefaultButton(detach);
    QObject::connect(box, &QDialog::finished, parent, [=] {
        for (const auto& run : box->clickedButton() == stop ? running : Runs())
            RunningScripts::stop(*run, StopRequest::Terminate);
        if (box->clickedButton() == stop || box->clickedButton() == detach)
            close();
    });
    box->open();
}

} // namespace layerscope
