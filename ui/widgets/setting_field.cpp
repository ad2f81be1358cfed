#include "ui/widgets/setting_field.h"

#include "ui/style/qt_text.h"

#include <QCheckBox>
#include <QComboBox>
#include <QLineEdit>
#include <QSpinBox>

#include <algorithm>
#include <limits>

namespace layerscope {

SettingField::SettingField(std::string_view name, Activity activity) : m_setting(settingNamed(name)) {
    const Kind kind = m_setting.type.kind;
    QWidget* field = kind == Kind::Switch                       ? makeCheckBox()
                     : kind == Kind::Choice                     ? makeList(activity)
                     : kind == Kind::Text || kind == Kind::List ? makeLine()
                                                                : makeSpinBox();
    field->setObjectName(qtText(name));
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
    const auto upTo = [&](std::int64_t limit) { return static_cast<int>(std::min(type.most, limit)); };
    auto* box = new QSpinBox;
    box->setSpecialValueText(qtText(m_setting.details.unset));
    box->setSuffix(type.kind == Kind::Share ? "%" : type.kind == Kind::Size ? " MiB" : "");
    box->setRange(least, upTo(99'999)); // it is as wide as a usual value, and not as the largest
    box->setFixedWidth(box->sizeHint().width());
    box->setMaximum(upTo(std::numeric_limits<int>::max()));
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

QWidget* SettingField::makeList(Activity activity) {
    auto* box = new QComboBox;
    box->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    for (const auto& choice : m_setting.type.choices) {
        if (choice.activities & activity)
            box->addItem(qtText(choice.title), qtText(choice.key));
    }
    m_text = [box] { return box->currentData().toString().toStdString(); };
    m_setText = [box](const std::string& text) { box->setCurrentIndex(std::max(0, box->findData(qtText(text)))); };
    connect(box, &QComboBox::currentIndexChanged, this, &SettingField::changed);
    return box;
}

QWidget* SettingField::makeLine() {
    auto* line = new QLineEdit;
    line->setPlaceholderText(qtText(m_setting.details.unset));
    line->setAcceptDrops(false); // a file dropped here is for the window
    m_text = [line] { return line->text().toStdString(); };
    m_setText = [line](const std::string& text) { line->setText(qtText(text)); };
    connect(line, &QLineEdit::textChanged, this, &SettingField::changed);
    return line;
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
