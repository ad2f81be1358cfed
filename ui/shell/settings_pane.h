// The one place for all settings of a run but its task, its device and its input.
#pragma once

#include "core/workspace/library/entry.h"

#include <QScrollArea>

class QStringListModel;

namespace layerscope {

class SettingsForm;

class SettingsPane : public QScrollArea {
    Q_OBJECT

public:
    explicit SettingsPane(QWidget* parent = nullptr);

    SettingsForm& form() const { return *m_form; }

    /// Offers what suits its model, and shows its settings. Those of other tasks stay, unless they were for another
    /// model.
    void showEntry(const Entry& entry);
    /// Once a run has told more of the model.
    void offerWhatSuits(const Run& run);
    /// Until a model has been built, it may be one.
    bool isOfText() const { return m_isOfText; }

signals:
    /// The user has pressed Enter in a field.
    void entered();

protected:
    void keyPressEvent(QKeyEvent* event) override;

private:
    void addFields();

    SettingsForm* m_form;
    QStringListModel* m_layerPaths;
    std::string m_file;
    bool m_isOfText = false;
    /// What an entry shows is no choice of the user's, and is not remembered.
    bool m_isShowingEntry = false;
};

} // namespace layerscope
