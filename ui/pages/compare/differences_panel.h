// The tree of differences, beside the list of the layers that gain least.
#pragma once

#include "ui/pages/compare/shown_comparison.h"

#include <QWidget>

namespace layerscope {

class TableView;

class DifferencesPanel : public QWidget {
    Q_OBJECT
public:
    explicit DifferencesPanel(QWidget* parent = nullptr);

    /// The tree is opened down to `depth`.
    void setComparison(std::shared_ptr<const ShownComparison> shown, int depth);
    void selectLayer(const std::string& path);

signals:
    void layerSelected(const std::string& path);

private:
    void listLeastGaining();

    std::shared_ptr<const ShownComparison> m_shown;
    TableView* m_tree;
    TableView* m_least;
    /// The paths of its rows.
    std::vector<std::string> m_leastPaths;
};

} // namespace layerscope
