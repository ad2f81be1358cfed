// The whole model's figures in large type, over the conditions that they hold for.
#pragma once

#include "core/model/run.h"

#include <QWidget>

class QLabel;

namespace layerscope {

class HeadlineBar : public QWidget {
    Q_OBJECT

public:
    explicit HeadlineBar(QWidget* parent = nullptr);

    void setRun(const Run& run);

private:
    struct Figure {
        QLabel* value;
        QLabel* label;
    };

    void addFigure();

    QWidget* m_row;
    QLabel* m_conditions;
    std::vector<Figure> m_figures;
};

} // namespace layerscope
