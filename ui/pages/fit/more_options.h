// The options of a forecast that are folded away: LoRA, quantization, several GPUs and the server's settings.
#pragma once

#include "core/workspace/library/entry.h"
#include "core/workspace/settings/activity.h"

#include <QWidget>

class QToolButton;

namespace layerscope {

class SettingsForm;

class MoreOptions : public QWidget {
    Q_OBJECT

public:
    /// Adds its fields to the form.
    explicit MoreOptions(SettingsForm& form);

    /// It folds and unfolds the row, and is for the caller to place.
    QWidget* toggle() const;

    // These two decide which options are shown. Until a model has been built, all may apply to it.
    void setActivity(Activity activity);
    void setModelOf(const Run& run);
    void showSettings(const Entry& entry);
    bool isOfText() const { return m_isOfText; }
    /// Adds the adapters' dropout and type, which have no fields and stay as an adapter or a saved run gave them.
    void complete(RunSettings& settings) const;

private:
    void showToggle();

    SettingsForm& m_form;
    QToolButton* m_toggle;
    Lora m_lora;
    Activity m_activity = ForTrainingForecast;
    std::string m_file;
    bool m_isOfText = false;
    bool m_isAdaptable = false;
};

} // namespace layerscope
