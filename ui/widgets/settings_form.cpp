#include "ui/widgets/settings_form.h"

#include "core/base/text.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QFormLayout>
#include <QLabel>

#include <algorithm>
#include <map>

namespace layerscope {

SettingsForm::SettingsForm(QWidget* parent) : QWidget(parent), m_layout(new QFormLayout(this)) {
    m_layout->setFieldGrowthPolicy(QFormLayout::AllNonFixedFieldsGrow);
    m_layout->setVerticalSpacing(3);
    m_layout->setContentsMargins(8, 0, 8, 8);
}

void SettingsForm::addHeading(const QString& text) {
    m_lastHeading = plainLabel(text);
    m_lastHeading->setFont(scaledFont(font(), 1, QFont::DemiBold));
    m_lastHeading->setContentsMargins(0, 8, 0, 0);
    m_layout->addRow(m_lastHeading);
}

SettingField& SettingsForm::add(std::string_view name, const QString& label) {
    auto* field = new SettingField(name);
    m_layout->addRow(label, field->widget());
    m_lines.push_back({field, label, m_lastHeading});
    connect(field, &SettingField::changed, this, [this, field] {
        showWhatApplies();
        emit changed(field->setting());
    });
    return *field;
}

SettingField& SettingsForm::field(std::string_view name) const {
    return *std::ranges::find(m_lines, name, [](const Line& it) { return it.field->setting().name; })->field;
}

void SettingsForm::setActivity(Activity activity) {
    m_activity = activity;
    for (const Line& line : m_lines)
        line.field->offerChoicesFor(activity);
    showWhatApplies();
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

QStringList SettingsForm::texts() const {
    QStringList all;
    for (const Line& line : m_lines)
        all << (applies(*line.field, m_activity) && line.field->setting().subject != Setting::Subject::Worker
                    ? qtText(line.field->text())
                    : QString());
    return all;
}

QStringList SettingsForm::changes() const {
    QStringList all;
    for (const auto& [field, label, heading] : m_lines) {
        if (applies(*field, m_activity) && isInUse(field->setting().name))
            all << label + ": " + qtText(field->text());
    }
    return all;
}

void SettingsForm::showAllBut(const RunSettings& settings, std::string_view names) {
    for (const Line& line : m_lines) {
        if (const Setting& setting = line.field->setting();
            setting.isTakenBy(settings) && !isOneOf(setting.name, names))
            line.field->show(settings);
    }
}

void SettingsForm::showOnly(const RunSettings& settings, std::string_view names) {
    for (const std::string_view name : split(names, ' '))
        field(name).show(settings);
}

RunSettings SettingsForm::settingsFor(Activity activity) const {
    RunSettings settings{taskFor(activity)};
    for (const Line& line : m_lines) {
        if (applies(*line.field, activity))
            line.field->addTo(settings);
    }
    return settings;
}

bool SettingsForm::isInUse(std::string_view name) const {
    return field(name).text() != field(name).setting().defaultText();
}

bool SettingsForm::applies(const SettingField& field, Activity activity) const {
    const Setting& setting = field.setting();
    return (setting.activitiesWith(field.text()) & activity) && !m_notOffered.contains(setting.name) &&
           (setting.details.needs.empty() || isInUse(setting.details.needs));
}

void SettingsForm::showWhatApplies() {
    std::map<QWidget*, bool> headings;
    for (const Line& line : m_lines) {
        const bool shown = applies(*line.field, m_activity);
        m_layout->setRowVisible(line.field->widget(), shown);
        headings[line.heading] |= shown;
    }
    for (const auto& [heading, shown] : headings)
        m_layout->setRowVisible(heading, shown);
}

} // namespace layerscope
