// Errors and things to know, one dismissible line each.
#pragma once

#include "core/base/notice.h"

#include <QScrollArea>

namespace layerscope {

struct NoticeLine {
    enum class Severity { Error, Warning, Information };

    Severity severity;
    Notice notice;
    /// The text of the button for its remedy; "" for none.
    QString button;

    bool operator==(const NoticeLine&) const = default;
};

class NoticeList : public QScrollArea {
    Q_OBJECT

public:
    explicit NoticeList(QWidget* parent = nullptr);

    void setNotices(const QList<NoticeLine>& notices);

signals:
    void dismissed(const layerscope::Notice& notice);
    void remedyChosen(layerscope::Remedy remedy);

protected:
    void resizeEvent(QResizeEvent* event) override;
    void changeEvent(QEvent* event) override;

private:
    void rebuild();
    void fitHeight();
    QWidget* makeLine(const NoticeLine& shown);

    QList<NoticeLine> m_notices;
};

} // namespace layerscope
