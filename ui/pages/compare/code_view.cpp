#include "ui/pages/compare/code_view.h"

#include "ui/style/qt_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/elided_label.h"

#include <QBoxLayout>
#include <QClipboard>
#include <QFontDatabase>
#include <QGuiApplication>
#include <QPlainTextEdit>
#include <QToolButton>

namespace layerscope {

CodeView::CodeView(const QString& name, const QString& sentence, QWidget* parent)
    : QWidget(parent), m_code(new QPlainTextEdit) {
    m_code->setObjectName(name + "Code");
    m_code->setAccessibleName(sentence);
    m_code->setReadOnly(true);
    m_code->setLineWrapMode(QPlainTextEdit::NoWrap);
    m_code->setFont(scaledFont(QFontDatabase::systemFont(QFontDatabase::FixedFont), 0.92));
    auto* copy = new QToolButton;
    copy->setObjectName(name + "Copy");
    copy->setText(tr("Copy"));
    auto* heading = new QHBoxLayout;
    heading->addWidget(new ElidedLabel(sentence), 1);
    heading->addWidget(copy);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(4, 0, 0, 0);
    layout->addLayout(heading);
    layout->addWidget(m_code);
    connect(copy, &QToolButton::clicked, this,
            [this] { QGuiApplication::clipboard()->setText(m_code->toPlainText()); });
}

void CodeView::setCode(const std::string& code) {
    if (m_code->toPlainText() != qtText(code))
        m_code->setPlainText(qtText(code));
}

} // namespace layerscope
