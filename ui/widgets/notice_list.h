// Errors and things to know, as one line that opens.
#pragma once

#include "core/base/notice.h"

#include <QScrollArea>

class QToolButton;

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

    /// Until it is opened, it shows its errors, or else the gravest of the others in one line.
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
    QWidget* makeLine(const NoticeLine& shown, bool isFirst);
    QToolButton* makeOpener();

    QList<NoticeLine> m_notices;
    bool m_isOpen = false;
};

} // namespace layerscope
