// A group of horizontal bars for each layer. It shows a readable screenful and scrolls, however many layers there are.
#pragma once

#include "ui/charts/chart.h"

namespace layerscope {

class LayerBarChart : public Chart {
    Q_OBJECT
public:
    struct Bar {
        double value = 0;
        /// The lengths of the error bar below and above it.
        QCPErrorBarsData error{0};
        /// Drawn pale, for a difference within the noise.
        bool doubtful = false;
        QString text;
    };
    struct Series {
        QString label;
        QColor colour;
        /// One for each layer.
        std::vector<std::optional<Bar>> bars;
        /// For a forecast.
        bool hatched = false;
    };
    struct Content {
        QStringList layers;
        std::vector<Series> series;
        QString title;
        /// Ratios grow from 1, on a logarithmic axis.
        Unit unit = Unit::Count;
        QString whyEmpty;
    };

    explicit LayerBarChart(QWidget* parent = nullptr);

    /// Each series is a QCPBars under its label, in which a bar's key rounds to its layer's place.
    void setContent(Content content);
    /// Highlights the layer and scrolls to it; -1 for none.
    void highlight(int layer);
    /// A screenful has room for this many bars in each group, so that two charts can scroll as one.
    void setBarsPerLayer(int bars) { m_barsPerLayer = bars; }
    void resetZoom() override;

signals:
    void layerClicked(int layer);

protected:
    QCPLayerable* selectionMark() const override { return m_band; }
    QString hoverText(const QPoint& pixel) const override;
    void clickedAt(const QPoint& pixel) override;
    void applyPalette() override;
    void wheelEvent(QWheelEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    int layerAt(const QPoint& pixel) const;
    void addSeries(std::size_t index);
    void fitValues();
    double screenful() const;

    Content m_content;
    int m_barsPerLayer = 1;
    QCPItemRect* m_band;
};

} // namespace layerscope
