// The options of a forecast that are folded away: LoRA, quantization, several GPUs and the server's settings.
#pragma once

#include "core/workspace/library/entry.h"
#include "ui/pages/fit/fit_task.h"

#include <QWidget>

class QComboBox;
class QDoubleSpinBox;
class QLineEdit;
class QSpinBox;
class QToolButton;

namespace layerscope {

class MoreOptions : public QWidget {
    Q_OBJECT

public:
    MoreOptions();

    // These two are for the caller to place.
    /// It folds and unfolds the row.
    QWidget* toggle() const;
    QWidget* tokensField() const { return m_tokensField; }

    // These two decide which options are shown. Until a model has been built, all may apply to it.
    void setTask(FitTask task);
    void setModelOf(const Run& run);
    void showSettings(const Entry& entry);
    bool isOfText() const { return m_isOfText; }
    /// `settings` are those of a forecast, with its training if it trains.
    void addTo(RunSettings& settings) const;

private:
    void showValues(const RunSettings& settings);
    void showWhatApplies();

    QToolButton* m_toggle;
    QWidget* m_tokensField;
    QSpinBox* m_tokens;
    QSpinBox* m_rank;
    QLineEdit* m_targets;
    QComboBox* m_quantization;
    QSpinBox* m_accumulation;
    QSpinBox* m_gpus;
    QComboBox* m_sharding;
    QComboBox* m_cacheType;
    QSpinBox* m_memoryPercent;
    /// Its dropout and type have no fields, and stay as an adapter or a saved run gave them.
    Lora m_lora;
    FitTask m_task = FitTask::Train;
    std::string m_file;
    bool m_isOfText = false;
    bool m_isAdaptable = false;
};

} // namespace layerscope
