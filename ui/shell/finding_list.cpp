#include "ui/shell/finding_list.h"

#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QEvent>
#include <QScrollBar>

namespace layerscope {

FindingList::FindingList(QWidget* parent) : QTextBrowser(parent) {
    setObjectName("runFindings");
    setAccessibleName(tr("Findings"));
    setAcceptDrops(false);
    setOpenLinks(false);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setFont(scaledFont(font(), 0.92));
    document()->setDocumentMargin(6);
    connect(this, &QTextBrowser::anchorClicked, this,
            [this](const QUrl& link) { emit chosen(Finding(m_findings.at(link.path().toInt()))); });
}

void FindingList::setRun(const std::shared_ptr<const Run>& run) {
    const auto earlier = std::exchange(m_run, run);
    if (earlier == run && run)
        return;
    m_finding.cancel();
    if (!run || !earlier || earlier->file != run->file) {
        m_findings.clear();
        render();
    }
    if (!run)
        return hide();
    m_finding.start([this, run](const Background::Ticket& ticket) {
        ticket.post([this, findings = findingsOf(*run)] {
            m_findings = findings;
            render();
            setVisible(!m_findings.empty());
        });
    });
}

void FindingList::changeEvent(QEvent* event) {
    QTextBrowser::changeEvent(event);
    if (event->type() == QEvent::PaletteChange)
        render();
}

void FindingList::render() {
    const QColor problem = blend(changeColour(true), palette().color(QPalette::Text), 0.1F);
    QString html = "<div><b>" + tr("Findings") + "</b></div>";
    for (std::size_t place = 0; place < m_findings.size(); ++place) {
        const Finding& finding = m_findings[place];
        html +=
            QStringLiteral("<div style='margin-top: 6px'><a href='%1' style='color: %2; text-decoration: none'><b>%3"
                           "</b></a></div><div><a href='%1' style='color: %5; text-decoration: none'>%4</a></div>")
                .arg(QString::number(place), (finding.isProblem ? problem : palette().color(QPalette::Link)).name(),
                     htmlText(finding.title), htmlText(finding.text), palette().color(QPalette::Text).name());
    }
    const int scrolled = verticalScrollBar()->value();
    setHtml(html);
    verticalScrollBar()->setValue(scrolled);
}

} // namespace layerscope
