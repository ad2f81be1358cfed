#include "ui/pages/script/findings_pane.h"

#include "core/analysis/script/script_findings.h"
#include "core/base/text.h"
#include "core/report/sections/script.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QEvent>
#include <QScrollBar>

namespace layerscope {
namespace {

/// Its first sentence or clause stands out, and each further sentence starts a line.
QString findingHtml(const std::string& text) {
    const std::size_t end = std::min({text.find(". "), text.find(": "), text.find(", "), text.size() - 1}) + 1;
    return "<p><b>" + htmlText(text.substr(0, end)) + "</b>" + htmlText(text.substr(end)).replace(". ", ".<br>") +
           "</p>";
}

QString ranksHtml(const Script& script) {
    const Table table = forPeople(scriptRanksTable(script));
    QString html = "<table cellspacing=0 cellpadding=4 style='margin-top:8px'>";
    for (std::size_t line = 0; line <= table.rows; ++line) {
        html += "<tr>";
        for (std::size_t column = 0; column < table.columns.size(); ++column) {
            const TableColumn& source = table.columns[column];
            if (!isOneOf(source.key, "name peak_allocated_bytes data_wait_ms forward_ms backward_ms"))
                continue;
            const QString text = htmlText(line == 0 ? source.title : source.text(line - 1));
            html += QStringLiteral("<td align=%1>%2</td>")
                        .arg(column == 0 ? "left" : "right", line == 0 ? "<i>" + text + "</i>" : text);
        }
        html += "</tr>";
    }
    return html + "</table>";
}

} // namespace

FindingsPane::FindingsPane(QWidget* parent) : QTextBrowser(parent) {
    setObjectName("findings");
    setAccessibleName(tr("Findings"));
    setOpenLinks(false);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    document()->setDocumentMargin(8);
}

void FindingsPane::setRun(std::shared_ptr<const Run> run) {
    m_run = std::move(run);
    rewrite();
}

void FindingsPane::changeEvent(QEvent* event) {
    QTextBrowser::changeEvent(event);
    if (event->type() == QEvent::PaletteChange)
        rewrite();
}

void FindingsPane::rewrite() {
    if (!m_run || !m_run->script || textCursor().hasSelection())
        return;
    const Script& script = *m_run->script;
    QString findings;
    QString remarks;
    for (const Notice& notice : m_run->notices) {
        if (isFinding(notice.code))
            findings += findingHtml(notice.text);
        else if (notice.code == NoticeCode::HowRecorded)
            remarks += "<p>" + htmlText(notice.text) + "</p>";
    }
    if (findings.isEmpty())
        findings = "<p>" +
                   (script.shown() ? tr("No leak and no starving loader has been seen.")
                                   : tr("Findings appear here once the script trains.")) +
                   "</p>";
    const QString html = findings + (script.ranks.size() > 1 ? ranksHtml(script) : QString()) +
                         QStringLiteral("<div style='color:%1'>%2</div>").arg(mutedText(palette()).name(), remarks);
    if (std::exchange(m_html, html) == html)
        return;
    const int scrolled = verticalScrollBar()->value();
    setHtml(html);
    verticalScrollBar()->setValue(scrolled);
}

} // namespace layerscope
