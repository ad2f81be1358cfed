// A chart in a frame, with its controls: at least Reset Zoom and Export.
#pragma once

#include "core/report/html_report.h"
#include "ui/widgets/export.h"

#include <QWidget>

#include <functional>

class QBoxLayout;

namespace layerscope {

class Chart;

class ChartPanel : public QWidget {
    Q_OBJECT

public:
    /// The controls go in a column beside the chart, or in a row above it. Buttons are named after the chart: its
    /// object name and then "ResetButton" or "ExportButton". One panel of a page may have the shortcuts.
    ChartPanel(Chart* chart, Qt::Orientation controls, bool shortcuts, QWidget* parent = nullptr);

    /// Adds a control before the layout's stretch.
    void addControl(QWidget* control, int stretch = 0);
    /// Adds a button after the layout's stretch, before the existing buttons.
    void addButton(const QString& text, const QKeySequence& keys, const QString& name,
                   const std::function<void()>& action);
    /// What an export is captioned with and named after. Without a run there is nothing to export.
    void setSource(const std::shared_ptr<const Run>& run, const QString& subject);
    void setSource(const QString& file, const QString& subject, const QString& caption);

    /// Its chart as a PNG, if that is on show in its page, is of this run and has something in it.
    std::optional<ReportPicture> pictureOf(const Run& run, const QWidget& page) const;

signals:
    void exportRequested(const layerscope::Export& what);

private:
    void exportChart();

    Chart* m_chart;
    QBoxLayout* m_controls;
    int m_controlCount = 0;
    std::weak_ptr<const Run> m_run;
    QString m_file;
    QString m_caption;
    QString m_subject;
};

} // namespace layerscope
