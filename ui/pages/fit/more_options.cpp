#include "ui/pages/fit/more_options.h"

#include "core/base/text.h"
#include "core/model/layers/fine_tuning.h"
#include "core/model/layers/input_binding.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/labelled_fields.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLineEdit>
#include <QSpinBox>
#include <QToolButton>

namespace layerscope {
namespace {

QSpinBox* numberBox(int least, int most, const QString& tip, const QString& forLeast = {}) {
    auto* box = new QSpinBox;
    box->setRange(least, most);
    box->setToolTip(tip);
    box->setSpecialValueText(forLeast);
    return box;
}

template <typename Enum>
QComboBox* listOf(const QString& tip) {
    auto* box = new QComboBox;
    for (const Enum value : valuesOf<Enum>())
        box->addItem(qtText(titleOf(value)));
    box->setToolTip(tip);
    return box;
}

} // namespace

MoreOptions::MoreOptions()
    : m_toggle(new QToolButton), m_tokensField(new QWidget),
      m_tokens(numberBox(0, 9'999'999, tr("The length of each sequence; in serving, the context"), tr("default"))),
      m_rank(numberBox(0, 4096, tr("Train only low-rank adapters of this rank"), tr("off"))), m_targets(new QLineEdit),
      m_quantization(listOf<Quantization>(tr("How the frozen linear layers are stored. int4 is GPTQ's and AWQ's."))),
      m_accumulation(numberBox(1, 9999, tr("Batches whose gradients add up before each step"))),
      m_gpus(numberBox(1, 9999, tr("The figures are those of one of them. A server splits each matrix among them."))),
      m_sharding(listOf<Sharding>(tr("ZeRO 1 shares the optimizer's state, ZeRO 2 the gradients too, and FSDP all"))),
      m_cacheType(new QComboBox), m_memoryPercent(numberBox(1, 100, tr("As vLLM's gpu_memory_utilization"))) {
    m_toggle->setObjectName("moreOptions");
    m_toggle->setCheckable(true);
    m_toggle->setAutoRaise(true);
    m_toggle->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    m_tokens->setSingleStep(512);
    m_targets->setPlaceholderText(tr("queries and values"));
    m_targets->setToolTip(tr("Names of layers with commas, such as q_proj, v_proj; or all-linear"));
    m_targets->setAcceptDrops(false);
    m_cacheType->addItems({tr("as the model"), "fp8"});
    m_memoryPercent->setSuffix("%");

    auto* ofTokens = new QHBoxLayout(m_tokensField);
    ofTokens->setContentsMargins(4, 0, 0, 0);
    addField(*ofTokens, tr("Tokens"), m_tokens, "tokens");
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins({});
    addField(*layout, tr("GPUs"), m_gpus, "gpus");
    addField(*layout, tr("with"), m_sharding, "sharding");
    addField(*layout, tr("Accumulate"), m_accumulation, "accumulation");
    addField(*layout, tr("Quantize"), m_quantization, "quantization");
    addField(*layout, tr("LoRA rank"), m_rank, "loraRank");
    addField(*layout, tr("on"), m_targets, "loraTargets");
    addField(*layout, tr("Cache"), m_cacheType, "cacheType");
    addField(*layout, tr("Share of the card"), m_memoryPercent, "memoryPercent");
    layout->addStretch();
    connect(m_toggle, &QToolButton::toggled, this, &MoreOptions::showWhatApplies);
    for (const QSpinBox* box : {m_rank, m_gpus})
        connect(box, &QSpinBox::valueChanged, this, &MoreOptions::showWhatApplies);
    showValues({});
    hide();
}

QWidget* MoreOptions::toggle() const {
    return m_toggle;
}

void MoreOptions::setTask(FitTask task) {
    m_task = task;
    showWhatApplies();
}

void MoreOptions::showWhatApplies() {
    if (!m_toggle->parentWidget()) // or it would show as a window of its own
        return;
    const bool trains = m_task == FitTask::Train;
    const bool hasAny = m_task != FitTask::Infer || m_isAdaptable;
    m_toggle->setVisible(hasAny);
    m_toggle->setText(trains && m_isOfText && m_isAdaptable ? tr("LoRA and more") : tr("More options"));
    m_toggle->setArrowType(m_toggle->isChecked() ? Qt::DownArrow : Qt::RightArrow);
    setVisible(hasAny && m_toggle->isChecked());
    m_tokensField->setVisible(m_isOfText);
    setFieldVisible(m_gpus, m_task != FitTask::Infer);
    setFieldVisible(m_sharding, trains && m_gpus->value() > 1);
    setFieldVisible(m_accumulation, trains);
    setFieldVisible(m_quantization, m_isAdaptable);
    setFieldVisible(m_rank, trains && m_isAdaptable);
    setFieldVisible(m_targets, trains && m_isAdaptable && m_rank->value() > 0);
    setFieldVisible(m_cacheType, m_task == FitTask::Serve);
    setFieldVisible(m_memoryPercent, m_task == FitTask::Serve);
}

void MoreOptions::showValues(const RunSettings& settings) {
    const TrainSettings training = settings.training().value_or(TrainSettings());
    const ServeSettings serving = settings.serving().value_or(ServeSettings());
    m_lora = training.lora.value_or(Lora());
    m_tokens->setValue(settings.tokens.value_or(0));
    m_rank->setValue(training.lora ? m_lora.rank : 0);
    m_targets->setText(qtText(join(m_lora.targets, ", ")));
    m_quantization->setCurrentIndex(static_cast<int>(settings.quantization));
    m_accumulation->setValue(training.accumulation);
    m_gpus->setValue(std::max(training.gpus, serving.gpus));
    m_sharding->setCurrentIndex(static_cast<int>(training.sharding));
    m_cacheType->setCurrentIndex(serving.cacheType && elementBytes(*serving.cacheType) == 1 ? 1 : 0);
    m_memoryPercent->setValue(qRound(100 * serving.memoryFraction));
    if (training.lora || settings.quantization != Quantization::None || m_gpus->value() > 1 ||
        training.accumulation > 1)
        m_toggle->setChecked(true); // nothing that is in force stays hidden
}

void MoreOptions::setModelOf(const Run& run) {
    if (!run.runnable())
        return;
    const Model& model = *run.model;
    const bool isUnbuilt = model.needsPython() && !model.build;
    m_isOfText = isUnbuilt || tokensOf(run.execution ? run.execution->conditions.inputs : model.signature.inputs);
    m_isAdaptable = isUnbuilt || (model.kind != FileKind::TorchScript && !innerLinearLayers(model).empty());
    showWhatApplies();
}

void MoreOptions::showSettings(const Entry& entry) {
    if (!entry.run->runnable())
        return;
    const bool isNew = std::exchange(m_file, entry.run->file) != entry.run->file;
    if (entry.settings.as<ForecastTask>())
        showValues(entry.settings);
    else if (isNew)
        showValues(withOwnOptions({ForecastTask{TrainSettings()}}, *entry.run->model));
    setModelOf(*entry.run);
}

void MoreOptions::addTo(RunSettings& settings) const {
    auto& task = std::get<ForecastTask>(settings.task);
    if (m_isOfText && m_tokens->value() > 0)
        settings.tokens = m_tokens->value();
    if (m_isAdaptable)
        settings.quantization = static_cast<Quantization>(m_quantization->currentIndex());
    if (m_task == FitTask::Serve)
        task.serving = {m_cacheType->currentIndex() == 1 ? std::optional(DType::Float8E4M3FN) : std::nullopt,
                        m_memoryPercent->value() / 100.0, m_gpus->value()};
    if (!task.training)
        return;
    task.training->accumulation = m_accumulation->value();
    task.training->gpus = m_gpus->value();
    task.training->sharding = static_cast<Sharding>(m_gpus->value() > 1 ? m_sharding->currentIndex() : 0);
    if (!m_isAdaptable || m_rank->value() == 0)
        return;
    Lora& lora = task.training->lora.emplace(Lora{m_rank->value(), {}, m_lora.dropout, m_lora.dtype});
    for (const QString& name : m_targets->text().replace(',', ' ').split(' ', Qt::SkipEmptyParts))
        lora.targets.push_back(name.toStdString());
}

} // namespace layerscope
