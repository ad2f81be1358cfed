// The Python names that loading a file would import, with those beyond PyTorch's safe list marked.
#pragma once

#include "core/model/layers/file_contents.h"

#include <QTreeWidget>

namespace layerscope {

class ImportList : public QTreeWidget {
    Q_OBJECT

public:
    explicit ImportList(QWidget* parent = nullptr);

    void setImports(const std::vector<PythonImport>& imports);
};

} // namespace layerscope
