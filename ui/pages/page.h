// One of the window's tabs.
#pragma once

#include "core/workspace/library/run_library.h"
#include "ui/widgets/export.h"

#include <QWidget>

class QLineEdit;

namespace layerscope {

class Page : public QWidget {
    Q_OBJECT
public:
    using QWidget::QWidget;

    /// Called only for the visible page, because training can end many epochs a second. The caller guarantees that
    /// `list` has a current entry and that this page suits it.
    virtual void showEntries(const RunLibrary& list) = 0;
    virtual bool suits(const Run& /*run*/) const { return true; }
    /// What Export CSV writes here; unset for the layers of the current run.
    virtual std::optional<Export> csvExport() const { return std::nullopt; }
    /// Marks the layer that was selected on another page, if it is on this one.
    virtual void selectLayer(const std::string& /*path*/) {}

    /// Null if it has none.
    virtual QLineEdit* filter() const { return nullptr; }

signals:
    void layerSelected(const std::string& path);
};

} // namespace layerscope
