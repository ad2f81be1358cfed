// A set of fields for settings, each of which shows itself while it applies.
#pragma once

#include "ui/widgets/setting_field.h"

#include <set>

class QBoxLayout;

namespace layerscope {

/// The fields may stand in several rows. One applies if the activity takes it, it is offered, and the setting that it
/// needs is in use.
class SettingsForm : public QObject {
    Q_OBJECT

public:
    /// The object name of each field is `prefix` and the setting's name.
    SettingsForm(Activity activity, QString prefix, QObject* parent);

    /// `row` must belong to a widget. Returns the field's widget.
    QWidget* add(QBoxLayout& row, std::string_view name, const QString& label);

    void setActivity(Activity activity);
    /// For those that do not suit every model. Here and below, `names` has spaces between its words.
    void setOffered(std::string_view names, bool offered);

    /// Whether any of them differs from its default.
    bool usesAny(std::string_view names) const;
    /// Fills in these fields. One that the task of `settings` does not take goes back to its default.
    void show(const RunSettings& settings, std::string_view names);
    /// Gives `settings` a new task for the activity, and the value of each field that applies.
    void addTo(RunSettings& settings) const;

signals:
    void changed();

private:
    bool applies(const SettingField& field) const;
    void showWhatApplies();

    Activity m_activity;
    const QString m_prefix;
    std::vector<SettingField*> m_fields;
    std::set<std::string, std::less<>> m_notOffered;
};

} // namespace layerscope
