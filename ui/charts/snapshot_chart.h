// Requested and reserved memory through the history of a snapshot, with one moment marked.
#pragma once

#include "core/analysis/memory/snapshot_analysis.h"
#include "ui/charts/chart.h"

namespace layerscope {

class SnapshotChart : public Chart {
    Q_OBJECT

public:
    explicit SnapshotChart(QWidget* parent = nullptr);

    /// Along its events, or by their times. Without a snapshot it says `whyEmpty`.
    void setSnapshot(std::shared_ptr<const Snapshot> snapshot, bool byTime, const QString& whyEmpty);
    void markMoment(std::size_t moment);
    std::size_t peakMoment() const { return m_levels.peakMoment(); }
    void resetZoom() override;
    QString hoverText(const QPoint& pixel) const override;

signals:
    void momentClicked(std::size_t moment);

protected:
    QCPLayerable* selectionMark() const override { return m_cursor; }
    void applyPalette() override;
    void clickedAt(const QPoint& pixel) override;

private:
    QCPGraph* addLevel(const QString& name, const std::vector<std::int64_t>& bytes, const QColor& colour);
    void markFailures();
    std::size_t momentAt(const QPoint& pixel) const;

    std::shared_ptr<const Snapshot> m_snapshot;
    MemoryLevels m_levels;
    /// For each moment.
    std::vector<double> m_xs;
    QCPItemStraightLine* m_cursor;
};

} // namespace layerscope
