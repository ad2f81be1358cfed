// The four basic jobs, with their clicks counted, and that the window keeps to one subject.
#include "tests/support/command_line.h"
#include "tests/support/files.h"
#include "tests/support/fresh_preferences.h"
#include "tests/support/window_driver.h"
#include "ui/charts/chart_view.h"
#include "ui/shell/run_delegate.h"

#include <QApplication>
#include <QComboBox>
#include <QLabel>
#include <QListWidget>
#include <QTest>
#include <QTreeView>

using namespace layerscope;
using namespace layerscope::test;

namespace {

/// Counts the presses of the mouse, wherever they land.
class ClickCounter : public QObject {
public:
    ClickCounter() { qApp->installEventFilter(this); }

    /// Since it was last asked.
    int take() { return static_cast<int>(std::exchange(m_times, {}).size()); }

protected:
    bool eventFilter(QObject* /*watched*/, QEvent* event) override {
        if (event->type() == QEvent::MouseButtonPress)
            m_times.insert(static_cast<QMouseEvent*>(event)->timestamp());
        return false;
    }

private:
    /// A press that a widget passes on to its parent is seen again.
    QSet<quint64> m_times;
};

const Run& shown(WindowDriver& driver) {
    return *driver.window().workspace().library().current()->run;
}

} // namespace

class TestBasicJobs : public QObject {
    Q_OBJECT

    std::unique_ptr<FreshPreferences> m_preferences;
    const ScopedVariable m_noGpu{"CUDA_VISIBLE_DEVICES", ""};

    QList<Record> exported(WindowDriver& driver, const QString& name) const {
        driver.click("exportCsv");
        driver.answerFileDialog(m_preferences->filePath(name));
        return records(readFile(m_preferences->filePath(name)));
    }

private slots:
    void init() { m_preferences = std::make_unique<FreshPreferences>(); }

    void withNoGpuEachJobTakesOneClickAtMost() {
        const QJsonObject expected = readJson(fixture("convnet.expected.json"));
        WindowDriver driver;
        ClickCounter clicks;
        QVERIFY(driver.dropAndSettle(fixture("convnet.pt2")));
        QVERIFY(driver.rows()->isVisible());
        for (const char* key : {"flops", "output_bytes"})
            QVERIFY(!driver.rows()->isColumnHidden(columnIndex(key)) && driver.cell("stem", key).data() != "–");
        QCOMPARE(clicks.take(), 0);
        QCOMPARE(recordFor(exported(driver, "layers.csv"), "")["macs"].toLongLong(), expected["macs"].toInteger());
        QCOMPARE(clicks.take(), 1);

        driver.showTab("Memory");
        QVERIFY(driver.settle());
        const auto* epochs = driver.find<ChartView>("history");
        QVERIFY(epochs->isVisible() && epochs->graph(0)->dataCount() == TrainSettings().epochs);
        QCOMPARE(epochs->yAxis->label(), "GPU memory (forecast)");
        QVERIFY(driver.find<ChartView>("step")->height() > epochs->height());
        QCOMPARE(driver.find<QComboBox>("task")->currentText(), "Training");
        QCOMPARE(driver.find<QComboBox>("device")->currentText(), "RTX 4090 (forecast)");
        QCOMPARE(clicks.take(), 1);
        const auto memory = exported(driver, "memory.csv");
        QCOMPARE(memory.size(), TrainSettings().epochs);
        QCOMPARE(memory.last()["origin"], "forecast");
        QVERIFY(memory.last()["peak_allocated_bytes"].toLongLong() >
                4 * 4 * expected["params"].toInteger()); // with Adam
        QCOMPARE(clicks.take(), 1);

        driver.showTab("Compare");
        QVERIFY(driver.settle());
        const auto compared = driver.window().workspace().library().compared();
        QVERIFY(compared.size() == 2 && compared[0]->run->origin == Origin::Measured);
        QVERIFY(driver.find<ChartView>("pairedBars")->isVisible());
        QVERIFY(driver.find<QLabel>("comparisonVerdict")->text().startsWith("RTX 4090 (forecast)"));
        VERIFY_CONTAINS(driver.notices("information"), "a forecast, not a measurement");
        QCOMPARE(clicks.take(), 1);
        QCOMPARE(recordFor(exported(driver, "both.csv"), "stem")["origin_b"], "forecast");
        QCOMPARE(clicks.take(), 1);

        // The answers are kept, so going back to them runs nothing.
        for (const char* page : {"Memory", "Compare"}) {
            driver.showTab(page);
            QVERIFY(!driver.window().workspace().working());
        }
        QCOMPARE(driver.find<QListWidget>("runs")->count(), 4); // with the dry run
        QCOMPARE(driver.window().size(), QSize(1280, 720));
    }

    void withADeviceTheSameClicksMeasure() {
        WindowDriver driver({testDeviceLibrary()});
        ClickCounter clicks;
        QVERIFY(driver.dropAndSettle(fixture("convnet.pt2")));
        driver.showTab("Memory");
        QTRY_VERIFY_WITH_TIMEOUT(shown(driver).history && driver.settle(), 60'000);
        QCOMPARE(exported(driver, "memory.csv").last()["device"], testDevice);
        QTRY_VERIFY(driver.findings().contains("No memory growth in 6 epochs"));
        driver.showTab("Compare");
        QVERIFY(driver.settle());
        const Record stem = recordFor(exported(driver, "both.csv"), "stem");
        QCOMPARE(stem["device_a"] + " " + stem["device_b"] + " " + stem["origin_b"], "cpu " + testDevice + " measured");
        QCOMPARE(clicks.take(), 4);
    }

    void theKeyboardAloneDoesThem() {
        WindowDriver driver;
        driver.press(Qt::Key_O, Qt::ControlModifier);
        driver.answerFileDialog(fixture("convnet.pt2"));
        QVERIFY(driver.settle());
        driver.press(Qt::Key_2, Qt::AltModifier);
        QTRY_VERIFY_WITH_TIMEOUT(shown(driver).forecast && driver.settle(), 60'000);
        driver.press(Qt::Key_Comma, Qt::ControlModifier);
        QTest::keyClicks(driver.window().focusWidget(), "8");
        driver.press(Qt::Key_Return);
        QVERIFY(driver.settle());
        QCOMPARE(shown(driver).settings.batch, 8);
        driver.press(Qt::Key_3, Qt::AltModifier);
        QVERIFY(driver.settle() && driver.find<QTreeView>("allCards")->isVisible());
        QCOMPARE(driver.window().size(), QSize(1280, 720)); // with the settings open
        driver.press(Qt::Key_4, Qt::AltModifier);
        QVERIFY(driver.settle());
        QVERIFY2(driver.find<QLabel>("comparisonVerdict")->isVisible(), qPrintable(driver.notices("error")));
    }

    void aDropLeavesAnOldComparisonBehind() {
        WindowDriver driver;
        QVERIFY(driver.dropAndSettle(fixture("convnet.pt2")));
        driver.showTab("Compare");
        QTRY_VERIFY_WITH_TIMEOUT(driver.find<QLabel>("comparisonVerdict")->isVisible() && driver.settle(), 60'000);
        driver.find<QListWidget>("runs")->setFocus();
        QVERIFY(driver.dropAndSettle(fixture("two_linear.pt2")));
        QCOMPARE(driver.page(), "Layers");
        driver.showTab("Compare");
        QVERIFY(!driver.find<QLabel>("comparisonVerdict")->isVisible() &&
                driver.find<QLabel>("compareProgress")->isVisible());
        QVERIFY(driver.settle());
        for (const Entry* entry : driver.window().workspace().library().compared())
            QCOMPARE(entry->run->subject(), "two_linear.pt2");
        VERIFY_CONTAINS(driver.find<QLabel>("conditions")->text(), "two_linear.pt2 · CPU against RTX 4090 (forecast)");

        driver.clickRun(0);
        QVERIFY(!driver.find<QLabel>("comparisonVerdict")->isVisible());
        VERIFY_CONTAINS(driver.find<QLabel>("conditions")->text(), "convnet.pt2");
    }

    void aTimedRunIsComparedAndNotMadeAgain() {
        WindowDriver driver;
        QVERIFY(driver.dropAndSettle(fixture("convnet.pt2")));
        driver.click("run");
        QVERIFY(driver.settle());
        driver.showTab("Compare");
        QTRY_VERIFY_WITH_TIMEOUT(driver.find<QLabel>("comparisonVerdict")->isVisible() && driver.settle(), 60'000);
        VERIFY_CONTAINS(driver.find<QLabel>("conditions")->text(), "CPU against RTX 4090 (forecast)");
        QCOMPARE(driver.find<QListWidget>("runs")->count(), 2);
    }

    void anErrorStaysWithItsRun() {
        WindowDriver driver;
        QVERIFY(driver.dropAndSettle(fixture("custom.pt2")));
        VERIFY_CONTAINS(driver.notices("error"), "testops::square");
        QVERIFY(driver.dropAndSettle(fixture("two_linear.pt2")));
        QCOMPARE(driver.notices("error"), "");
        const auto* runs = driver.find<QListWidget>("runs");
        QVERIFY(runs->item(0)->data(RunDelegate::HasProblemRole).toBool() &&
                !runs->item(1)->data(RunDelegate::HasProblemRole).toBool());
        driver.clickRun(0);
        VERIFY_CONTAINS(driver.notices("error"), "testops::square");
    }

    void aRestartReturnsToThePageAndTheNames() {
        QString verdict;
        {
            WindowDriver driver;
            QVERIFY(driver.dropAndSettle(fixture("two_linear.pt2")));
            for (int runs = 0; runs < 2; ++runs) {
                driver.click("run");
                QVERIFY(driver.settle());
            }
            driver.showTab("Compare");
            verdict = driver.find<QLabel>("comparisonVerdict")->text();
            QVERIFY2(verdict.startsWith("CPU #2 is"), qPrintable(verdict));
            QVERIFY(driver.window().close());
        }
        WindowDriver driver;
        QVERIFY(driver.settle());
        QCOMPARE(driver.page(), "Compare");
        QCOMPARE(driver.find<QLabel>("comparisonVerdict")->text(), verdict);
        const QListWidgetItem* second = driver.find<QListWidget>("runs")->item(1);
        QVERIFY(second->text() == "CPU #2" &&
                second->data(RunDelegate::DetailsRole).toString().startsWith("inference"));

        driver.press(Qt::Key_P, Qt::ControlModifier);
        driver.answerFileDialog(m_preferences->filePath("both.html"));
        const QString html = readFile(m_preferences->filePath("both.html"));
        for (const QString& part :
             {verdict, QString("CPU against CPU #2"), QString("Time of every layer"), QString("<img")})
            VERIFY_CONTAINS(html, part);
    }

    void whichGpuGoesFromANameToACard() {
        WindowDriver driver;
        QVERIFY(driver.find<QWidget>("recordScriptButton")->isVisible());
        driver.click("whichGpuButton");
        driver.type("modelName", fixture("convnet.pt2"));
        QTest::keyClick(driver.find<QWidget>("modelName"), Qt::Key_Return);
        QTRY_VERIFY_WITH_TIMEOUT(driver.find<QTreeView>("allCards")->isVisible() && driver.settle(), 60'000);
        QVERIFY(shown(driver).settings.training());
        VERIFY_CONTAINS(driver.find<QLabel>("cardTie")->text(), "wait for Python to launch kernels");
    }
};

QTEST_MAIN(TestBasicJobs)
#include "test_basic_jobs.moc"
