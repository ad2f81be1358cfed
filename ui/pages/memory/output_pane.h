// The end of what a script that the window started has printed, as it goes on.
#pragma once

#include <QPlainTextEdit>
#include <QTimer>

namespace layerscope {

class OutputPane : public QPlainTextEdit {
    Q_OBJECT

public:
    explicit OutputPane(QWidget* parent = nullptr);

    void follow(const QString& path);

private:
    void refresh();

    QString m_path;
    qint64 m_shownBytes = -1;
    QTimer m_timer;
};

} // namespace layerscope
