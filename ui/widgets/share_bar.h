// One bar that shows what some bytes, or some time, are made of, with its legend below.
#pragma once

#include "core/report/tables/cell.h"

#include <QWidget>

#include <optional>
#include <vector>

namespace layerscope {

class ShareBar : public QWidget {
    Q_OBJECT

public:
    struct Share {
        QString title;
        /// Bytes or nanoseconds.
        std::int64_t amount = 0;
        QColor colour;
    };

    explicit ShareBar(QWidget* parent = nullptr);

    /// With `capacity` the bar is a container that they fill, or overflow.
    void setShares(std::vector<Share> shares, std::optional<std::int64_t> capacity = std::nullopt);

    /// What the legend is written in: bytes, unless this makes it milliseconds.
    void setUnit(Unit unit) { m_unit = unit; }
    /// It goes before the legend. Call it before setShares().
    void setCaption(const QString& caption) { m_caption = caption; }
    bool hasHeightForWidth() const override { return true; }
    int heightForWidth(int width) const override;

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    /// Where each share's legend entry goes, in a widget of this width.
    std::vector<QRect> legendPlaces(int width) const;

    std::vector<Share> m_shares;
    QString m_caption;
    QStringList m_labels;
    Unit m_unit = Unit::Bytes;
    std::optional<std::int64_t> m_capacity;
};

} // namespace layerscope
