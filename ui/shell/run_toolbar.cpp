#include "ui/shell/run_toolbar.h"

#include "core/model/layers/input_binding.h"
#include "core/workspace/library/script_forecasts.h"
#include "core/workspace/preferences/card_table.h"
#include "ui/shell/settings_pane.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/device_box.h"
#include "ui/widgets/labelled_fields.h"
#include "ui/widgets/settings_form.h"

#include <QLabel>
#include <QLayout>
#include <QLineEdit>
#include <QStandardItemModel>
#include <QStyle>

namespace layerscope {

RunToolbar::RunToolbar(QAction* open, QAction* run, QAction* after, SettingsPane& pane, QWidget* parent)
    : QToolBar(tr("Run"), parent), m_run(run), m_showSettings(namedAction("settings", tr("&Settings"), this)),
      m_pane(pane), m_task(new QComboBox), m_device(new DeviceBox(true)), m_input(new QLineEdit) {
    setMovable(false);
    toggleViewAction()->setVisible(false);
    setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    setIconSize({16, 16});
    layout()->setSpacing(4);
    addAction(open);
    addAction(run);
    addSeparator();

    m_task->addItems({tr("Inference"), tr("Training"), tr("Serving")});
    m_task->setItemData(static_cast<int>(Task::Serving),
                        tr("A forecast for a language model behind a server such as vLLM"), Qt::ToolTipRole);
    addField(tr("Tas&k"), m_task, "task");
    addField(tr("&Device"), m_device, "device");

    m_input->setAcceptDrops(false); // a file dropped here is for the window
    m_input->setMinimumWidth(fontMetrics().horizontalAdvance("1x3x224x224:int64"));
    m_whyFixed =
        m_input->addAction(style()->standardIcon(QStyle::SP_MessageBoxInformation), QLineEdit::TrailingPosition);
    m_whyFixed->setToolTip(tr("Why is the input fixed?"));
    m_inputLabel = addField(tr("&Input"), m_input, "input");

    m_showSettings->setCheckable(true);
    m_showSettings->setShortcut({Qt::CTRL | Qt::Key_Comma});
    addAction(m_showSettings);
    addSeparator();
    addAction(after);
    connectFields();
    showEntry(nullptr);
}

void RunToolbar::connectFields() {
    // Serving is only forecast, so whichever of the two was chosen last decides the other.
    connect(m_task, &QComboBox::currentIndexChanged, this, [this] {
        if (task() == Task::Serving && !m_device->card())
            chooseCard(usualCard());
        showWhatApplies();
        emit choiceChanged();
    });
    connect(m_device, &DeviceBox::deviceChanged, this, [this] {
        if (task() == Task::Serving && !m_device->card())
            chooseTask(Task::Inference);
        showWhatApplies();
        emit choiceChanged();
    });
    connect(m_input, &QLineEdit::returnPressed, this, [this] {
        if (m_input->text().trimmed().isEmpty())
            m_input->setText(m_ownInputs);
        emit entered();
    });
    connect(m_input, &QLineEdit::textChanged, this, &RunToolbar::updateInputLabel);
    connect(m_input, &QLineEdit::textEdited, this, &RunToolbar::edited);
    connect(m_whyFixed, &QAction::triggered, this,
            [this] { emit adviceRequested({.text = fixedSizeAdvice(*m_model)}); });
    connect(&m_pane, &SettingsPane::entered, this, &RunToolbar::entered);
    connect(&m_pane.form(), &SettingsForm::changed, this, [this](const Setting& setting) {
        if (signalsBlocked())
            return;
        showWhatApplies();
        if (setting.type.kind == SettingType::Kind::Choice || setting.type.kind == SettingType::Kind::Switch)
            emit settingChosen();
    });
    connect(m_showSettings, &QAction::triggered, this, [this](bool opens) {
        showWhatApplies();
        if (opens)
            m_pane.form().field(m_model && !m_model->signature.locked() ? "batch" : "dtype").widget()->setFocus();
    });
}

QLabel* RunToolbar::addField(const QString& label, QWidget* field, const QString& name) {
    auto* caption = new QLabel(label);
    caption->setBuddy(field);
    caption->setContentsMargins(6, 0, 0, 0);
    field->setObjectName(name);
    m_places[field] = {addWidget(caption), addWidget(field)};
    return caption;
}

QStringList RunToolbar::state() const {
    return QStringList{m_task->currentText(), m_input->text() == m_ownInputs ? QString() : m_input->text()} +
           m_device->choice() + m_pane.form().texts();
}

void RunToolbar::showEntry(const Entry* entry) {
    const QSignalBlocker quiet(this);
    m_entry = entry ? entry->id : EntryId();
    m_isOfScript = entry && scriptOf(*entry->run);
    if (const auto card = m_isOfScript ? entry->run->card() : std::nullopt)
        m_device->chooseCard(*card);
    else if (m_isOfScript)
        m_device->choose({}, "cpu");
    m_model = entry && entry->run->runnable() ? entry->run->model : nullptr;
    const bool locked = m_model && m_model->signature.locked();
    m_input->setReadOnly(locked);
    m_whyFixed->setVisible(m_model && !m_model->signature.fixedBecause.empty());
    m_input->setToolTip(toolTipText(
        locked ? qtText(fixedSizeAdvice(*m_model))
               : tr("[NAME=]SHAPE[:DTYPE], with semicolons between several: 1x3x224x224, or ids=1x128:int64; "
                    "sr=int:16000.\nDotted names build dicts and lists (batch.image=…), and file:sample.pt is saved "
                    "tensors.\nAn image is given by its name, and a text for a tokenizer as text:WORDS.\nEnter runs "
                    "it. An empty field goes back to the file's own.")));
    setOwnInputs(m_model ? m_model->signature.inputs : Inputs());
    m_input->setText(m_ownInputs);
    if (entry && m_model) {
        m_settings = entry->settings;
        if (!m_settings.inputs.empty())
            m_input->setText(qtText(inputsText(m_settings.inputs)));
        showGuess(*entry);
        if (const auto* forecast = m_settings.as<ForecastTask>())
            m_device->chooseCard(forecast->card.value_or(usualCard()));
        else
            m_device->choose(m_settings.host, m_settings.device);
        chooseTask(m_settings.training() ? Task::Training : m_settings.serving() ? Task::Serving : Task::Inference);
        m_pane.showEntry(*entry);
    }
    m_input->setCursorPosition(0);
    updateInputLabel();
    showWhatApplies();
    m_shown = m_asked = state();
}

void RunToolbar::follow(const Entry& entry) {
    const auto model = entry.run->runnable() ? entry.run->model : nullptr;
    const bool isAnotherFile = model && m_model && !model->sources.empty() &&
                               (m_model->sources.empty() || model->sources[0] != m_model->sources[0]);
    const bool isAnotherRun = entry.id != m_entry || (model && entry.settings != m_settings);
    if (isAnotherFile || (isAnotherRun && !differsFromAsked()))
        return showEntry(&entry);
    if (!model || model == std::exchange(m_model, model))
        return model ? showGuess(entry) : void();
    // The model has been built, which may show that some settings do not suit it.
    const QSignalBlocker quiet(this);
    const bool wasShown = state() == m_shown;
    const bool wasAsked = !differsFromAsked();
    showGuess(entry);
    m_pane.offerWhatSuits(*entry.run);
    showWhatApplies();
    m_shown = wasShown ? state() : m_shown;
    m_asked = wasAsked ? state() : m_asked;
}

/// With nothing open, the device and the settings are for the model that is opened next.
void RunToolbar::showWhatApplies() {
    const auto show = [this](const QWidget* field, bool applies) {
        for (QAction* place : m_places.at(field))
            place->setVisible(applies);
    };
    const bool hasSettings = m_model || !m_entry;
    show(m_task, m_model != nullptr);
    show(m_device, hasSettings || m_isOfScript);
    show(m_input, m_model != nullptr);
    qobject_cast<QStandardItemModel*>(m_task->model())
        ->item(static_cast<int>(Task::Serving))
        ->setEnabled(m_pane.isOfText());
    if (const QList<QAction*> all = actions(); (m_model || m_isOfScript) != all.contains(m_run)) // it stays in the menu
        all.contains(m_run) ? removeAction(m_run) : insertAction(all.at(1), m_run);

    SettingsForm& form = m_pane.form();
    form.setOffered("threads", m_device->device() == "cpu" && !m_device->card());
    form.setOffered("engine", m_device->host().empty()); // a host has only one
    form.setActivity(activity());
    const QStringList changes = form.changes();
    m_showSettings->setVisible(hasSettings);
    m_showSettings->setIconText(changes.isEmpty() ? tr("Settings") : tr("Settings (%1)").arg(changes.size()));
    m_showSettings->setToolTip(
        toolTipText((QStringList{tr("Batch, precision, optimizer and more (Ctrl+,)")} + changes).join('\n')));
    m_pane.setVisible(hasSettings && m_showSettings->isChecked());
    emit edited();
}

void RunToolbar::chooseTask(Task task) {
    const QSignalBlocker quiet(m_task);
    m_task->setCurrentIndex(static_cast<int>(task));
    showWhatApplies();
}

void RunToolbar::chooseDevice(const Device& device) {
    const QSignalBlocker quiet(this);
    m_device->choose(device.host, device.id);
}

void RunToolbar::chooseCard(const Card& card) {
    const QSignalBlocker quiet(this);
    m_device->chooseCard(card);
}

void RunToolbar::editInput() {
    m_input->setFocus();
    m_input->selectAll();
}

void RunToolbar::editSetting(std::string_view name) {
    m_showSettings->setChecked(true);
    showWhatApplies();
    QWidget* field = m_pane.form().field(name).widget();
    field->setFocus();
    m_pane.ensureWidgetVisible(field);
}

void RunToolbar::showGuess(const Entry& entry) {
    const auto& execution = entry.run->execution;
    if (!execution || entry.settings.batch || entry.settings.tokens ||
        execution->conditions.inputSource != InputSource::Guess || m_input->text() != m_ownInputs)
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

RunToolbar::Task RunToolbar::task() const {
    return static_cast<Task>(m_task->currentIndex());
}

Activity RunToolbar::forecastActivity() const {
    return std::array{ForInferenceForecast, ForTrainingForecast, ForServing}.at(m_task->currentIndex());
}

Activity RunToolbar::activity() const {
    return m_device->card() ? forecastActivity() : task() == Task::Training ? ForTraining : ForTiming;
}

RunSettings RunToolbar::settingsFor(Activity activity) const {
    RunSettings settings = m_pane.form().settingsFor(activity);
    if (m_input->text() != m_ownInputs)
        settings.inputs = parseInputs(m_input->text().toStdString());
    if (auto* forecast = std::get_if<ForecastTask>(&settings.task)) {
        forecast->card = m_device->card().value_or(usualCard());
        settings.threads.reset();
    } else {
        settings.device = m_device->device();
        settings.host = m_device->host();
    }
    if (settings.onShapesAlone()) // the worker's dry run is instant
        settings.engine = Engine::Auto;
    return settings;
}

RunSettings RunToolbar::choices() const {
    const RunSettings all = m_pane.form().settingsFor(ForTiming);
    return {.device = m_device->device(),
            .precision = all.precision,
            .threads = all.threads,
            .host = m_device->host(),
            .engine = all.engine,
            .autocast = task() == Task::Inference ? all.autocast : MixedPrecision::Off,
            .tf32 = all.tf32,
            .eagerAttention = all.eagerAttention};
}

} // namespace layerscope
