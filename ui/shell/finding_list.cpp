#include "ui/shell/finding_list.h"

#include "core/workspace/source_lines.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"

#include <QBoxLayout>
#include <QEvent>
#include <QFontDatabase>
#include <QLabel>
#include <QRegularExpression>
#include <QToolButton>

namespace layerscope {
namespace {

QLabel* wrappedLabel(const char* name) {
    QLabel* label = plainLabel();
    label->setObjectName(name);
    label->setWordWrap(true);
    label->setMinimumWidth(1); // or its longest word would widen the list
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    return label;
}

/// With places to break a line inside a path or a line of code that is wider than the list.
QString breakable(const std::string& text) {
    static const QRegularExpression longWord(R"((\S{24}[._/=(,])(?=\S))");
    return qtText(text).replace(longWord, "\\1\u200b");
}

QString pathInAnyOf(const Runs& runs, const CodeLine& line) {
    for (const auto& run : runs) {
        if (QString path = sourcePathOf(*run, line); !path.isEmpty())
            return path;
    }
    return {};
}

} // namespace

FindingList::FindingList(std::function<QString(const Finding&)> buttonFor, QWidget* parent)
    : QScrollArea(parent), m_buttonFor(std::move(buttonFor)), m_layout(new QVBoxLayout),
      m_none(wrappedLabel("noFindings")) {
    setObjectName("findings");
    setAccessibleName(tr("Findings"));
    setFocusPolicy(Qt::NoFocus);
    setWidgetResizable(true);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setBackgroundRole(QPalette::Base);
    QLabel* heading = plainLabel(tr("Findings"));
    heading->setForegroundRole(QPalette::PlaceholderText);
    m_none->setText(tr("Nothing stands out in this run."));
    m_layout->setContentsMargins(6, 4, 6, 6);
    m_layout->setSpacing(6);
    m_layout->addWidget(heading);
    m_layout->addWidget(m_none);
    m_layout->addStretch(1);
    auto* content = new QWidget;
    content->setLayout(m_layout);
    setWidget(content);
}

void FindingList::showFindingsOf(const Runs& runs, std::function<Findings()> find) {
    if (runs == m_runs)
        return;
    const bool isLaterStage =
        runs.size() == m_runs.size() && runs[0]->label.id == m_runs[0]->label.id && runs[0]->file == m_runs[0]->file;
    m_runs = runs;
    m_finding.cancel();
    if (!isLaterStage) {
        m_findings.reset();
        render();
    }
    if (runs.empty())
        return;
    m_finding.start([this, runs, find = std::move(find)](const Background::Ticket& ticket) {
        const Findings findings = find();
        QStringList paths;
        for (const Finding& finding : findings)
            paths << pathInAnyOf(runs, finding.line);
        ticket.post([this, findings, paths] {
            m_findings = findings;
            m_paths = paths;
            render();
        });
    });
}

void FindingList::changeEvent(QEvent* event) {
    QScrollArea::changeEvent(event);
    if (event->type() == QEvent::PaletteChange)
        QMetaObject::invokeMethod(this, &FindingList::render, Qt::QueuedConnection);
}

void FindingList::addItem() {
    const Item item{new QWidget,
                    wrappedLabel("findingTitle"),
                    wrappedLabel("findingText"),
                    wrappedLabel("findingSource"),
                    new QToolButton,
                    new QToolButton};
    item.whole->setAutoFillBackground(true);
    item.whole->setBackgroundRole(QPalette::Base);
    item.title->setFont(scaledFont(font(), 1, QFont::DemiBold));
    item.text->setFont(scaledFont(font(), 0.92));
    item.source->setFont(scaledFont(QFontDatabase::systemFont(QFontDatabase::FixedFont), 0.92));
    item.edit->setObjectName("editSource");
    auto* buttons = new QHBoxLayout;
    buttons->addWidget(item.edit);
    buttons->addWidget(item.next);
    buttons->addStretch();
    auto* layout = new QVBoxLayout(item.whole);
    layout->setContentsMargins(6, 4, 4, 4);
    layout->setSpacing(3);
    for (QLabel* label : {item.title, item.text, item.source})
        layout->addWidget(label);
    layout->addLayout(buttons);

    const std::size_t place = m_items.size();
    connect(item.next, &QToolButton::clicked, this,
            [this, place] { emit chosen(Finding(m_findings.value().at(place))); });
    connect(item.edit, &QToolButton::clicked, this, [this, place] {
        emit sourceChosen(m_paths.value(static_cast<qsizetype>(place)), m_findings.value().at(place).line.number);
    });
    m_layout->insertWidget(m_layout->count() - 1, item.whole);
    m_items.push_back(item);
}

void FindingList::render() {
    const Findings findings = m_findings.value_or(Findings());
    m_none->setVisible(m_findings && findings.empty());
    while (m_items.size() < findings.size())
        addItem();
    for (std::size_t place = 0; place < m_items.size(); ++place) {
        const Item& item = m_items[place];
        item.whole->setVisible(place < findings.size());
        if (place >= findings.size())
            continue;
        const Finding& finding = findings[place];
        QPalette tinted;
        const std::array tints{changeColour(true), qtColour(Colour::ofSeries(0)), palette().color(QPalette::Text)};
        tinted.setColor(QPalette::Base,
                        blend(palette().color(QPalette::Base), tints.at(static_cast<std::size_t>(finding.severity)),
                              finding.severity == Severity::Info ? 0.05F : 0.16F));
        item.whole->setPalette(tinted);
        item.title->setText((finding.severity == Severity::Problem ? "\u26a0 " : "") + breakable(finding.title));
        item.text->setText(breakable(finding.text));
        item.source->setText(breakable(finding.source));
        item.edit->setText(tr("Open Line %1").arg(finding.line.number));
        item.edit->setToolTip(toolTipText(m_paths.value(static_cast<qsizetype>(place))));
        item.next->setText(mnemonicFree(m_buttonFor(finding)));
        item.next->setObjectName("finding " + qtText(finding.code));
        item.text->setVisible(!finding.text.empty());
        item.source->setVisible(!finding.source.empty());
        item.edit->setVisible(!item.edit->toolTip().isEmpty());
        item.next->setVisible(!item.next->text().isEmpty());
    }
}

} // namespace layerscope
