#include "ui/widgets/train_bar.h"

#include "core/base/text.h"
#include "core/model/layers/input_binding.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/labelled_fields.h"

#include <QCheckBox>
#include <QComboBox>
#include <QCompleter>
#include <QHBoxLayout>
#include <QLabel>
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

QSpinBox* countBox(int least, int value) {
    auto* box = new QSpinBox;
    box->setRange(least, 99'999);
    box->setValue(value);
    return box;
}

} // namespace

TrainBar::TrainBar(QAction* start, Use use, QWidget* parent)
    : QWidget(parent), m_epochs(countBox(1, TrainSettings().epochs)), m_steps(countBox(1, TrainSettings().steps)),
      m_batch(countBox(0, 0)), m_optimizer(new QComboBox), m_mixedPrecision(new QComboBox),
      m_recompute(new QCheckBox(tr("Checkpointing"))), m_frozen(new QLineEdit), m_paths(new QStringListModel(this)) {
    m_steps->setToolTip(tr("Batches in each epoch"));
    m_batch->setSpecialValueText(tr("as input"));
    for (const Optimizer optimizer : valuesOf<Optimizer>()) {
        if (use == Use::Forecast || optimizer <= Optimizer::AdamW)
            m_optimizer->addItem(qtText(titleOf(optimizer)));
    }
    m_recompute->setToolTip(tr("Each block keeps only its input, and runs again in the backward pass"));
    m_optimizer->setCurrentIndex(static_cast<int>(TrainSettings().optimizer));
    for (const EnumName& name : namesOf(MixedPrecision()))
        m_mixedPrecision->addItem(qtText(name.title));
    m_mixedPrecision->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    m_frozen->setPlaceholderText(tr("layer paths, with commas"));
    m_frozen->setAcceptDrops(false);
    m_frozen->setCompleter(new ListCompleter(m_paths, m_frozen));

    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins({});
    if (use == Use::Training) {
        addField(*layout, tr("Epoc&hs"), m_epochs, "epochs");
        addField(*layout, tr("&Steps"), m_steps, "steps");
    } else {
        for (QSpinBox* box : {m_epochs, m_steps}) {
            box->setParent(this);
            box->hide();
        }
    }
    const QString prefix = use == Use::Forecast ? "forecast " : "";
    addField(*layout, tr("&Batch"), m_batch, prefix + "batch");
    addField(*layout, tr("&Optimizer"), m_optimizer, prefix + "optimizer");
    addField(*layout, tr("Mi&xed precision"), m_mixedPrecision, prefix + "mixedPrecision");
    m_recompute->setObjectName(prefix + "recompute");
    layout->addWidget(m_recompute);
    addField(*layout, use == Use::Training ? tr("Free&ze") : tr("Freeze"), m_frozen, prefix + "frozen");
    layout->setStretchFactor(m_frozen, 1);
    layout->addWidget(actionButton(start));
    layout->addStretch();
}

void TrainBar::addBeforeTraining(QWidget* widget) {
    auto* row = static_cast<QHBoxLayout*>(layout());
    row->insertWidget(row->indexOf(m_batch) + 1, widget);
}

void TrainBar::setInference(bool inference) {
    for (QWidget* field : std::initializer_list<QWidget*>{m_optimizer, m_mixedPrecision, m_recompute, m_frozen})
        setFieldVisible(field, !inference);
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
        m_batch->setValue(0);
        m_frozen->clear();
        constexpr qsizetype mostOffered = 5000;
        QStringList paths;
        for (const auto& layer : model.tree.layers()) {
            if (paths.size() < mostOffered)
                paths << qtText(layer.path);
        }
        m_paths->setStringList(paths.mid(1));
    }
    if (entry.settings.as<ForecastTask>())
        m_batch->setValue(entry.settings.batch.value_or(0));
    if (const auto training = entry.settings.training()) {
        m_epochs->setValue(training->epochs);
        m_steps->setValue(training->steps);
        m_batch->setValue(entry.settings.batch.value_or(0));
        m_optimizer->setCurrentIndex(std::min(static_cast<int>(training->optimizer), m_optimizer->count() - 1));
        m_recompute->setChecked(training->recompute);
        m_mixedPrecision->setCurrentIndex(static_cast<int>(training->mixedPrecision));
        m_frozen->setText(qtText(join(training->frozen, ", ")));
    }
}

std::optional<int> TrainBar::batch() const {
    return m_batch->value() > 0 ? std::optional(m_batch->value()) : std::nullopt;
}

TrainSettings TrainBar::training() const {
    TrainSettings training{m_epochs->value(), m_steps->value(), static_cast<Optimizer>(m_optimizer->currentIndex()),
                           static_cast<MixedPrecision>(m_mixedPrecision->currentIndex())};
    training.recompute = m_recompute->isChecked();
    for (const QString& path : m_frozen->text().split(',')) {
        if (!path.trimmed().isEmpty())
            training.frozen.push_back(path.trimmed().toStdString());
    }
    return training;
}

} // namespace layerscope
