#include "ui/pages/fit/more_options.h"

#include "core/model/layers/fine_tuning.h"
#include "core/model/layers/input_binding.h"
#include "ui/widgets/settings_form.h"

#include <QBoxLayout>
#include <QToolButton>

namespace layerscope {

MoreOptions::MoreOptions(SettingsForm& form) : m_form(form), m_toggle(new QToolButton) {
    m_toggle->setObjectName("moreOptions");
    m_toggle->setCheckable(true);
    m_toggle->setAutoRaise(true);
    m_toggle->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    form.add(*row, "gpus", tr("GPUs"));
    form.add(*row, "shard", tr("with"));
    form.add(*row, "accumulate", tr("Accumulate"));
    form.add(*row, "quantize", tr("Quantize"));
    form.add(*row, "lora", tr("LoRA rank"));
    form.add(*row, "lora-targets", tr("on"));
    form.add(*row, "kv-dtype", tr("Cache"));
    form.add(*row, "memory-fraction", tr("Share of the card"));
    row->addStretch();
    connect(m_toggle, &QToolButton::toggled, this, &MoreOptions::showToggle);
    hide();
}

QWidget* MoreOptions::toggle() const {
    return m_toggle;
}

void MoreOptions::setActivity(Activity activity) {
    m_activity = activity;
    m_form.setActivity(activity);
    m_form.setOffered("amp", activity == ForTrainingForecast); // the toolbar has the precision of the others
    showToggle();
}

void MoreOptions::showToggle() {
    const bool trains = m_activity == ForTrainingForecast;
    const bool hasAny = m_activity != ForInferenceForecast || m_isAdaptable;
    m_toggle->setVisible(hasAny);
    m_toggle->setText(trains && m_isOfText && m_isAdaptable ? tr("LoRA and more") : tr("More options"));
    m_toggle->setArrowType(m_toggle->isChecked() ? Qt::DownArrow : Qt::RightArrow);
    setVisible(hasAny && m_toggle->isChecked());
}

void MoreOptions::setModelOf(const Run& run) {
    if (!run.runnable())
        return;
    const Model& model = *run.model;
    const bool isUnbuilt = model.needsPython() && !model.build;
    m_isOfText = isUnbuilt || tokensOf(run.execution ? run.execution->conditions.inputs : model.signature.inputs);
    m_isAdaptable = isUnbuilt || (model.kind != FileKind::TorchScript && !innerLinearLayers(model).empty());
    m_form.setOffered("tokens", m_isOfText);
    m_form.setOffered("quantize lora lora-targets", m_isAdaptable);
    showToggle();
}

void MoreOptions::showSettings(const Entry& entry) {
    if (!entry.run->runnable())
        return;
    const bool isNew = std::exchange(m_file, entry.run->file) != entry.run->file;
    const bool isForecast = entry.settings.as<ForecastTask>() != nullptr;
    if (!isNew && !isForecast)
        return;
    constexpr std::string_view own = "tokens gpus shard accumulate quantize lora lora-targets kv-dtype memory-fraction";
    const RunSettings settings =
        isForecast ? entry.settings : withOwnOptions({taskFor(ForTrainingForecast)}, *entry.run->model);
    m_form.show(settings, own);
    m_lora = settings.training().value_or(TrainSettings()).lora.value_or(Lora());
    if (m_form.usesAny("gpus accumulate quantize lora"))
        m_toggle->setChecked(true); // nothing that is in force stays hidden
}

void MoreOptions::complete(RunSettings& settings) const {
    if (auto& training = std::get<ForecastTask>(settings.task).training; training && training->lora) {
        training->lora->dropout = m_lora.dropout;
        training->lora->dtype = m_lora.dtype;
    }
}

} // namespace layerscope
