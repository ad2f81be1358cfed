// What the window shows with nothing open: a drop target, the ways to begin, and recent files.
#pragma once

#include <QWidget>

class QVBoxLayout;

namespace layerscope {

class StartPage : public QWidget {
    Q_OBJECT

public:
    /// Each action gets a button.
    explicit StartPage(const QList<QAction*>& actions, QWidget* parent = nullptr);

    /// While a file is dragged over the window.
    void setHighlighted(bool highlighted);

signals:
    void fileChosen(const QString& path);

protected:
    void paintEvent(QPaintEvent* event) override;
    void showEvent(QShowEvent* event) override;

private:
    QVBoxLayout* m_recent;
    bool m_highlighted = false;
};

} // namespace layerscope
