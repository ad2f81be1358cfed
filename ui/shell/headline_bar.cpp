#include "ui/shell/headline_bar.h"

#include "ui/style/qt_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/elided_label.h"

#include <QGridLayout>
#include <QLabel>

namespace layerscope {

HeadlineBar::HeadlineBar(QWidget* parent)
    : QWidget(parent), m_row(new QWidget), m_conditions(new ElidedLabel),
      m_outdated(plainLabel(tr("The settings have changed. Press Run."))) {
    auto* grid = new QGridLayout(m_row);
    grid->setContentsMargins({});
    grid->setVerticalSpacing(0);
    m_conditions->setObjectName("conditions");
    m_conditions->setTextInteractionFlags(Qt::TextSelectableByMouse);

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(4, 0, 4, 2);
    layout->setSpacing(2);
    m_outdated->setObjectName("outdated");
    m_outdated->setForegroundRole(QPalette::Link);
    auto* line = new QHBoxLayout;
    line->addWidget(m_conditions, 1);
    line->addWidget(m_outdated);
    layout->addLayout(line);
    layout->addWidget(m_row);
    // Whatever it shows, so that the tabs below it never move.
    m_row->setFixedHeight(QFontMetrics(scaledFont(font(), 1.6, QFont::DemiBold)).height() + fontMetrics().height() + 2);
}

void HeadlineBar::addFigure() {
    const Figure figure{plainLabel(), new ElidedLabel};
    figure.value->setFont(scaledFont(font(), 1.6, QFont::DemiBold));
    figure.label->setForegroundRole(QPalette::PlaceholderText);
    auto* grid = qobject_cast<QGridLayout*>(m_row->layout());
    const int place = static_cast<int>(m_figures.size());
    grid->addWidget(figure.value, 0, place);
    grid->addWidget(figure.label, 1, place);
    grid->setColumnStretch(place, 1);
    m_figures.push_back(figure);
}

void HeadlineBar::setOutdated(bool isOutdated) {
    m_outdated->setVisible(isOutdated);
    m_row->setEnabled(!isOutdated);
}

void HeadlineBar::setFigures(const QString& conditions, const QString& toolTip, const Headlines& figures) {
    m_conditions->setText(conditions);
    m_conditions->setToolTip(toolTipText(toolTip));
    while (m_figures.size() < figures.size())
        addFigure();
    for (std::size_t i = 0; i < m_figures.size(); ++i) {
        const auto [value, label] = m_figures[i];
        value->setVisible(i < figures.size());
        label->setVisible(i < figures.size());
        value->setObjectName({});
        if (i >= figures.size())
            continue;
        const Headline& headline = figures[i];
        value->setObjectName("headline " + qtText(headline.label));
        value->setText(qtText(displayText(headline.value, headline.unit)));
        value->setToolTip(
            toolTipText(qtText(exactText(headline.value, headline.unit) + "\n" + headline.meaning).trimmed()));
        label->setText(qtText(headline.label));
        label->setToolTip(value->toolTip());
    }
}

} // namespace layerscope
