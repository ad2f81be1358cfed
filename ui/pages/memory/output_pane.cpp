#include "ui/pages/memory/output_pane.h"

#include "core/base/terminal_text.h"

#include <QFile>
#include <QFontDatabase>
#include <QScrollBar>

namespace layerscope {
namespace {

constexpr qint64 mostShownBytes = 1 << 16;

/// Without colours, and with only the last state of each progress bar.
QString asTerminalShows(const QByteArray& printed) {
    QStringList lines = QString::fromStdString(withoutEscapes(printed.toStdString())).split('\n');
    for (QString& line : lines)
        line = line.section('\r', -1, -1, QString::SectionSkipEmpty);
    return lines.join('\n');
}

} // namespace

OutputPane::OutputPane(QWidget* parent) : QPlainTextEdit(parent) {
    setObjectName("scriptOutput");
    setAccessibleName(tr("The script's output"));
    setReadOnly(true);
    setFont(QFontDatabase::systemFont(QFontDatabase::FixedFont));
    setPlaceholderText(tr("The script has printed nothing yet."));
    connect(&m_timer, &QTimer::timeout, this, &OutputPane::refresh);
    m_timer.start(std::chrono::milliseconds(300));
}

void OutputPane::follow(const QString& path) {
    if (std::exchange(m_path, path) == path)
        return;
    m_shownBytes = -1;
    clear();
    refresh();
}

/// It stands still while the user has scrolled up or selected something.
void OutputPane::refresh() {
    QFile file(m_path);
    QScrollBar* bar = verticalScrollBar();
    if (!isVisible() || bar->value() < bar->maximum() || textCursor().hasSelection() || file.size() == m_shownBytes ||
        !file.open(QIODevice::ReadOnly))
        return;
    m_shownBytes = file.size();
    const bool isCut = m_shownBytes > mostShownBytes;
    file.seek(isCut ? m_shownBytes - mostShownBytes : 0);
    const QString start = isCut ? tr("(The start is in %1.)\n").arg(m_path) : QString();
    setPlainText(start + asTerminalShows(file.read(mostShownBytes)));
    moveCursor(QTextCursor::End);
    bar->setValue(bar->maximum());
}

} // namespace layerscope
