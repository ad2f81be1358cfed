// The graph of a run with its controls: which boxes are open, what the colours mean, search and export.
#pragma once

#include "core/jobs/launch/background.h"
#include "core/report/graph/picture.h"
#include "ui/widgets/export.h"

#include <QWidget>

class QComboBox;
class QLabel;

namespace layerscope {

class GraphView;

/// It reads the run's recording, and lays pictures out, in the background and only once they are needed.
class GraphPanel : public QWidget {
    Q_OBJECT

public:
    explicit GraphPanel(QWidget* parent = nullptr);

    void setRun(std::shared_ptr<const Run> run);
    /// A timed run over which the speed-up is offered as a colour; null for none.
    void setBaseline(std::shared_ptr<const Run> baseline);
    /// Opens the boxes that hide the layer, and marks it.
    void showLayer(RowIndex layer);
    /// Marks the nodes whose paths or types have all of these words.
    void setSearch(const QString& text);
    /// Chooses the next layer that has them, even in a closed box.
    void findNext();
    /// Unset while they are not known. loaded() follows if they can be.
    std::optional<Neighbours> neighbours(RowIndex layer);
    bool isBusy() const { return m_isLoading || m_isLayingOut; }

signals:
    void layerChosen(layerscope::RowIndex layer);
    void loaded();
    void exportRequested(const layerscope::Export& what);

protected:
    void showEvent(QShowEvent* event) override;

private:
    QLayout* makeControls();
    void fillColours();
    bool isLoaded() const;
    void load();
    void adopt(std::shared_ptr<const ModelGraph> model, const Opening& fitting);
    /// `kept` is the box that the user has opened or closed.
    void layOut(BoxIndex kept = {});
    void showPicture(std::shared_ptr<const Picture> picture, BoxIndex kept);
    void toggle(int node);
    void closeAround(int node);
    void unfold(int node);
    void changeDepth(bool deeper);
    void updateButtons();
    bool isFound(const std::string& text) const;
    void markFound();
    void exportGraph();

    GraphView* m_view;
    QComboBox* m_colour;
    QLabel* m_legend;
    QAction* m_unfold = nullptr;
    /// The key of a column, or "" for the usual one, as the user has last chosen.
    QString m_preferredColour;
    QStringList m_words;

    std::shared_ptr<const Run> m_run;
    std::shared_ptr<const Run> m_baseline;
    /// It may be of an earlier run until the next has loaded.
    std::shared_ptr<const ModelGraph> m_model;
    Opening m_opening;
    RowIndex m_layer;
    bool m_needsFitting = true;
    bool m_isLoading = false;
    bool m_isLayingOut = false;
    /// The picture is not that of the model, the opening and the colour as they are.
    bool m_isOutdated = true;
    Background m_loading;
    Background m_layout;
};

} // namespace layerscope
