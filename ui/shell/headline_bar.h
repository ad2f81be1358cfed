// The figures of the run or the comparison on show in large type, under the conditions that they hold for.
#pragma once

#include "core/report/formats/report.h"

#include <QWidget>

class QLabel;

namespace layerscope {

class HeadlineBar : public QWidget {
    Q_OBJECT

public:
    explicit HeadlineBar(QWidget* parent = nullptr);

    void setFigures(const QString& conditions, const QString& toolTip, const Headlines& figures);
    /// Greys the figures out, and says that the toolbar's settings are no longer theirs.
    void setOutdated(bool isOutdated);

private:
    struct Figure {
        QLabel* value;
        QLabel* label;
    };

    void addFigure();

    QWidget* m_row;
    QLabel* m_conditions;
    QLabel* m_outdated;
    std::vector<Figure> m_figures;
};

} // namespace layerscope
