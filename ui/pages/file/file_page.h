// The File page: the format, what the bytes are spent on, every value, the imports, and the check for NaN and Inf.
#pragma once

#include "core/jobs/tensor_job.h"
#include "ui/pages/page.h"

class QLabel;
class QLineEdit;
class QToolButton;

namespace layerscope {

class ImportList;
class JobStatus;
class ShareBar;
class TableView;
class TensorPane;

class FilePage : public Page {
    Q_OBJECT

public:
    explicit FilePage(QWidget* parent = nullptr);

    void showEntries(const RunLibrary& list) override;
    bool suits(const Run& run) const override { return run.model && run.model->contents; }
    std::optional<Export> csvExport() const override;
    QLineEdit* filter() const override { return m_filter; }

private:
    QWidget* makeTree();
    /// The faults are marked, and have "not finite" in their text.
    void showValues(const std::vector<WeightCheck::Fault>& faults);
    void applyFilter();
    void startCheck();
    void endCheck(const QString& outcome);

    std::shared_ptr<const Model> m_model;
    QLabel* m_format;
    ShareBar* m_shares;
    QLineEdit* m_filter;
    QAction* m_check;
    QAction* m_stop;
    JobStatus* m_progress;
    QLabel* m_outcome;
    TableView* m_tree;
    TensorPane* m_tensor;
    ImportList* m_imports;
    std::unique_ptr<TensorJob> m_checking;
};

} // namespace layerscope
