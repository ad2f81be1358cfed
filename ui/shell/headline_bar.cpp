#include "ui/shell/headline_bar.h"

#include "core/report/kinds/kind.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/elided_label.h"

#include <QGridLayout>
#include <QLabel>

namespace layerscope {

HeadlineBar::HeadlineBar(QWidget* parent) : QWidget(parent), m_row(new QWidget), m_conditions(new ElidedLabel) {
    auto* grid = new QGridLayout(m_row);
    grid->setContentsMargins({});
    grid->setVerticalSpacing(0);
    m_conditions->setObjectName("conditions");
    m_conditions->setTextInteractionFlags(Qt::TextSelectableByMouse);

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(4, 0, 4, 2);
    layout->setSpacing(2);
    layout->addWidget(m_conditions);
    layout->addWidget(m_row);
    // Whatever it shows, so that the tabs below it never move.
    m_row->setFixedHeight(QFontMetrics(scaledFont(font(), 1.6, QFont::DemiBold)).height() + fontMetrics().height() + 2);
}

void HeadlineBar::addFigure() {
    const Figure figure{plainLabel(), plainLabel()};
    figure.value->setFont(scaledFont(font(), 1.6, QFont::DemiBold));
    figure.label->setForegroundRole(QPalette::PlaceholderText);
    auto* grid = qobject_cast<QGridLayout*>(m_row->layout());
    const int place = static_cast<int>(m_figures.size());
    grid->addWidget(figure.value, 0, place);
    grid->addWidget(figure.label, 1, place);
    grid->setColumnStretch(place, 1);
    m_figures.push_back(figure);
}

void HeadlineBar::setRun(const Run& run) {
    const QString conditions = qtText((run.label.name.empty() ? "" : run.label.name + " \u00b7 ") + run.subject() +
                                      " \u00b7 " + conditionsText(run));
    m_conditions->setText(conditions);
    m_conditions->setToolTip(toolTipText(qtText(run.file) + "\n" + qtText(conditionsText(run))));

    const auto figures = kindOf(run)->headlines();
    while (m_figures.size() < figures.size())
        addFigure();
    for (std::size_t i = 0; i < m_figures.size(); ++i) {
        const auto [value, label] = m_figures[i];
        value->setVisible(i < figures.size());
        label->setVisible(i < figures.size());
        if (i >= figures.size())
            continue;
        const Headline& headline = figures[i];
        value->setObjectName("headline " + qtText(headline.label));
        value->setText(qtText(displayText(headline.value, headline.unit)));
        value->setToolTip(
            toolTipText(qtText(exactText(headline.value, headline.unit) + "\n" + headline.meaning).trimmed()));
        label->setText(run.settings.as<CountTask>() && headline.unit == Unit::Milliseconds ? tr("latency: press Run")
                                                                                           : qtText(headline.label));
        label->setToolTip(value->toolTip());
    }
}

} // namespace layerscope
