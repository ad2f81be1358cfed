// Forecasting a script in the window: from a drop, and from its recording.
#include "core/workspace/library/store_bound.h"
#include "tests/support/files.h"
#include "tests/support/fresh_preferences.h"
#include "tests/support/recorded_script.h"
#include "tests/support/window_driver.h"
#include "ui/charts/chart_view.h"

#include <QComboBox>
#include <QDir>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QTest>
#include <QTreeView>

using namespace layerscope;
using namespace layerscope::test;

class TestScriptForecastWindow : public QObject {
    Q_OBJECT

    static constexpr int timeout = 120'000;
    std::unique_ptr<FreshPreferences> m_preferences;
    const ColdPython m_cold;

    /// It is run for real without a `card`.
    static void start(WindowDriver& driver, const QString& arguments, const QString& card) {
        driver.drop({script("forecast/plain.py")});
        driver.type("scriptCommand", "python plain.py " + arguments);
        driver.find<QComboBox>("scriptPython")->setEditText(scriptPython());
        driver.choose("scriptDevice", card.isEmpty() ? "for real" : card + " (forecast)");
        QCOMPARE(driver.find<QLabel>("scriptIntroduction")->text().contains("other code does run"), !card.isEmpty());
        driver.click("startRecording");
        QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
        driver.returnFromDialog();
    }

private slots:
    void initTestCase() { qputenv("PYTHONDONTWRITEBYTECODE", "1"); }
    void init() { m_preferences = std::make_unique<FreshPreferences>(); }

    void aLeakRisesToTheCardsCapacity() {
        WindowDriver driver;
        start(driver, "Mlp 4096 leak", "L4");
        QVERIFY(driver.settle());
        QCOMPARE(driver.page(), "Memory");
        QTRY_VERIFY(driver.findings().contains("runs out of memory in epoch"));
        VERIFY_CONTAINS(driver.findings(), "history.append(scores)");
        const auto* chart = driver.find<ChartView>("history");
        const double capacity = chart->graph(2)->dataMainValue(0);
        QVERIFY(chart->graph(0)->dataMainValue(0) < capacity / 10 && chart->yAxis->range().contains(capacity));
        QVERIFY(chart->graph(0)->dataMainValue(chart->graph(0)->dataCount() - 1) > capacity);
        QVERIFY(QDir(recordingsFolder()).isEmpty());

        driver.chooseCard("H100");
        QVERIFY(driver.settle());
        QTRY_VERIFY(driver.findings().contains("The script ends before the card is full"));
        QCOMPARE(driver.find<QListWidget>("runs")->count(), 1);
        driver.showTab("GPUs");
        QVERIFY(driver.settle() && driver.find<QTreeView>("allCards")->isVisible());
    }

    void aRecordingIsForecastAndSetBesideItsForecast() {
        const ScopedVariable noGpu("CUDA_VISIBLE_DEVICES", "");
        WindowDriver driver;
        start(driver, "Mlp 256 short", "");
        QTRY_VERIFY_WITH_TIMEOUT(driver.find<QLabel>("scriptState")->text().startsWith("Ended"), timeout);
        driver.choose("device", "RTX 4090");
        QVERIFY(driver.settle());
        VERIFY_CONTAINS(driver.find<QLabel>("conditions")->text(), "plain.py · forecast for RTX 4090");
        driver.showTab("Compare");
        VERIFY_CONTAINS(driver.find<QLabel>("comparisonVerdict")->text(), "RTX 4090 (forecast) would be about");
    }

    void stopEndsTheScriptAndLeavesNothing() {
        WindowDriver driver;
        start(driver, "Mlp 4096", "L4");
        QTRY_VERIFY_WITH_TIMEOUT(driver.find<QLabel>("progress")->text().contains("first step"), timeout);
        driver.click("stopButton");
        QVERIFY(!driver.window().workspace().working() && QDir(recordingsFolder()).isEmpty());
        QTRY_COMPARE(
            runProgram({"sh", "-c", "grep -ls 'LAYERSCOPE_RECORDING=" + recordingsFolder() + "' /proc/[0-9]*/environ"})
                .out,
            "");
    }

    void useMyCodeFillsInAConfigurationObject() {
        const ScopedVariable python("LAYERSCOPE_PYTHON", fixturePython());
        const QString checkpoint = m_preferences->filePath("ckpt.pt");
        VERIFY_SUCCEEDED(runProgram({scriptPython(), script("forecast/configured.py"), checkpoint}));
        WindowDriver driver;
        driver.find<QAction>("runAutomatically")->trigger();
        QVERIFY(driver.dropAndSettle(checkpoint));
        driver.click("codeButton");
        driver.type("codeSource", script("forecast/configured.py"));
        QTRY_COMPARE(driver.find<QLineEdit>("codeArguments")->text(),
                     "config=Settings(n_layer=3, n_embd=8, bias=False, vocab_size=65)");
        driver.click("useCode");
        QVERIFY(driver.settle());
        QVERIFY(driver.window().workspace().library().current()->run->layers.at(0).costs);
    }
};

QTEST_MAIN(TestScriptForecastWindow)
#include "test_script_forecast_window.moc"
