// Values in the window: a comparison checks them by itself, and a script's NaN and norms are shown.
#include "tests/support/recorded_script.h"
#include "tests/support/window_driver.h"
#include "ui/charts/chart_view.h"

using namespace layerscope;
using namespace layerscope::test;

class TestValuesWindow : public QObject {
    Q_OBJECT

    /// With LAYERSCOPE_SHOTS set, that folder gets a picture of the window.
    static void shoot(WindowDriver& driver, const QString& name) {
        if (const QString folder = qEnvironmentVariable("LAYERSCOPE_SHOTS"); !folder.isEmpty()) {
            QTest::qWait(500);
            driver.window().grab().save(folder + "/" + name + ".png");
        }
    }

    static QString currentTab(WindowDriver& driver, const QString& tabs) {
        const auto* widget = driver.find<QTabWidget>(tabs);
        return widget->tabText(widget->currentIndex());
    }

    QTemporaryDir m_folder;

private slots:
    void initTestCase() {
        QDir::setCurrent(m_folder.path());
        qputenv("OMP_NUM_THREADS", "1");
        VERIFY_SUCCEEDED(runProgram({fixturePython(), "-B", testData("../values/make_files.py"), ".", "graphs"}));
    }

    void comparingPrecisionsChecksTheValues() {
        const FreshPreferences fresh;
        WindowDriver driver;
        QVERIFY(driver.dropAndSettle(QDir::current().filePath("absorbed.pt2")));
        driver.choose("dtype", "float16");
        QVERIFY(driver.settle());
        driver.find<QAction>("comparePrecisions")->trigger();
        QVERIFY(driver.settle());
        VERIFY_CONTAINS(driver.find<QLabel>("comparisonVerdict")->text(), "because of blocks.2.norm.");
        QCOMPARE(currentTab(driver, "compareViews"), "Values");
        QTRY_VERIFY(driver.findings().contains("Keep 1 layer in float32"));
        auto* chart = driver.find<ChartView>("errors");
        QVERIFY(chart->chart().y.logarithmic);
        shoot(driver, "compare");

        driver.click("errorsCopy");
        VERIFY_CONTAINS(QApplication::clipboard()->text(), "\"blocks.2.norm\",");
        driver.click("exportCsv");
        driver.answerFileDialog(m_folder.filePath("values.csv"));
        QTRY_VERIFY(
            recordFor(records(readFile(m_folder.filePath("values.csv"))), "blocks.2.norm")["own_error"].toDouble() >
            0.1);

        // A click on the culprit's mark selects it in the tree.
        chart->replot();
        const double place = chart->chart().dividers.at(0);
        QTest::mouseClick(chart, Qt::LeftButton, {},
                          QPoint(qRound(chart->xAxis->coordToPixel(place)), chart->height() / 2));
        driver.showTab("Layers");
        QCOMPARE(driver.rows()->currentIndex().siblingAtColumn(0).data().toString(), "norm");
        QVERIFY(driver.cell("head", "error").data().toString().toDouble() > 0.1);
        shoot(driver, "layers");
    }

    void comparingDevicesSaysThatTheValuesHold() {
        const FreshPreferences fresh;
        WindowDriver driver({testDeviceLibrary()});
        QVERIFY(driver.dropAndSettle(QDir::current().filePath("tanh_net.pt2")));
        driver.showTab("Compare");
        QTRY_VERIFY_WITH_TIMEOUT(
            driver.find<QLabel>("comparisonVerdict")->text().contains("Its values hold, with an error of 0."), 60'000);
    }

    void aSavedCheckOpensOnItsChart() {
        QCOMPARE(cli({"verify", "too_large.pt2", "--dtype", "float16", "--save", "check.lsrun"}).status, 3);
        const FreshPreferences fresh;
        WindowDriver driver;
        QVERIFY(driver.dropAndSettle(QDir::current().filePath("check.lsrun")));
        QCOMPARE(driver.page(), "Compare");
        QVERIFY(driver.find<ChartView>("loneErrors")->isVisible());
        QTRY_VERIFY(driver.findings().contains("The culprit is blocks.3.down, which overflows."));
        shoot(driver, "saved");
        driver.click("finding culprit");
        QCOMPARE(driver.page(), "Layers");
        QCOMPARE(driver.cell("down", "own_error").isValid(), true);
        shoot(driver, "saved-layers");
    }

    void aScriptsNaNOffersToWatchAndItsNormsAreAMap() {
        VERIFY_SUCCEEDED(
            cli({"record", "--recording", "nan.lsrec", "--", scriptPython(), script("not_finite.py"), "forward"}));
        const FreshPreferences fresh;
        WindowDriver driver;
        QVERIFY(driver.dropAndSettle(QDir::current().filePath("nan.lsrec")));
        driver.showTab("Gradient norms", "memoryCharts");
        const Chart& map = driver.find<ChartView>("gradientNorms")->chart();
        QCOMPARE(map.y.rowNames, (std::vector<std::string>{"first", "last"}));
        QCOMPARE(map.series.back().name, "NaN or infinite");
        QCOMPARE(map.series.back().boxes.at(0).x.high, 12.5);
        QTRY_VERIFY(driver.findings().contains("The loss became NaN at step 7."));
        shoot(driver, "norms");

        driver.click("finding loss not finite");
        QVERIFY(driver.find<QCheckBox>("scriptWatching")->isChecked());
        driver.click("startRecording");
        QTRY_VERIFY_WITH_TIMEOUT(driver.findings().contains("It starts in log, in middle"), 60'000);
    }
};

QTEST_MAIN(TestValuesWindow)
#include "test_values_window.moc"
