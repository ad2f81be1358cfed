// Open by Name: a model that has no file, from timm, torchvision, a config.json or the user's own code.
#pragma once

#include "ui/dialogs/search_dialog.h"

namespace layerscope {

class NameDialog : public SearchDialog {
    Q_OBJECT

public:
    explicit NameDialog(QWidget* parent = nullptr);

signals:
    /// What to open.
    void chosen(const QString& name);

private:
    void showMatches();
    void browse();

    const QStringList m_architectures;
};

} // namespace layerscope
