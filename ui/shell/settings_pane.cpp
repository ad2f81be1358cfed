#include "ui/shell/settings_pane.h"

#include "core/model/layers/fine_tuning.h"
#include "core/model/layers/input_binding.h"
#include "core/workspace/settings/remembered.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/settings_form.h"

#include <QCompleter>
#include <QKeyEvent>
#include <QLineEdit>
#include <QScopedValueRollback>
#include <QSpinBox>
#include <QStringListModel>

namespace layerscope {
namespace {

/// Completes the last item of a list with commas.
class ListCompleter : public QCompleter {
public:
    ListCompleter(QAbstractItemModel* items, QLineEdit* field) : QCompleter(items, field), m_field(field) {}

    QStringList splitPath(const QString& text) const override { return {text.section(',', -1).trimmed()}; }
    QString pathFromIndex(const QModelIndex& index) const override {
        const QString earlier = m_field->text().section(',', 0, -2);
        return (earlier.isEmpty() ? "" : earlier + ", ") + index.data().toString();
    }

private:
    QLineEdit* m_field;
};

} // namespace

SettingsPane::SettingsPane(QWidget* parent)
    : QScrollArea(parent), m_form(new SettingsForm), m_layerPaths(new QStringListModel(this)) {
    setObjectName("settingsPane");
    setAccessibleName(tr("Settings"));
    setFocusPolicy(Qt::NoFocus);
    setWidgetResizable(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setFixedWidth(40 * fontMetrics().horizontalAdvance('0'));
    addFields();
    setWidget(m_form);
    for (const char* name : {"attention", "context", "engine", "timeout"})
        m_form->field(name).setText(remembered(name).toStdString());
    connect(m_form, &SettingsForm::changed, this, [this](const Setting& setting) {
        if (setting.details.storedAs && !m_isShowingEntry)
            remember(setting.name, qtText(m_form->field(setting.name).text()));
    });
}

void SettingsPane::addFields() {
    const auto setStep = [](const SettingField& field, int step) {
        qobject_cast<QSpinBox*>(field.widget())->setSingleStep(step);
    };
    m_form->addHeading(tr("Size"));
    m_form->add("batch", tr("Batch"));
    setStep(m_form->add("tokens", tr("Tokens")), 512);
    m_form->add("microbatch", tr("Microbatch"));

    m_form->addHeading(tr("Precision"));
    m_form->add("dtype", tr("Weights"));
    m_form->add("autocast", tr("Autocast"));
    m_form->add("tf32", tr("TF32"));
    m_form->add("quantize", tr("Quantize"));
    m_form->add("double-quant", tr("Double quant"));

    m_form->addHeading(tr("Training"));
    m_form->add("epochs", tr("Epochs"));
    m_form->add("steps", tr("Steps per epoch"));
    m_form->add("optimizer", tr("Optimizer"));
    m_form->add("recompute", tr("Checkpointing"));
    m_form->add("accumulate", tr("Accumulate"));
    auto* frozen = qobject_cast<QLineEdit*>(m_form->add("freeze", tr("Freeze")).widget());
    frozen->setPlaceholderText(tr("layer paths"));
    frozen->setCompleter(new ListCompleter(m_layerPaths, frozen));
    m_form->add("lora", tr("LoRA rank"));
    m_form->add("lora-targets", tr("LoRA layers"));
    m_form->add("lora-dropout", tr("LoRA dropout"));
    m_form->add("lora-dtype", tr("LoRA weights"));

    m_form->addHeading(tr("Serving"));
    m_form->add("kv-dtype", tr("KV cache"));
    m_form->add("memory-fraction", tr("Share of card"));

    m_form->addHeading(tr("Device"));
    m_form->add("gpus", tr("GPUs"));
    m_form->add("shard", tr("Sharding"));
    setStep(m_form->add("context", tr("CUDA context")), 64);
    m_form->add("threads", tr("CPU threads"));
    m_form->add("attention", tr("Attention"));
    m_form->add("engine", tr("Engine"));
    auto* timeout = qobject_cast<QSpinBox*>(m_form->add("timeout", tr("Time limit")).widget());
    timeout->setSuffix(tr(" s a step"));
    timeout->setSpecialValueText(tr("none"));
    timeout->setSingleStep(60);
}

void SettingsPane::showEntry(const Entry& entry) {
    const QScopedValueRollback showing(m_isShowingEntry, true);
    const Model& model = *entry.run->model;
    offerWhatSuits(*entry.run);
    if (std::exchange(m_file, model.file) != model.file) {
        m_form->showOnly(withOwnOptions({taskFor(ForTrainingForecast)}, model),
                         "freeze quantize double-quant accumulate gpus lora lora-targets lora-dropout lora-dtype");
        constexpr qsizetype mostOffered = 5000;
        QStringList paths;
        for (const auto& layer : model.tree.layers()) {
            if (paths.size() < mostOffered)
                paths << qtText(layer.path);
        }
        m_layerPaths->setStringList(paths.mid(1));
    }
    m_form->showAllBut(entry.settings, "engine timeout"); // those two are the user's, whatever a run has used
}

void SettingsPane::offerWhatSuits(const Run& run) {
    const Model& model = *run.model;
    const bool isUnbuilt = model.needsPython() && !model.build;
    const bool isAdaptable = isUnbuilt || (model.kind != FileKind::TorchScript && !innerLinearLayers(model).empty());
    m_isOfText = isUnbuilt || tokensOf(run.execution ? run.execution->conditions.inputs : model.signature.inputs);
    m_form->setOffered("batch microbatch", !model.signature.locked());
    m_form->setOffered("tokens", m_isOfText);
    m_form->setOffered("quantize double-quant lora lora-targets lora-dropout lora-dtype", isAdaptable);
}

void SettingsPane::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter)
        emit entered();
    else
        QScrollArea::keyPressEvent(event);
}

} // namespace layerscope
