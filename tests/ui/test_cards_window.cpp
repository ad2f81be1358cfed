// Forecasts of time in the window: cards under Device, comparing with one, the table of all, and models by name.
#include "core/report/tables/columns.h"
#include "core/workspace/preferences/card_table.h"
#include "tests/support/command_line.h"
#include "tests/support/window_driver.h"
#include "ui/charts/chart_view.h"

#include <QtWidgets>

using namespace layerscope;
using namespace layerscope::test;

class TestCardsWindow : public QObject {
    Q_OBJECT

    static const Run& shown(WindowDriver& driver) { return *driver.window().workspace().library().current()->run; }

    static QModelIndex indexOf(const QTreeView& table, const QString& card, int column) {
        return table.model()
            ->match(table.model()->index(0, 0), Qt::DisplayRole, card, 1, Qt::MatchExactly)
            .at(0)
            .siblingAtColumn(column);
    }

    static QPoint cellOf(const QTreeView& table, const QString& card, int column) {
        return table.visualRect(indexOf(table, card, column)).center();
    }

    std::unique_ptr<FreshPreferences> m_preferences;

private slots:
    void init() { m_preferences = std::make_unique<FreshPreferences>(); }

    void aCardUnderDeviceGivesTimesAndARoofline() {
        WindowDriver driver;
        QVERIFY(driver.dropAndSettle(fixture("drops.pt2")));
        QVERIFY(!driver.find<QTabWidget>("layerCharts")->tabBar()->isVisible());
        driver.chooseCard("5090");
        QVERIFY(driver.settle() && driver.rows()->isVisible());
        VERIFY_CONTAINS(driver.find<QLabel>("conditions")->text(), "forecast for RTX 5090");
        QCOMPARE(driver.rows()->model()->headerData(columnIndex("time_ms"), Qt::Horizontal), "Time (forecast)");
        QCOMPARE(driver.cell("0", "bound").data(), "launch");
        driver.choose("autocast", "fp16");
        QVERIFY(driver.settle());
        VERIFY_CONTAINS(driver.find<QLabel>("conditions")->text(), "forecast for RTX 5090 (31.3 GiB) · fp16 autocast");

        driver.showTab("Roofline", "layerCharts");
        auto* chart = driver.find<ChartView>("roofline");
        chart->replot();
        QCOMPARE(chart->graph(0)->data()->at(1)->value, 209.5e12);
        const QCPGraph* launched = chart->graph(static_cast<int>(chart->chart().series.size()) - 1);
        QCOMPARE(launched->name(), "launch-bound (forecast)");
        QTest::mouseClick(chart, Qt::LeftButton, {}, launched->dataPixelPosition(0).toPoint());
        QCOMPARE(driver.rows()->currentIndex().data(), "3"); // with two outputs, it has the fewest FLOPs for a byte
    }

    void aGpusBarsShowBesideTheCpusAndAreHatched() {
        const ScopedVariable hidden("CUDA_VISIBLE_DEVICES", "");
        WindowDriver driver;
        QVERIFY(driver.dropAndSettle(fixture("resnet18.pt2")));
        driver.showTab("Compare");
        auto* bars = driver.find<ChartView>("pairedBars");
        QTRY_VERIFY_WITH_TIMEOUT(bars->isVisible() && driver.settle(), 60'000);
        QCOMPARE(bars->plottable(0)->brush().style(), Qt::SolidPattern);
        QCOMPARE(bars->plottable(1)->brush().style(), Qt::BDiagPattern);
        bars->replot();
        const auto longest = std::ranges::max(bars->chart().series[1].boxes, {}, [](auto& it) { return it.x.high; }).x;
        QVERIFY(bars->xAxis->coordToPixel(longest.high) - bars->xAxis->coordToPixel(longest.low) >
                bars->axisRect()->width() / 10.0);
    }

    void allCardsSortAndTakePrices() {
        WindowDriver driver;
        QVERIFY(driver.dropAndSettle(fixture("measured_small.pt2")));
        driver.choose("task", "Training");
        driver.setNumber("batch", 256);
        driver.click("settings");
        driver.showTab("GPUs");
        QVERIFY(driver.settle());
        auto* table = driver.find<QTreeView>("allCards");
        QCOMPARE(table->model()->rowCount(), std::ssize(commonCards()));
        for (int click = 0; click < 2; ++click)
            QTest::mouseClick(table->header()->viewport(), Qt::LeftButton, {},
                              {table->columnViewportPosition(3) + 20, 8});
        QCOMPARE(table->model()->index(0, 0).data().toString(),
                 "B200"); // it has the most memory, and so the largest batch

        QTest::mouseClick(table->viewport(), Qt::LeftButton, {}, cellOf(*table, "H200", 9));
        QTest::keyClicks(QApplication::focusWidget(), "$3,6");
        QTest::keyClick(QApplication::focusWidget(), Qt::Key_Return);
        QTRY_COMPARE(indexOf(*table, "H200", 9).data().toString(), "3.60");
        QCOMPARE(driver.find<QAbstractButton>("pick 3")->text(), "H200");
        driver.press(Qt::Key_E, Qt::ControlModifier);
        driver.answerFileDialog(m_preferences->filePath("cards.csv"));
        QTRY_VERIFY(QFile::exists(m_preferences->filePath("cards.csv")));
        const QStringList row =
            QString(readFile(m_preferences->filePath("cards.csv"))).split('\n').filter("H200").at(0).split(',');
        QVERIFY(std::abs(row[10].toDouble() / (1e6 / row[7].toDouble() / 1000) - 1) < 1e-3);

        QTest::mouseClick(table->viewport(), Qt::LeftButton, {}, cellOf(*table, "H200", 0));
        QTest::mouseDClick(table->viewport(), Qt::LeftButton, {}, cellOf(*table, "H200", 0));
        QVERIFY(driver.settle());
        VERIFY_CONTAINS(driver.find<QLabel>("verdict")->text(), "fits in H200");
        VERIFY_CONTAINS(driver.find<QLabel>("forecastDetails")->text(), "A step would take about");
    }

    void aTypedDatasheetGivesTimes() {
        WindowDriver driver;
        QVERIFY(driver.dropAndSettle(fixture("drops.pt2")));
        driver.choose("device", "Another Card");
        driver.click("editCards");
        auto* table = driver.find<QTableWidget>("cardTable");
        const QStringList cells{"Mine", "12 GB", "8.6", "10", "40"};
        for (int column = 0; column < cells.size(); ++column)
            table->item(0, column)->setText(cells[column]);
        driver.click("keepCards");
        QCOMPARE(table->currentColumn(), 5); // its bandwidth is missing
        table->item(0, 5)->setText("400");
        driver.click("keepCards");
        driver.type("cardName", "mine");
        QTest::keyClick(driver.find<QLineEdit>("cardName"), Qt::Key_Return);
        QVERIFY(driver.settle());
        VERIFY_CONTAINS(driver.find<QLabel>("conditions")->text() + driver.notices("error"), "forecast for Mine");
        QCOMPARE(shown(driver).roof.value_or(Roof()).bytesPerSecond, 400e9);
        VERIFY_CONTAINS(driver.notices("information"), "Only this card's datasheet is known");
    }

    void aModelOpensByName() {
        WindowDriver driver;
        driver.press(Qt::Key_L, Qt::ControlModifier);
        driver.type("modelName", "vision ResNet-18");
        QTest::keyClick(driver.find<QLineEdit>("modelName"), Qt::Key_Return);
        QVERIFY(driver.settle());
        QCOMPARE(shown(driver).file, "torchvision:resnet18");
        QCOMPARE(shown(driver).layers[topRow].sizes.value_or(Sizes()).params, 11'689'512);
    }
};

QTEST_MAIN(TestCardsWindow)
#include "test_cards_window.moc"
