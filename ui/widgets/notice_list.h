// Errors and things to know, one dismissible line each.
#pragma once

#include <QScrollArea>

namespace layerscope {

class NoticeList : public QScrollArea {
    Q_OBJECT

public:
    explicit NoticeList(QWidget* parent = nullptr);

    void setNotices(const QStringList& errors, const QStringList& warnings);

signals:
    void dismissed(const QString& text);

protected:
    void resizeEvent(QResizeEvent* event) override;
    void changeEvent(QEvent* event) override;

private:
    void rebuild();
    void fitHeight();
    QWidget* makeNotice(const QString& text, bool isError);

    QStringList m_errors;
    QStringList m_warnings;
};

} // namespace layerscope
