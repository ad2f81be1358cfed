// Asks for the user's own code that builds a checkpoint's model.
#pragma once

#include "core/workspace/opening/code_outline.h"

#include <QDialog>

class QComboBox;
class QLabel;
class QLineEdit;

namespace layerscope {

class CodeDialog : public QDialog {
    Q_OBJECT

public:
    /// `code` is as --model takes it.
    CodeDialog(std::shared_ptr<const Model> checkpoint, const QString& code, QWidget* parent);
    ~CodeDialog() override;

    /// Likewise; "" to do without.
    QString code() const;

private:
    void browse();
    void parseSource();
    void listBuilders(std::vector<Builder> builders);
    void suggestArguments();

    const std::shared_ptr<const Model> m_checkpoint;
    std::vector<Builder> m_builders;
    QLineEdit* m_source;
    QComboBox* m_callable;
    QLineEdit* m_arguments;
    QLabel* m_hint;
    /// Null unless a file is being parsed.
    QProcess* m_parser = nullptr;
    /// What was last filled in. The user's own arguments are never replaced.
    QString m_suggested;
};

} // namespace layerscope
