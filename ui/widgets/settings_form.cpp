#include "ui/widgets/settings_form.h"

#include "core/base/text.h"
#include "ui/widgets/labelled_fields.h"

#include <QBoxLayout>
#include <QCheckBox>

#include <algorithm>

namespace layerscope {

SettingsForm::SettingsForm(Activity activity, QString prefix, QObject* parent)
    : QObject(parent), m_activity(activity), m_prefix(std::move(prefix)) {
    connect(this, &SettingsForm::changed, this, &SettingsForm::showWhatApplies);
}

QWidget* SettingsForm::add(QBoxLayout& row, std::string_view name, const QString& label) {
    SettingField* field = m_fields.emplace_back(new SettingField(name, m_activity));
    QWidget* widget = field->widget();
    widget->setObjectName(m_prefix + widget->objectName());
    if (auto* box = qobject_cast<QCheckBox*>(widget)) {
        box->setText(label);
        row.addWidget(box);
    } else {
        addField(row, label, widget, widget->objectName());
    }
    connect(field, &SettingField::changed, this, &SettingsForm::changed);
    setFieldVisible(widget, applies(*field));
    return widget;
}

void SettingsForm::setActivity(Activity activity) {
    m_activity = activity;
    emit changed();
}

void SettingsForm::setOffered(std::string_view names, bool offered) {
    for (const std::string_view name : split(names, ' ')) {
        if (offered)
            m_notOffered.erase(std::string(name));
        else
            m_notOffered.emplace(name);
    }
    showWhatApplies();
}

bool SettingsForm::usesAny(std::string_view names) const {
    return std::ranges::any_of(m_fields, [&](const SettingField* it) {
        return isOneOf(it->setting().name, names) && it->text() != it->setting().defaultText();
    });
}

void SettingsForm::show(const RunSettings& settings, std::string_view names) {
    for (SettingField* field : m_fields) {
        if (isOneOf(field->setting().name, names))
            field->show(settings);
    }
}

void SettingsForm::addTo(RunSettings& settings) const {
    settings.task = taskFor(m_activity);
    for (const SettingField* field : m_fields) {
        if (applies(*field))
            field->addTo(settings);
    }
}

bool SettingsForm::applies(const SettingField& field) const {
    const Setting& setting = field.setting();
    return (setting.activitiesWith(field.text()) & m_activity) && !m_notOffered.contains(setting.name) &&
           (setting.details.needs.empty() || usesAny(setting.details.needs));
}

void SettingsForm::showWhatApplies() {
    for (const SettingField* field : m_fields)
        setFieldVisible(field->widget(), applies(*field));
}

} // namespace layerscope
