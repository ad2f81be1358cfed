#include "ui/widgets/cost_choices.h"

#include "core/report/graph/picture.h"
#include "core/report/kinds/layer_table.h"
#include "ui/style/qt_text.h"

#include <QComboBox>

namespace layerscope {

void listCosts(QComboBox& box, const Run& run) {
    box.clear();
    for (const Column* each : columnsOf(run)) {
        if (each->has(Column::addsUp))
            box.addItem(qtText(columnTitle(run, *each)), qtText(each->key));
    }
    box.setCurrentIndex(std::max(0, box.findData(qtText(usualCostOf(run).key))));
}

} // namespace layerscope
