// The Fit page, and the dry run that starts by itself.
#include "tests/support/profiling.h"
#include "tests/support/window_driver.h"

#include <QtWidgets>
#include <qcustomplot.h>

using namespace layerscope;
using namespace layerscope::test;

class TestFitPage : public QObject {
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
        driver.showTab("Fit");
        driver.setNumber("forecast batch", 128);
        driver.type("cardText", "1 GiB");
        driver.click("forecastButton");
        QVERIFY(driver.settle());
        VERIFY_CONTAINS(driver.find<QLabel>("verdict")->text(), "Training at batch 128 does not fit in 1.00 GiB");

        driver.setNumber("context", 0);
        driver.click("forecastButton");
        QVERIFY(driver.settle());
        VERIFY_CONTAINS(driver.find<QLabel>("verdict")->text(), "batch 128 fits");
        const Forecast forecast = driver.window().workspace().library().current()->run->forecast.value_or(Forecast());
        VERIFY_CONTAINS(driver.find<QLabel>("largestFitting")->text(),
                        QString::number(forecast.largestBatch.value_or(-1)));
        const QCPGraph* allocated = driver.find<QCustomPlot>("fitChart")->graph(0);
        QCOMPARE(allocated->pen().style(), Qt::DashLine);
        QCOMPARE(allocated->data()->findBegin(128, false)->value, static_cast<double>(forecast.peaks.allocatedBytes));
        const QAbstractItemModel* changes = driver.find<QTreeView>("alternatives")->model();
        const auto halved =
            changes->match(changes->index(0, 0), Qt::DisplayRole, "Microbatches of 64", -1, Qt::MatchExactly);
        QVERIFY(halved.size() == 1 && halved[0].siblingAtColumn(2).data().toString().startsWith(u'\u2212'));

        driver.type("cardText", "a big one");
        driver.click("forecastButton");
        VERIFY_CONTAINS(driver.notices("error"), "no card 'a big one'");
    }

    void choosingAnotherCardAnswersFromTheRecording() {
        WindowDriver driver;
        const QString model = m_preferences->filePath("drops.pt2");
        QVERIFY(QFile::copy(fixture("drops.pt2"), model) && driver.dropAndSettle(model));
        driver.press(Qt::Key_G, Qt::ControlModifier);
        QVERIFY(driver.settle() && QFile::remove(model));
        driver.choose("card", "RTX 3070");
        QVERIFY(driver.settle());
        QCOMPARE(driver.notices("error"), "");
        VERIFY_CONTAINS(driver.find<QLabel>("verdict")->text(), "fits in RTX 3070");
        VERIFY_CONTAINS(driver.find<QLabel>("largestFitting")->text(), "have not been traced");
        QCOMPARE(driver.find<QListWidget>("runs")->count(), 2); // the dry run, and one forecast
    }

    void anAddedCardIsKeptAndAForecastLiesOverEpochs() {
        {
            WindowDriver driver;
            QVERIFY(driver.dropAndSettle(fixture("convnet.pt2")));
            driver.showTab("Fit");
            driver.click("editCardsButton");
            auto* table = driver.find<QTableWidget>("cardTable");
            table->item(0, 0)->setText("Mine");
            table->item(0, 1)->setText("3 GB");
            driver.click("keepCards");
        }
        WindowDriver driver;
        QVERIFY(driver.dropAndSettle(fixture("convnet.pt2")));
        driver.press(Qt::Key_G, Qt::ControlModifier);
        QVERIFY(driver.settle());
        VERIFY_CONTAINS(driver.find<QLabel>("verdict")->text(), "Mine (3.00 GiB)");
        driver.press(Qt::Key_T, Qt::ControlModifier);
        QVERIFY(driver.settle());
        const auto* history = driver.find<QCustomPlot>("history");
        QVERIFY(!history->graph(0)->name().contains("(forecast)"));
        const auto* runs = driver.find<QListWidget>("runs");
        QListWidgetItem* forecast = runs->item(runs->count() - 2);
        forecast->setCheckState(Qt::Checked);
        VERIFY_CONTAINS(history->graph(0)->name(), "(forecast)");
        QCOMPARE(history->graph(0)->pen().style(), Qt::DashLine);
        QVERIFY(history->graph(0)->data()->at(1)->key > TrainSettings().epochs);
        QCOMPARE(history->graph(1)->pen().style(), Qt::SolidLine);

        forecast->setCheckState(Qt::Unchecked);
        QVERIFY(!history->graph(0)->name().contains("(forecast)"));
    }
};

QTEST_MAIN(TestFitPage)
#include "test_fit_page.moc"
