// A form of fields for settings, each of which shows itself while it applies.
#pragma once

#include "ui/widgets/setting_field.h"

#include <QWidget>

#include <set>

class QFormLayout;

namespace layerscope {

/// A field applies if the activity takes it, it is offered, and the setting that it needs is in use. Its object name is
/// the setting's name.
class SettingsForm : public QWidget {
    Q_OBJECT

public:
    explicit SettingsForm(QWidget* parent = nullptr);

    /// It shows while any of the fields after it does.
    void addHeading(const QString& text);
    SettingField& add(std::string_view name, const QString& label);
    SettingField& field(std::string_view name) const;

    void setActivity(Activity activity);
    /// For those that do not suit every model. Here and below, `names` has spaces between its words.
    void setOffered(std::string_view names, bool offered);

    /// The text of every field, to tell whether any has changed.
    QStringList texts() const;
    /// "Batch: 64" for each field that applies and is not at its default.
    QStringList changes() const;

    /// Fills in the fields that the task of `settings` takes, except those named.
    void showAllBut(const RunSettings& settings, std::string_view names);
    /// Fills in these fields. One that the task of `settings` does not take goes back to its default.
    void showOnly(const RunSettings& settings, std::string_view names);
    /// With a new task for the activity, and the value of each field that applies to it. Throws Error.
    RunSettings settingsFor(Activity activity) const;

signals:
    void changed(const layerscope::Setting& setting);

private:
    struct Line {
        SettingField* field;
        QString label;
        QWidget* heading;
    };

    bool isInUse(std::string_view name) const;
    bool applies(const SettingField& field, Activity activity) const;
    void showWhatApplies();

    Activity m_activity = ForTiming;
    QFormLayout* m_layout;
    QWidget* m_lastHeading = nullptr;
    std::vector<Line> m_lines;
    std::set<std::string, std::less<>> m_notOffered;
};

} // namespace layerscope
