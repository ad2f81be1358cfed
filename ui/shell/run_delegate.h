// Draws a row of the run list: its model's name if it is the first of that model, its tick, its two lines, its
// badges and its colour.
#pragma once

#include <QStyledItemDelegate>

namespace layerscope {

class RunDelegate : public QStyledItemDelegate {
public:
    enum Role { IdRole = Qt::UserRole, ColourRole, DetailsRole, HeadingRole, IsForecastRole, HasProblemRole };

    using QStyledItemDelegate::QStyledItemDelegate;

    QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override;
    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override;
    void updateEditorGeometry(QWidget* editor, const QStyleOptionViewItem& option,
                              const QModelIndex& index) const override;
    /// A run in progress changes its row often, which must not undo the typing.
    void setEditorData(QWidget* editor, const QModelIndex& index) const override;

protected:
    bool editorEvent(QEvent* event, QAbstractItemModel* model, const QStyleOptionViewItem& option,
                     const QModelIndex& index) override;
};

} // namespace layerscope
