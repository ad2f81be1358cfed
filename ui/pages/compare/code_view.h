// Lines of Python under a sentence, with a button that copies them.
#pragma once

#include <QWidget>

class QPlainTextEdit;

namespace layerscope {

class CodeView : public QWidget {
    Q_OBJECT
public:
    /// Its text and its button are called `name`, with "Code" and "Copy" after it.
    CodeView(const QString& name, const QString& sentence, QWidget* parent = nullptr);

    void setCode(const std::string& code);

private:
    QPlainTextEdit* m_code;
};

} // namespace layerscope
