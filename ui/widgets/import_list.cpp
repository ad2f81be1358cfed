#include "ui/widgets/import_list.h"

#include "ui/style/qt_text.h"

#include <QHeaderView>

namespace layerscope {

ImportList::ImportList(QWidget* parent) : QTreeWidget(parent) {
    setObjectName("imports");
    setAccessibleName(tr("Python imports"));
    setRootIsDecorated(false);
    setUniformRowHeights(true);
    setTextElideMode(Qt::ElideMiddle);
    setIconSize({14, 14});
    setColumnCount(2);
    header()->setStretchLastSection(false);
    header()->setSectionResizeMode(0, QHeaderView::Stretch);
    header()->setSectionResizeMode(1, QHeaderView::ResizeToContents);
}

void ImportList::setImports(const std::vector<PythonImport>& imports) {
    constexpr std::size_t most = 5000;
    clear();
    setHeaderLabels({tr("Loading it in Python would import"), tr("Safe list")});
    headerItem()->setToolTip(
        1, toolTipText(tr("What torch.load(weights_only=True) allows. Anything else can run code as the file loads.")));
    const QIcon warning = style()->standardIcon(QStyle::SP_MessageBoxWarning);
    for (std::size_t i = 0; i < std::min(imports.size(), most); ++i) {
        auto* item =
            new QTreeWidgetItem(this, {qtText(imports[i].name), imports[i].safe ? tr("on it") : tr("beyond it")});
        item->setToolTip(0, toolTipText(item->text(0)));
        if (!imports[i].safe)
            item->setIcon(1, warning);
    }
    if (imports.empty() || imports.size() > most)
        (new QTreeWidgetItem(this, {imports.empty() ? tr("nothing") : tr("and %1 more").arg(imports.size() - most)}))
            ->setDisabled(true);
}

} // namespace layerscope
