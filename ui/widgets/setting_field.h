// The widget for one row of the table of settings.
#pragma once

#include "core/workspace/settings/setting_table.h"

#include <QObject>

class QWidget;

namespace layerscope {

/// Its widget is a check box, a spin box, a list or a line of text, as the setting's type asks. The widget owns it, and
/// is for the caller to place.
class SettingField : public QObject {
    Q_OBJECT

public:
    explicit SettingField(std::string_view name);

    const Setting& setting() const { return m_setting; }
    QWidget* widget() const;

    /// As the command line would take it; "" while it is unset.
    std::string text() const { return m_text(); }
    void setText(const std::string& text) { m_setText(text); }

    /// In a list, hides the choices of other activities. If one of them is chosen, it goes back to the default.
    void offerChoicesFor(Activity activity);

    /// Shows its default if their task does not take the setting.
    void show(const RunSettings& settings);
    /// The task of `settings` must take the setting.
    void addTo(RunSettings& settings) const;

signals:
    void changed();

private:
    using Kind = SettingType::Kind;

    QWidget* makeCheckBox();
    QWidget* makeSpinBox();
    QWidget* makeList();
    QWidget* makeLine();

    const Setting& m_setting;
    std::function<std::string()> m_text;
    std::function<void(const std::string&)> m_setText;
};

} // namespace layerscope
