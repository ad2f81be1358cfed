// A field that searches a list, of which the user picks one item.
#pragma once

#include <QDialog>

class QDialogButtonBox;
class QLineEdit;
class QListWidget;

namespace layerscope {

/// The arrow keys in the field move through the list. It deletes itself when it closes.
class SearchDialog : public QDialog {
    Q_OBJECT

protected:
    /// `name` is the object name of the field, and with an "s" that of the list.
    SearchDialog(const QString& name, const QString& placeholder, const QString& about, QWidget* parent);

    /// Whether each word that was typed is in it, whatever its case and punctuation: "ResNet-50" finds resnet50.
    bool matches(const QString& item) const;
    void showItems(const QStringList& items);
    /// The current item, or else what was typed.
    QString answer() const;

    bool eventFilter(QObject* watched, QEvent* event) override;

    QLineEdit* const search;
    QDialogButtonBox* const buttons;

private:
    QListWidget* m_items;
};

} // namespace layerscope
