#include "ui/widgets/setting_field.h"

#include "ui/style/qt_text.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFocusEvent>
#include <QLineEdit>
#include <QListView>
#include <QSpinBox>
#include <QStandardItemModel>

#include <algorithm>
#include <limits>

namespace layerscope {
namespace {

/// Typing replaces its text, however it has got the focus. A digit could not be added to "off".
class NumberBox : public QSpinBox {
protected:
    void focusInEvent(QFocusEvent* event) override {
        QSpinBox::focusInEvent(event);
        if (event->reason() == Qt::MouseFocusReason) // the click places the cursor next
            QMetaObject::invokeMethod(this, &QSpinBox::selectAll, Qt::QueuedConnection);
        else if (event->reason() != Qt::ActiveWindowFocusReason && event->reason() != Qt::PopupFocusReason)
            selectAll();
    }
};

} // namespace

SettingField::SettingField(std::string_view name) : m_setting(settingNamed(name)) {
    const Kind kind = m_setting.type.kind;
    QWidget* field = kind == Kind::Switch                       ? makeCheckBox()
                     : kind == Kind::Choice                     ? makeList()
                     : kind == Kind::Text || kind == Kind::List ? makeLine()
                                                                : makeSpinBox();
    field->setObjectName(qtText(name));
    field->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed); // as wide as the form allows
    field->setToolTip(toolTipText(qtText(m_setting.help)));
    setParent(field);
    setText(m_setting.defaultText());
}

QWidget* SettingField::widget() const {
    return static_cast<QWidget*>(parent());
}

QWidget* SettingField::makeCheckBox() {
    auto* box = new QCheckBox;
    m_text = [box] { return box->isChecked() ? "true" : "false"; };
    m_setText = [box](const std::string& text) { box->setChecked(text == "true"); };
    connect(box, &QCheckBox::toggled, this, &SettingField::changed);
    return box;
}

QWidget* SettingField::makeSpinBox() {
    const SettingType& type = m_setting.type;
    const bool mayBeUnset = !m_setting.details.unset.empty();
    const int least = static_cast<int>(type.least) - (mayBeUnset ? 1 : 0);
    QSpinBox* box = new NumberBox;
    box->setSpecialValueText(qtText(m_setting.details.unset));
    box->setSuffix(type.kind == Kind::Share ? "%" : type.kind == Kind::Size ? " MiB" : "");
    box->setRange(least, static_cast<int>(std::min<std::int64_t>(type.most, std::numeric_limits<int>::max())));
    const double scale = type.kind == Kind::Share ? 100 : 1;
    const QString unit = type.kind == Kind::Size ? "MiB" : "";
    m_text = [=] {
        return mayBeUnset && box->value() == least
                   ? ""
                   : (QString::number(box->value() / scale, 'g', 10) + unit).toStdString();
    };
    m_setText = [=](const std::string& text) {
        box->setValue(text.empty() ? least : qRound(qtText(text).remove(unit).toDouble() * scale));
    };
    connect(box, &QSpinBox::valueChanged, this, &SettingField::changed);
    return box;
}

QWidget* SettingField::makeList() {
    auto* box = new QComboBox;
    const auto& choices = m_setting.type.choices;
    if (m_setting.defaultText().empty() && std::ranges::count(choices, "", &SettingType::Choice::key) == 0)
        box->addItem(qtText(m_setting.details.unset), "");
    for (const auto& choice : choices)
        box->addItem(qtText(choice.title), qtText(choice.key));
    m_text = [box] { return box->currentData().toString().toStdString(); };
    m_setText = [box](const std::string& text) { box->setCurrentIndex(std::max(0, box->findData(qtText(text)))); };
    connect(box, &QComboBox::currentIndexChanged, this, &SettingField::changed);
    return box;
}

QWidget* SettingField::makeLine() {
    auto* line = new QLineEdit;
    line->setMaxLength(std::numeric_limits<int>::max()); // a list may name every weight
    line->setPlaceholderText(qtText(m_setting.details.unset));
    line->setAcceptDrops(false); // a file dropped here is for the window
    m_text = [line] { return line->text().toStdString(); };
    m_setText = [line](const std::string& text) { line->setText(qtText(text)); };
    connect(line, &QLineEdit::textChanged, this, &SettingField::changed);
    return line;
}

void SettingField::offerChoicesFor(Activity activity) {
    auto* box = qobject_cast<QComboBox*>(widget());
    if (!box || !(m_setting.activities & activity))
        return;
    const auto isOffered = [&](int item) {
        return (m_setting.activitiesWith(box->itemData(item).toString().toStdString()) & activity) != 0;
    };
    for (int item = 0; item < box->count(); ++item) {
        qobject_cast<QListView*>(box->view())->setRowHidden(item, !isOffered(item));
        qobject_cast<QStandardItemModel*>(box->model())->item(item)->setEnabled(isOffered(item));
    }
    const QSignalBlocker quiet(this);
    if (!isOffered(box->currentIndex()))
        setText(m_setting.type.get({{taskFor(activity)}}));
}

void SettingField::show(const RunSettings& settings) {
    setText(m_setting.isTakenBy(settings) ? m_setting.type.get({settings}) : m_setting.defaultText());
}

void SettingField::addTo(RunSettings& settings) const {
    const QString typed = qtText(text());
    for (const QString& item : m_setting.type.kind == Kind::List ? typed.split(',') : QStringList(typed)) {
        if (!item.trimmed().isEmpty())
            m_setting.setIn(settings, item.trimmed().toStdString());
    }
}

} // namespace layerscope
