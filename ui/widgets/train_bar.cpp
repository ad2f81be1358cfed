#include "ui/widgets/train_bar.h"

#include "core/model/layers/input_binding.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/labelled_fields.h"
#include "ui/widgets/settings_form.h"

#include <QComboBox>
#include <QCompleter>
#include <QHBoxLayout>
#include <QLineEdit>
#include <QSpinBox>
#include <QStringListModel>
#include <QToolButton>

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

TrainBar::TrainBar(QAction* start, Activity activity, QWidget* parent)
    : QWidget(parent), m_form(new SettingsForm(activity, activity == ForTraining ? "" : "forecast ", this)),
      m_paths(new QStringListModel(this)) {
    const bool trains = activity == ForTraining;
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    if (trains) {
        m_form->add(*row, "epochs", tr("Epoc&hs"));
        m_form->add(*row, "steps", tr("&Steps"));
    }
    m_batch = m_form->add(*row, "batch", tr("&Batch"));
    if (!trains)
        qobject_cast<QSpinBox*>(m_form->add(*row, "tokens", tr("Tokens")))->setSingleStep(512);
    m_form->add(*row, "optimizer", tr("&Optimizer"));
    m_mixedPrecision = qobject_cast<QComboBox*>(m_form->add(*row, "amp", tr("Mi&xed precision")));
    m_form->add(*row, "recompute", tr("Checkpointing"));
    auto* frozen = qobject_cast<QLineEdit*>(m_form->add(*row, "freeze", trains ? tr("Free&ze") : tr("Freeze")));
    frozen->setPlaceholderText(tr("layer paths, with commas"));
    frozen->setCompleter(new ListCompleter(m_paths, frozen));
    row->setStretchFactor(frozen, 1);
    row->addWidget(actionButton(start));
    row->addStretch();
}

void TrainBar::showAutocast(MixedPrecision autocast) {
    const QString name = qtText(titleOf(autocast));
    m_mixedPrecision->setItemText(0, autocast == MixedPrecision::Off ? name : tr("%1, as above").arg(name));
}

void TrainBar::showSettings(const Entry& entry) {
    if (!entry.run->runnable())
        return;
    const Model& model = *entry.run->model;
    m_batch->setEnabled(!model.signature.locked());
    m_batch->setToolTip(toolTipText(
        model.signature.locked()
            ? qtText(fixedSizeAdvice(model))
            : tr("Samples in a batch. With file:data.pt as the input, the file is gone through in this size.")));
    if (std::exchange(m_file, model.file) != model.file) {
        m_form->show({}, "batch freeze");
        constexpr qsizetype mostOffered = 5000;
        QStringList paths;
        for (const auto& layer : model.tree.layers()) {
            if (paths.size() < mostOffered)
                paths << qtText(layer.path);
        }
        m_paths->setStringList(paths.mid(1));
    }
    if (entry.settings.training())
        m_form->show(entry.settings, "epochs steps batch optimizer amp recompute freeze");
    else if (entry.settings.as<ForecastTask>())
        m_form->show(entry.settings, "batch");
}

} // namespace layerscope
