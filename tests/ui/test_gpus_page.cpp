// The GPUs page, and the dry run that starts by itself.
#include "tests/support/profiling.h"
#include "tests/support/window_driver.h"

#include <QSpinBox>
#include <QtWidgets>
#include <qcustomplot.h>

using namespace layerscope;
using namespace layerscope::test;

class TestGpusPage : public QObject {
    Q_OBJECT

    std::unique_ptr<FreshPreferences> m_preferences;

private slots:
    void init() { m_preferences = std::make_unique<FreshPreferences>(); }

    void openingCountsAndRunAddsTime() {
        WindowDriver driver;
        for (int opened = 0; opened < 2; ++opened)
            QVERIFY(driver.dropAndSettle(fixture("two_linear.pt2")));
        QCOMPARE(driver.headline("MACs"), "40");
        QCOMPARE(driver.headline("latency"), "–");
        VERIFY_CONTAINS(driver.find<QLabel>("conditions")->text(), "dry run");
        driver.click("run");
        QVERIFY(driver.settle());
        QVERIFY(driver.headline("latency").endsWith("s"));
        QCOMPARE(driver.window().workspace().library().entries().size(), 1U);
    }

    void givesAVerdictForATypedSize() {
        WindowDriver driver;
        QVERIFY(driver.dropAndSettle(fixture("measured_small.pt2")));
        driver.choose("task", "Training");
        driver.setNumber("batch", 128);
        driver.chooseCard("1 GiB");
        QVERIFY(driver.settle());
        QTRY_VERIFY(driver.findings().contains("does not fit in 1.00 GiB"));
        driver.showTab("GPUs");
        QVERIFY(driver.settle());
        driver.showTab("1.00 GiB GPU", "gpuViews");
        VERIFY_CONTAINS(driver.find<QLabel>("verdict")->text(), "Training at batch 128 does not fit in 1.00 GiB");

        driver.setNumber("context", 0);
        driver.click("run");
        QVERIFY(driver.settle());
        VERIFY_CONTAINS(driver.find<QLabel>("verdict")->text(), "batch 128 fits");
        const Forecast forecast = driver.window().workspace().library().current()->run->forecast.value_or(Forecast());
        VERIFY_CONTAINS(driver.find<QLabel>("forecastDetails")->text(),
                        QString::number(forecast.largestBatch.value_or(-1)));
        const QCPGraph* allocated = driver.find<QCustomPlot>("fitChart")->graph(0);
        QCOMPARE(allocated->pen().style(), Qt::DashLine);
        QCOMPARE(allocated->data()->findBegin(128, false)->value, static_cast<double>(forecast.peaks.allocatedBytes));
        const QAbstractItemModel* changes = driver.find<QTreeView>("alternatives")->model();
        const auto halved =
            changes->match(changes->index(0, 0), Qt::DisplayRole, "Microbatches of 64", -1, Qt::MatchExactly);
        QVERIFY(halved.size() == 1 && halved[0].siblingAtColumn(2).data().toString().startsWith(u'\u2212'));

        const QString promised = halved[0].siblingAtColumn(1).data().toString();
        auto* table = driver.find<QTreeView>("alternatives");
        table->scrollTo(halved[0]);
        QTest::mouseClick(table->viewport(), Qt::LeftButton, {}, table->visualRect(halved[0]).center());
        QVERIFY(driver.settle());
        QCOMPARE(driver.find<QSpinBox>("microbatch")->value(), 64);
        QCOMPARE(driver.headline("peak (forecast)"), promised);

        driver.choose("device", "Another Card");
        driver.type("cardName", "a big one");
        QCOMPARE(driver.find<QListWidget>("cardNames")->count(), 0);
    }

    void choosingAnotherCardAnswersFromTheRecording() {
        WindowDriver driver;
        const QString model = m_preferences->filePath("drops.pt2");
        QVERIFY(QFile::copy(fixture("drops.pt2"), model) && driver.dropAndSettle(model));
        driver.press(Qt::Key_G, Qt::ControlModifier);
        QVERIFY(driver.settle() && QFile::remove(model));
        driver.chooseCard("RTX 3070");
        QVERIFY(driver.settle());
        QCOMPARE(driver.notices("error"), "");
        VERIFY_CONTAINS(driver.find<QLabel>("verdict")->text(), "fits in RTX 3070");
        VERIFY_CONTAINS(driver.find<QLabel>("forecastDetails")->text(), "have not been traced");
        QCOMPARE(driver.find<QListWidget>("runs")->count(), 2); // the dry run, and one forecast
    }

    void anAddedCardIsKeptAndAForecastLiesOverEpochs() {
        {
            WindowDriver driver;
            QVERIFY(driver.dropAndSettle(fixture("convnet.pt2")));
            driver.choose("device", "Another Card");
            driver.click("editCards");
            auto* table = driver.find<QTableWidget>("cardTable");
            table->item(0, 0)->setText("Mine");
            table->item(0, 1)->setText("3 GB");
            driver.click("keepCards");
        }
        WindowDriver driver;
        QVERIFY(driver.dropAndSettle(fixture("convnet.pt2")));
        driver.choose("task", "Training");
        driver.chooseCard("Mine");
        QVERIFY(driver.settle());
        driver.press(Qt::Key_G, Qt::ControlModifier);
        QVERIFY(driver.settle());
        VERIFY_CONTAINS(driver.find<QLabel>("verdict")->text(), "Mine (3.00 GiB)");
        driver.choose("device", "CPU");
        driver.press(Qt::Key_T, Qt::ControlModifier);
        QVERIFY(driver.settle());
        const auto* history = driver.find<QCustomPlot>("history");
        QVERIFY(!history->graph(0)->name().contains("(forecast)"));
        const auto* runs = driver.find<QListWidget>("runs");
        QListWidgetItem* forecast = runs->item(runs->count() - 2);
        runs->currentItem()->setCheckState(Qt::Checked);
        forecast->setCheckState(Qt::Checked);
        VERIFY_CONTAINS(history->graph(0)->name(), "(forecast)");
        QCOMPARE(history->graph(0)->pen().style(), Qt::DashLine);
        QCOMPARE(history->graph(0)->dataCount(), TrainSettings().epochs);
        QCOMPARE(history->graph(1)->pen().style(), Qt::SolidLine);

        forecast->setCheckState(Qt::Unchecked);
        QVERIFY(!history->graph(0)->name().contains("(forecast)"));
    }
};

QTEST_MAIN(TestGpusPage)
#include "test_gpus_page.moc"
