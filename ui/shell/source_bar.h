// For a checkpoint: which of its models is shown, and how Python builds it.
#pragma once

#include "core/workspace/workspace.h"

#include <QWidget>

class QComboBox;

namespace layerscope {

class SourceBar : public QWidget {
    Q_OBJECT

public:
    explicit SourceBar(Workspace& workspace, QWidget* parent = nullptr);

    /// It hides for a file with a graph of its own.
    void showEntry(const Entry* entry);
    /// These open a list, if it has a choice.
    void showParts();
    void showArchitectures();

    QAction* const useCode;
    QAction* const choosePython;

signals:
    /// The user has changed how the model is built.
    void buildChanged();

private:
    QComboBox* m_part;
    QComboBox* m_architecture;
    QWidget* m_partField;
    QWidget* m_architectureField;
    std::shared_ptr<const Model> m_model;
};

} // namespace layerscope
