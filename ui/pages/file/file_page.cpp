#include "ui/pages/file/file_page.h"

#include "core/base/text.h"
#include "core/report/file_report.h"
#include "core/report/sections/contents.h"
#include "ui/pages/file/tensor_pane.h"
#include "ui/style/qt_text.h"
#include "ui/style/theme.h"
#include "ui/widgets/import_list.h"
#include "ui/widgets/job_status.h"
#include "ui/widgets/labelled_fields.h"
#include "ui/widgets/remembered_splitter.h"
#include "ui/widgets/share_bar.h"
#include "ui/widgets/table_view.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLabel>
#include <QLineEdit>
#include <QStyle>
#include <QToolButton>

namespace layerscope {

FilePage::FilePage(QWidget* parent)
    : Page(parent), m_format(plainLabel()), m_shares(new ShareBar),
      m_filter(filterField("valueFilter", tr("Filter by name or value (Ctrl+F)"))),
      m_check(namedAction("checkWeights", tr("Check &Weights"), this)),
      m_stop(namedAction("stopCheck", tr("Stop"), this)), m_progress(new JobStatus(m_stop)), m_outcome(plainLabel()),
      m_tree(new TableView("values", tr("Values"))), m_tensor(new TensorPane), m_imports(new ImportList) {
    m_format->setObjectName("format");
    m_format->setWordWrap(true);
    m_format->setTextInteractionFlags(Qt::TextSelectableByMouse);
    m_shares->setObjectName("byteShares");

    m_check->setToolTip(tr("Read every tensor and look for NaN and Inf"));

    m_outcome->setObjectName("checkOutcome");
    m_outcome->setWordWrap(true);

    auto* beside = rememberedSplitter("tensorAndImports", Qt::Vertical, {m_tensor, 310, true}, {m_imports, 150});
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(0, 6, 0, 0);
    layout->addWidget(m_format);
    layout->addWidget(m_shares);
    layout->addWidget(rememberedSplitter("valuesAndTensor", Qt::Horizontal, {makeTree(), 660, true}, {beside, 445}), 1);
    setFocusProxy(m_tree);

    connect(m_check, &QAction::triggered, this, &FilePage::startCheck);
    connect(m_stop, &QAction::triggered, this, [this] { endCheck(tr("The check was stopped.")); });
    connect(m_filter, &QLineEdit::textChanged, this, &FilePage::applyFilter);
    connect(m_filter, &QLineEdit::returnPressed, m_tree, qOverload<>(&QWidget::setFocus));
    connect(
        m_tree->selectionModel(), &QItemSelectionModel::currentRowChanged, this,
        [this](const QModelIndex& current) { m_tensor->showValue(m_model->contents, TableModel::placeOf(current)); });
}

QWidget* FilePage::makeTree() {
    m_tree->setTextElideMode(Qt::ElideMiddle);
    m_tree->header()->setStretchLastSection(true);

    auto* controls = new QHBoxLayout;
    controls->addWidget(m_filter, 1);
    controls->addWidget(actionButton(m_check));
    auto* tree = new QWidget;
    auto* layout = new QVBoxLayout(tree);
    layout->setContentsMargins({});
    layout->setSpacing(4);
    layout->addLayout(controls);
    layout->addWidget(m_progress);
    layout->addWidget(m_outcome);
    layout->addWidget(m_tree, 1);
    return tree;
}

void FilePage::showEntries(const RunLibrary& list) {
    const auto& model = list.current()->run->model;
    if (m_model && m_model->contents == model->contents)
        return;
    m_model = model;
    const FileContents& contents = *model->contents;
    endCheck({});
    m_format->setText(qtText(formatText(*model)));
    const std::array colours{memoryPartColour(0), memoryPartColour(4), memoryPartColour(1),
                             familyColour(Family::Other)};
    std::vector<ShareBar::Share> shares;
    for (const auto& share : byteShares())
        shares.push_back({qtText(share.title), contents.shares.*share.bytes, colours.at(shares.size())});
    m_shares->setShares(std::move(shares));
    m_imports->setImports(contents.imports);
    showValues({});
    m_tree->setColumnWidth(0, 36 * fontMetrics().horizontalAdvance('0'));
    m_tree->setColumnWidth(1, 14 * fontMetrics().horizontalAdvance('0'));
    m_filter->clear();
    applyFilter();
}

/// A row's place in the table is that of its value in the file. The root's children are the top rows.
void FilePage::showValues(const std::vector<WeightCheck::Fault>& faults) {
    const FileContents& contents = *m_model->contents;
    std::map<int, std::string> marks;
    for (const auto& fault : faults)
        marks[fault.value] = "not finite: " + faultText(fault) + " \u00b7 ";
    const auto textOf = [&contents, marks](int place) {
        return (marks.contains(place) ? marks.at(place) : "") + contents.values[place].text;
    };

    TableExtras extras{m_model};
    for (const FileValue& value : contents.values) {
        extras.order.push_back(static_cast<int>(extras.parents.size()));
        extras.parents.push_back(value.parent > 0 ? value.parent : -1);
    }
    Table table = valuesTable(contents, extras.order);
    table.columns[0].title = "Name";
    table.columns[0].shown = [&contents](auto row) { return row == 0 ? "(top level)" : contents.values[row].name; };
    table.columns[1].shown = [&contents](auto row) { return std::string(lastName(contents.values[row].type)); };
    table.columns[2].shown = textOf;
    if (extras.order.size() > 1)
        extras.order.erase(extras.order.begin());
    extras.searched = [&contents, textOf](int place) {
        const FileValue& value = contents.values[place];
        return (value.parent > 0 ? contents.pathOf(place) : value.name) + " " + value.type + " " + textOf(place);
    };
    extras.data = [this, marks](int place, int column, int role) {
        return role == Qt::DecorationRole && column == 0 && marks.contains(place)
                   ? style()->standardIcon(QStyle::SP_MessageBoxWarning)
                   : QVariant();
    };
    m_tree->rows().setTable(std::move(table), std::move(extras));
}

/// With no filter, small groups such as hyper-parameters and metrics are open.
void FilePage::applyFilter() {
    constexpr int smallGroup = 24;
    constexpr int mostOpened = 500;
    m_tree->rows().setWords(m_filter->text());
    m_tensor->showValue(m_model->contents, -1);
    m_tree->reset(); // postpones the layout, so that expanding rows costs little
    const auto& values = m_model->contents->values;
    for (int place = 0, opened = 0; place < std::ssize(values) && opened < mostOpened; ++place) {
        const FileValue& value = values[place];
        const bool small = value.parent == 0 && value.childCount <= smallGroup && value.role == FileValue::Role::Group;
        if (value.childCount > 0 && m_tree->rows().indexOf(place).isValid() &&
            (m_tree->rows().isFiltering() || small)) {
            m_tree->expand(m_tree->rows().indexOf(place));
            ++opened;
        }
    }
}

void FilePage::startCheck() {
    endCheck({});
    m_checking = std::make_unique<TensorJob>(m_model->contents, std::nullopt);
    const auto show = [this](int percent) {
        m_progress->setProgress(qtText(fileName(m_model->file)), {"Checked", percent, 100});
    };
    connect(m_checking.get(), &TensorJob::progressed, this, show);
    connect(m_checking.get(), &TensorJob::failed, this, &FilePage::endCheck);
    connect(m_checking.get(), &TensorJob::checked, this, [this](const WeightCheck& check) {
        showValues(check.faults);
        m_filter->setText(check.faults.empty() ? m_filter->text() : "not finite:");
        applyFilter();
        endCheck(qtText(checkText(check)));
    });
    m_check->setEnabled(false);
    m_progress->show();
    show(0);
}

void FilePage::endCheck(const QString& outcome) {
    if (m_checking) {
        m_checking->disconnect(this);
        m_checking.release()->deleteLater(); // we may be inside one of its signals
    }
    m_progress->hide();
    m_check->setEnabled(!m_model->contents->tensors.empty());
    m_outcome->setText(outcome);
    m_outcome->setVisible(!outcome.isEmpty());
}

std::optional<Export> FilePage::csvExport() const {
    return csvOf(qtText(m_model->file), "values", [model = m_model] { return valuesReport(*model).table(); });
}

} // namespace layerscope
