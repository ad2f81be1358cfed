#include "ui/shell/run_toolbar.h"

#include "core/model/layers/input_binding.h"
#include "core/workspace/preferences/card_table.h"
#include "core/workspace/settings/remembered.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/device_box.h"
#include "ui/widgets/setting_field.h"

#include <QComboBox>
#include <QLabel>
#include <QLayout>
#include <QLineEdit>
#include <QStyle>
#include <QThread>

namespace layerscope {
namespace {

/// What the Precision list has beside the types, as its items' data.
constexpr const char* withTf32 = "tf32";

QVariant precisionChoiceOf(const RunSettings& settings) {
    return settings.autocast != MixedPrecision::Off ? qtText(nameOf(settings.autocast))
           : settings.tf32                          ? QVariant(withTf32)
           : settings.precision                     ? qtText(dtypeName(*settings.precision))
                                                    : QVariant();
}

void choose(QComboBox* box, const QVariant& data) {
    box->setCurrentIndex(std::max(0, box->findData(data)));
}

} // namespace

RunToolbar::RunToolbar(QAction* open, QAction* run, const QList<QAction*>& after, QWidget* parent)
    : QToolBar(tr("Run"), parent), m_run(run), m_device(new DeviceBox(true)), m_input(new QLineEdit),
      m_precision(new QComboBox), m_threads(new QComboBox), m_microbatch(new SettingField("microbatch", ForTiming)) {
    setMovable(false);
    toggleViewAction()->setVisible(false);
    setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    setIconSize({16, 16});
    layout()->setSpacing(4);
    addAction(open);
    addAction(run);
    addSeparator();

    addField(tr("&Device"), m_device, "device");

    m_input->setAcceptDrops(false); // a file dropped here is for the window
    m_input->setMinimumWidth(fontMetrics().horizontalAdvance("1x3x224x224:int64"));
    m_whyFixed =
        m_input->addAction(style()->standardIcon(QStyle::SP_MessageBoxInformation), QLineEdit::TrailingPosition);
    m_whyFixed->setToolTip(tr("Why is the input fixed?"));
    m_inputLabel = addField(tr("&Input"), m_input, "input");

    m_precision->addItem(qtText(settingNamed("dtype").details.unset));
    for (const auto& type : settingNamed("dtype").type.choices)
        m_precision->addItem(qtText(type.title), qtText(type.key));
    m_precision->addItem("TF32", withTf32);
    m_precision->setItemData(m_precision->count() - 1, tr("float32, with matrix products in TF32"), Qt::ToolTipRole);
    for (const MixedPrecision mixed : {MixedPrecision::Float16, MixedPrecision::BFloat16})
        m_precision->addItem(tr("%1 autocast").arg(qtText(nameOf(mixed))), qtText(nameOf(mixed)));
    addField(tr("&Precision"), m_precision, "precision");

    m_threads->addItem(tr("auto"));
    for (int count = 1; count <= QThread::idealThreadCount(); ++count)
        m_threads->addItem(QString::number(count), count);
    m_threads->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    addField(tr("&Threads"), m_threads, "threads");

    addField(tr("&Microbatch"), m_microbatch->widget(), "microbatch");
    connect(m_microbatch->widget()->findChild<QLineEdit*>(), &QLineEdit::returnPressed, this, &RunToolbar::inputEntered,
            Qt::QueuedConnection);

    addActions(after);

    connect(m_device, &DeviceBox::deviceChanged, this, &RunToolbar::choiceChanged);
    connect(m_device, &QComboBox::currentIndexChanged, this, &RunToolbar::showWhatApplies, Qt::QueuedConnection);
    connect(m_device, &DeviceBox::hostRequested, this, &RunToolbar::hostRequested);
    for (QComboBox* box : {m_precision, m_threads})
        connect(box, &QComboBox::currentIndexChanged, this, &RunToolbar::choiceChanged);
    connect(
        m_precision, &QComboBox::currentIndexChanged, this, [this] { emit autocastShown(choices().autocast); },
        Qt::QueuedConnection);
    connect(m_input, &QLineEdit::returnPressed, this, [this] {
        if (m_input->text().trimmed().isEmpty())
            m_input->setText(m_ownInputs);
        emit inputEntered();
    });
    connect(m_input, &QLineEdit::textChanged, this, &RunToolbar::updateInputLabel);
    connect(m_input, &QLineEdit::textEdited, this, &RunToolbar::inputEdited);
    connect(m_microbatch, &SettingField::changed, this, &RunToolbar::inputEdited);
    connect(m_whyFixed, &QAction::triggered, this,
            [this] { emit adviceRequested({.text = fixedSizeAdvice(*m_model)}); });
    showEntry(nullptr);
}

QLabel* RunToolbar::addField(const QString& label, QWidget* field, const QString& name) {
    auto* caption = new QLabel(label);
    caption->setBuddy(field);
    caption->setContentsMargins(6, 0, 0, 0);
    field->setObjectName(name);
    m_places[field] = {addWidget(caption), addWidget(field)};
    return caption;
}

void RunToolbar::setDevices(const DeviceList& list) {
    const QSignalBlocker quiet(this);
    m_device->setDevices(list);
    m_threads->setItemText(0, tr("auto (%1)").arg(list.defaultThreads));
}

void RunToolbar::showEntry(const Entry* entry) {
    const QSignalBlocker quiet(this);
    m_hasEntry = entry != nullptr;
    m_model = entry ? entry->run->model : nullptr;
    const bool runnable = m_model && m_model->runnable();
    const bool locked = runnable && m_model->signature.locked();
    m_input->setEnabled(runnable);
    m_input->setReadOnly(locked);
    m_microbatch->widget()->setEnabled(runnable && !locked);
    m_microbatch->show(runnable ? entry->settings : RunSettings());
    m_whyFixed->setVisible(runnable && !m_model->signature.fixedBecause.empty());
    m_input->setToolTip(toolTipText(
        locked ? qtText(fixedSizeAdvice(*m_model))
               : tr("[NAME=]SHAPE[:DTYPE], with semicolons between several: 1x3x224x224, or ids=1x128:int64; "
                    "sr=int:16000.\nDotted names build dicts and lists (batch.image=…), and file:sample.pt is saved "
                    "tensors.\nEnter runs it. An empty field goes back to the file's own.")));
    setOwnInputs(runnable ? m_model->signature.inputs : Inputs());
    m_input->setText(m_ownInputs);
    if (runnable) {
        const RunSettings& settings = entry->settings;
        if (!settings.inputs.empty())
            m_input->setText(qtText(inputsText(settings.inputs)));
        showGuess(*entry);
        if (const auto* forecast = settings.as<ForecastTask>(); forecast && forecast->standsForRun && forecast->card)
            m_device->chooseCard(forecast->card->name);
        else
            m_device->choose(settings.host, settings.device);
        choose(m_precision, precisionChoiceOf(settings));
        choose(m_threads, settings.threads ? QVariant(*settings.threads) : QVariant());
    }
    m_input->setCursorPosition(0);
    updateInputLabel();
    showWhatApplies();
}

/// With nothing open, the device and the precision are for the model that is opened next.
void RunToolbar::showWhatApplies() {
    const bool runnable = m_model && m_model->runnable();
    const auto show = [this](const QWidget* field, bool applies) {
        for (QAction* place : m_places.at(field))
            place->setVisible(applies);
    };
    show(m_device, runnable || !m_hasEntry);
    show(m_precision, runnable || !m_hasEntry);
    show(m_input, runnable);
    show(m_threads, runnable && m_device->device() == "cpu" && m_device->card().empty());
    show(m_microbatch->widget(), runnable && !m_model->signature.locked());
    if (const QList<QAction*> all = actions(); runnable != all.contains(m_run)) // it stays in the Run menu
        runnable ? insertAction(all.at(1), m_run) : removeAction(m_run);
}

void RunToolbar::showResult(const Entry& entry) {
    const auto& model = entry.run->model;
    if (model && m_model && model->file == m_model->file && !model->sources.empty() &&
        (m_model->sources.empty() || model->sources[0] != m_model->sources[0]))
        showEntry(&entry);
    else
        showGuess(entry);
}

void RunToolbar::chooseDevice(const Device& device) {
    const QSignalBlocker quiet(this);
    m_device->choose(device.host, device.id);
}

void RunToolbar::editInput() {
    m_input->setFocus();
    m_input->selectAll();
}

void RunToolbar::showGuess(const Entry& entry) {
    const auto& execution = entry.run->execution;
    if (!execution || entry.settings.batch || execution->conditions.inputSource != InputSource::Guess ||
        m_input->text() != m_ownInputs)
        return;
    Inputs inputs = execution->conditions.inputs;
    for (auto& input : inputs) {
        if (input.dtype && isPrecision(*input.dtype))
            input.dtype.reset();
    }
    setOwnInputs(inputs);
    if (m_input->text() == m_ownInputs)
        return;
    m_input->setText(m_ownInputs);
    if (m_input->hasFocus()) // so that what the user was about to type replaces it
        m_input->selectAll();
}

void RunToolbar::setOwnInputs(const Inputs& inputs) {
    m_ownInputs = qtText(shortInputsText(inputs));
    m_input->setPlaceholderText(m_ownInputs.isEmpty() ? tr("the model's usual one") : m_ownInputs);
}

void RunToolbar::updateInputLabel() {
    const bool guessed = m_model && m_model->signature.source == InputSource::Guess && m_input->text() == m_ownInputs;
    m_inputLabel->setText(m_input->isReadOnly() ? tr("&Input (fixed)") : guessed ? tr("&Input (guess)") : tr("&Input"));
}

RunSettings RunToolbar::choices() const {
    const std::string precision = m_precision->currentData().toString().toStdString();
    RunSettings settings = rememberedValues().settings;
    settings.device = m_device->device();
    settings.host = m_device->host();
    settings.autocast = valueNamed<MixedPrecision>(precision).value_or(MixedPrecision::Off);
    settings.tf32 = precision == withTf32;
    if (settings.autocast == MixedPrecision::Off)
        settings.precision = settings.tf32 ? DType::Float32 : parseDType(precision);
    if (!settings.host.empty()) // a host has only one
        settings.engine = Engine::Auto;
    if (m_threads->currentData().isValid())
        settings.threads = m_threads->currentData().toInt();
    return settings;
}

RunSettings RunToolbar::settings() const {
    RunSettings settings = choices();
    if (m_input->text() != m_ownInputs)
        settings.inputs = parseInputs(m_input->text().toStdString());
    m_microbatch->addTo(settings);
    if (!m_device->card().empty()) {
        settings.task = ForecastTask{.card = findCard(m_device->card()), .standsForRun = true};
        settings.threads.reset();
    }
    return settings;
}

} // namespace layerscope
