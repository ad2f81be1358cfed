#include "ui/shell/source_bar.h"

#include "core/base/units.h"
#include "core/model/layers/file_contents.h"
#include "core/workspace/preferences/preferences.h"
#include "ui/dialogs/code_dialog.h"
#include "ui/dialogs/python_dialog.h"
#include "ui/style/qt_text.h"
#include "ui/widgets/labelled_fields.h"

#include <QAction>
#include <QBoxLayout>
#include <QComboBox>
#include <QToolButton>

namespace layerscope {

namespace {

QWidget* labelled(const QString& label, QWidget* field, const char* name) {
    auto* both = new QWidget;
    auto* layout = new QHBoxLayout(both);
    layout->setContentsMargins({});
    addField(*layout, label, field, name);
    return both;
}

} // namespace

SourceBar::SourceBar(Workspace& workspace, QWidget* parent)
    : QWidget(parent), useCode(namedAction("code", tr("Use My &Code…"), this)),
      choosePython(namedAction("python", tr("P&ython…"), this)), m_part(narrowComboBox(18)),
      m_architecture(narrowComboBox(20)), m_partField(labelled(tr("Model"), m_part, "part")),
      m_architectureField(labelled(tr("Architecture"), m_architecture, "architecture")) {
    useCode->setToolTip(tr("Name the class or function that builds this model"));
    choosePython->setToolTip(tr("Choose the Python that builds checkpoints"));
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(0, 0, 0, 2);
    layout->setSpacing(4);
    layout->addWidget(m_partField);
    layout->addWidget(m_architectureField);
    layout->addWidget(actionButton(useCode));
    layout->addWidget(actionButton(choosePython));

    connect(m_part, &QComboBox::activated, this,
            [this, &workspace] { workspace.choosePart(m_part->currentData().toString().toStdString()); });
    connect(m_architecture, &QComboBox::activated, this, [this] {
        preferences::setForModel(*m_model, preferences::Architecture, m_architecture->currentData().toString());
        emit buildChanged();
    });
    connect(useCode, &QAction::triggered, this, [this] {
        auto* dialog = new CodeDialog(m_model, preferences::forModel(*m_model, preferences::Code), window());
        connect(dialog, &QDialog::accepted, this, [this, dialog, model = m_model] {
            preferences::setForModel(*model, preferences::Code, dialog->code());
            preferences::setForModel(*model, preferences::Architecture, {});
            emit buildChanged();
        });
        dialog->open();
    });
    connect(choosePython, &QAction::triggered, this, [this] {
        auto* dialog = new PythonDialog(window());
        connect(dialog, &QDialog::accepted, this, [this] {
            if (useCode->isEnabled())
                emit buildChanged();
        });
        dialog->open();
    });
}

void SourceBar::showParts() {
    if (m_part->isVisible())
        m_part->showPopup();
}

void SourceBar::showArchitectures() {
    if (m_architecture->isVisible())
        m_architecture->showPopup();
}

void SourceBar::showEntry(const Entry* entry) {
    const auto model = entry ? entry->run->model : nullptr;
    useCode->setEnabled(model && model->needsPython() && model->kind != FileKind::Blueprint);
    setVisible(useCode->isEnabled());
    if (!useCode->isEnabled()) { // a tab widget keeps room for its corner even while that is hidden
        m_partField->hide();
        m_architectureField->hide();
    }
    if (std::exchange(m_model, model) == model || !useCode->isEnabled())
        return;
    m_part->clear();
    for (const FilePart& part : model->contents ? model->contents->parts : std::vector<FilePart>())
        m_part->addItem(
            tr("%1 (%2 params)").arg(qtText(partName(part.key)), qtText(countText(static_cast<double>(part.params)))),
            qtText(part.key));
    m_part->setCurrentIndex(m_part->findData(qtText(model->part)));
    m_architecture->clear();
    for (const auto& name : model->build.value_or(BuildRecord()).architectures)
        m_architecture->addItem(qtText(name).section(':', 1) + " (" + qtText(name).section(':', 0, 0) + ")",
                                qtText(name));
    m_partField->setVisible(m_part->count() > 1);
    m_architectureField->setVisible(m_architecture->count() > 1);
}

} // namespace layerscope
