// The Layers page: sorting, filtering, columns, flat views, details and the icicle chart.
#include "tests/support/window_driver.h"
#include "ui/charts/chart_view.h"
#include "ui/pages/layers/row_model.h"
#include "ui/widgets/cost_bar_delegate.h"

#include <QAbstractItemModelTester>
#include <QClipboard>
#include <QComboBox>
#include <QHeaderView>
#include <QMenu>
#include <QScrollBar>
#include <QTextBrowser>
#include <QToolButton>
#include <QTreeView>

using namespace layerscope;
using namespace layerscope::test;

class TestLayersPage : public QObject {
    Q_OBJECT

    void clickHeader(std::string_view key) const {
        const QHeaderView* header = m_driver->rows()->header();
        const int section = columnIndex(key);
        QTest::mouseClick(header->viewport(), Qt::LeftButton, {},
                          {header->sectionViewportPosition(section) + header->sectionSize(section) / 2, 8});
    }

    void clickRow(const QString& name, Qt::KeyboardModifiers modifiers = {}) const {
        const QTreeView* rows = m_driver->rows();
        QTest::mouseClick(rows->viewport(), Qt::LeftButton, modifiers,
                          rows->visualRect(m_driver->cell(name, "macs")).center());
    }

    QString details() const { return m_driver->find<QTextBrowser>("details")->toPlainText(); }

    std::unique_ptr<FreshPreferences> m_preferences;
    std::unique_ptr<WindowDriver> m_driver;

private slots:
    void init() {
        m_preferences = std::make_unique<FreshPreferences>();
        m_driver = std::make_unique<WindowDriver>();
        QVERIFY(m_driver->dropAndSettle(fixture("convnet.script.pt")));
    }
    void cleanup() { m_driver.reset(); }

    void itemModelsKeepQtsRules() {
        RowModel rows;

        const QAbstractItemModelTester rowsTester(&rows);

        for (const Grouping grouping : {Grouping::Operator, Grouping::Layer, Grouping::Tree}) {
            rows.setRun(m_driver->window().workspace().library().current()->run, grouping);
            rows.sort(columnIndex("flops"), Qt::DescendingOrder);
            rows.sort(0, Qt::AscendingOrder);
            rows.setWords("conv");
            QVERIFY(rows.rowCount() > 0);
        }
    }

    void defaultColumnsFitASmallScreen() {
        QCOMPARE(m_driver->window().size(), QSize(1280, 720));
        QCOMPARE(m_driver->rows()->horizontalScrollBar()->maximum(), 0);
    }

    void aFlatListMakesRoomForWholePaths() {
        m_driver->window().resize(1100, 720);
        QTRY_COMPARE(m_driver->window().width(), 1100);
        m_driver->click("By layer");
        QTRY_VERIFY(m_driver->rows()->isColumnHidden(columnIndex("output_shapes")));
        QVERIFY(!m_driver->rows()->isColumnHidden(columnIndex("time_ms")));
        m_driver->window().resize(1600, 720);
        QTRY_VERIFY(!m_driver->rows()->isColumnHidden(columnIndex("output_shapes")));
    }

    void showsUnitsBarsAndExactValues() {
        const QModelIndex macs = m_driver->cell("stem", "macs");
        const int stem = 2 * 8 * 16 * 16 * 27;
        QCOMPARE(macs.data(), "111 k");
        VERIFY_CONTAINS(macs.data(Qt::ToolTipRole).toString(), "110,592");
        QCOMPARE(macs.data(CostBarDelegate::BarRole).toDouble(),
                 stem / readJson(fixture("convnet.expected.json"))["macs"].toDouble());
    }

    void sortsByRawValueAndBack() {
        m_driver->press(Qt::Key_Left, Qt::ControlModifier);
        const QStringList inOrder = m_driver->rowNames();
        QCOMPARE(inOrder.mid(1), (QStringList{"stem", "pool", "blocks", "average", "head"}));
        clickHeader("params"); // as text, "90" would come before "224" and "1.49 k"
        QCOMPARE(m_driver->rowNames().mid(1, 3), (QStringList{"blocks", "stem", "head"}));
        clickHeader("path");
        QCOMPARE(m_driver->rowNames(), inOrder);
    }

    void filtersByPathAndType() {
        const QStringList before = m_driver->rowNames();
        m_driver->type("filter", "BATCHNORM blocks.1");
        QCOMPARE(m_driver->rowNames().mid(1), (QStringList{"blocks", "1", "norm"}));
        m_driver->type("filter", "nothing like it");
        QVERIFY(m_driver->rowNames().isEmpty());
        m_driver->type("filter", "");
        QCOMPARE(m_driver->rowNames(), before);
    }

    void listsByLayerAndByOperator() {
        m_driver->click("By layer");
        QCOMPARE(m_driver->rowNames().first(), "stem");
        QCOMPARE(m_driver->cell("blocks.0", "macs").data(), "0"); // its own operator is one addition
        QCOMPARE(m_driver->cell("blocks.0", "flops").data(), "1.02 k");
        m_driver->click("By operator");
        QCOMPARE(m_driver->rowNames().first(), "_convolution");
        QCOMPARE(m_driver->cell("_convolution", "calls").data(), "5");
    }

    void remembersChosenColumns() {
        QVERIFY(m_driver->rows()->isColumnHidden(columnIndex("peak_bytes")));
        QMenu* menu = m_driver->find<QToolButton>("columns")->menu();
        menu->popup({});
        QTest::mouseClick(menu, Qt::LeftButton, {},
                          menu->actionGeometry(menu->actions().at(columnIndex("peak_bytes"))).center());
        m_driver = nullptr;
        m_driver = std::make_unique<WindowDriver>();
        QVERIFY(m_driver->dropAndSettle(fixture("convnet.script.pt")));
        QVERIFY(!m_driver->rows()->isColumnHidden(columnIndex("peak_bytes")));
    }

    void copiesSelectedRows() {
        clickRow("pool");
        clickRow("stem", Qt::ControlModifier);
        m_driver->press(Qt::Key_C, Qt::ControlModifier);
        const auto copied = records(QApplication::clipboard()->text(), '\t');
        QCOMPARE(copied.size(), 2);
        QCOMPARE(copied[0]["path"], "stem");
        QCOMPARE(copied[0]["macs"], "110592");
    }

    void detailsFollowTheSelectionThroughAnotherRun() {
        clickRow("stem");
        for (const char* part : {"Conv2d", "110,592", "8×3×3×3", "kernel elements"})
            VERIFY_CONTAINS(details(), part);
        m_driver->choose("dtype", "bfloat16");
        QVERIFY(m_driver->settle());
        VERIFY_CONTAINS(details(), "2×8×16×16 bfloat16");
    }

    void theChartShowsTimeOnceThereIsSomeUnlessACostWasChosen() {
        const auto* cost = m_driver->find<QComboBox>("chartCost");
        QCOMPARE(cost->currentData().toString(), "flops");
        m_driver->press(Qt::Key_F5);
        QVERIFY(m_driver->settle());
        QCOMPARE(cost->currentData().toString(), "time_ms");
        m_driver->choose("chartCost", "MACs");
        m_driver->press(Qt::Key_F5);
        QVERIFY(m_driver->settle());
        QCOMPARE(cost->currentData().toString(), "macs");
    }

    void theChartAndTheTreeSelectTogether() {
        m_driver->choose("chartCost", "MACs");
        auto* chart = m_driver->find<ChartView>("icicle");
        chart->replot();
        const Run& run = *m_driver->window().workspace().library().current()->run;
        const Chart::Box block = chart->chart().highlightOf(run.layerAt("blocks.1.conv1").place()).boxes.at(0);
        QCOMPARE(block.x.high - block.x.low, 2 * 8 * 8 * 8 * 72);
        m_driver->type("filter", "stem");
        const QPoint middle(qRound(chart->xAxis->coordToPixel((block.x.low + block.x.high) / 2)),
                            qRound(chart->yAxis->coordToPixel(block.y.low + 0.5)));
        QTest::mouseClick(chart, Qt::LeftButton, {}, middle);
        QVERIFY(details().startsWith("blocks.1.conv1"));

        QTest::mouseDClick(chart, Qt::LeftButton, {}, middle);
        QCOMPARE(chart->xAxis->range().size(), 2 * 8 * 8 * 8 * 72);

        clickRow("stem");
        m_driver->chooseInMenu("icicle", "Zoom");
        QCOMPARE(chart->xAxis->range().size(), 110'592);
        m_driver->chooseInMenu("icicle", "Reset");
        QCOMPARE(chart->xAxis->range().size(), readJson(fixture("convnet.expected.json"))["macs"].toDouble());
    }

    void exportsTheChart() {
        for (const auto& [name, start] : {std::pair{"chart.png", "\x89PNG"}, std::pair{"chart.pdf", "%PDF"}}) {
            m_driver->chooseInMenu("icicle", "Export");
            m_driver->answerFileDialog(m_preferences->filePath(name));
            QVERIFY(readFile(m_preferences->filePath(name)).startsWith(start));
        }
        QVERIFY(QImage(m_preferences->filePath("chart.png")).width() >= 2000);

        clickRow("stem");
        m_driver->chooseInMenu("icicle", "Export");
        m_driver->answerFileDialog(m_preferences->filePath("selected.png"));
        QCOMPARE(QImage(m_preferences->filePath("selected.png")), QImage(m_preferences->filePath("chart.png")));
    }

    void textFromAFileIsNeverMarkup() {
        QVERIFY(m_driver->dropAndSettle(fixture("odd_names.pt")));
        m_driver->rows()->setCurrentIndex(m_driver->cell("<b>bold<", "path"));
        QVERIFY(details().startsWith("<b>bold<"));
        VERIFY_CONTAINS(m_driver->cell("<b>bold<", "path").data(Qt::ToolTipRole).toString(), "&lt;b&gt;bold&lt;");
    }
};

QTEST_MAIN(TestLayersPage)
#include "test_layers_page.moc"
