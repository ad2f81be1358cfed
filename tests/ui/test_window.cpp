// The window from a dropped file to a CSV: opening, running, stopping and failing.
#include "tests/support/window_driver.h"

#include <QComboBox>
#include <QJsonDocument>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QPlainTextEdit>
#include <QProcess>
#include <QToolBar>
#include <QToolButton>

using namespace layerscope;
using namespace layerscope::test;

namespace {

bool showsLabel(WindowDriver& driver, const QString& text) {
    const auto labels = driver.window().findChildren<QLabel*>();
    return std::any_of(labels.begin(), labels.end(),
                       [&](auto* it) { return it->isVisible() && it->text().contains(text); });
}

} // namespace

class TestWindow : public QObject {
    Q_OBJECT

    std::unique_ptr<FreshPreferences> m_preferences;

private slots:
    void init() { m_preferences = std::make_unique<FreshPreferences>(); }
    void cleanup() { QVERIFY(workersOf(QCoreApplication::applicationPid()).isEmpty()); }

    void dropChangeDeviceAndExport() {
        const QJsonObject expected = readJson(fixture("convnet.expected.json"));
        WindowDriver driver({testDeviceLibrary()});
        QVERIFY(driver.dropAndSettle(fixture("convnet.pt2")));
        QCOMPARE(driver.headline("MACs"), QString("%1 k").arg(qRound(expected["macs"].toDouble() / 1000)));
        driver.click("run");
        QVERIFY(driver.settle());
        VERIFY_CONTAINS(driver.find<QLabel>("conditions")->text(), "measured on CPU");

        driver.choose("device", "testdevice");
        QVERIFY(driver.settle());
        QCOMPARE(driver.find<QListWidget>("runs")->count(), 2);
        VERIFY_CONTAINS(driver.notices("warning"), "not GPU measurements");

        driver.click("exportCsv");
        driver.answerFileDialog(m_preferences->filePath("costs"));
        const auto csv = records(readFile(m_preferences->filePath("costs.csv")));
        const Record whole = recordFor(csv, "");
        QCOMPARE(whole["device"], testDevice);
        QCOMPARE(whole["origin"], "measured");
        QCOMPARE(whole["params"].toLongLong(), expected["params"].toInteger());
        QCOMPARE(whole["macs"].toLongLong(), expected["macs"].toInteger());
        QVERIFY(whole["time_ms"].toDouble() > 0);
        QCOMPARE(recordFor(csv, "stem")["output_shapes"], "2x8x16x16:float32");
        const QJsonObject layers = expected["layer_macs"].toObject();
        for (const QString& path : layers.keys())
            QCOMPARE(recordFor(csv, path)["macs"], QString::number(layers[path].toInteger()));

        QProcess cli;
        cli.start(QCoreApplication::applicationDirPath() + "/layerscope-cli",
                  {"profile", fixture("convnet.pt2"), "--format", "csv", "--device", testDevice, "--load-library",
                   testDeviceLibrary()});
        QVERIFY(cli.waitForFinished(120'000));
        const auto fromCli = records(cli.readAllStandardOutput());
        QCOMPARE(fromCli.size(), csv.size());
        for (qsizetype i = 0; i < csv.size(); ++i) {
            for (const QString& key : csv[i].keys())
                QVERIFY2(key.contains("time") || csv[i][key] == fromCli[i][key], qPrintable(key));
        }
    }

    void anUnavailableGpuIsDisabledAndSaysWhy() {
        WindowDriver driver({testDeviceLibrary()}); // which hides any real GPU
        driver.choose("device", "GPU: unavailable (");
        const auto* devices = driver.find<QComboBox>("device");
        QVERIFY(devices->currentText().startsWith("CPU"));
        const int gpu = devices->findText("GPU: unavailable", Qt::MatchStartsWith);
        QVERIFY(!devices->itemData(gpu, Qt::ToolTipRole).toString().isEmpty());
    }

    void theTreeComesFirstAndRunningCanWait() {
        WindowDriver driver;
        driver.find<QAction>("runAutomatically")->trigger();
        QVERIFY(driver.dropAndSettle(fixture("two_linear.script.pt")));
        QCOMPARE(driver.headline("params"), "50");
        QCOMPARE(driver.headline("MACs"), "–");
        driver.choose("dtype", "bfloat16");
        driver.setNumber("threads", 1);
        QCOMPARE(driver.headline("MACs"), "–");
        driver.click("run");
        QVERIFY(driver.settle());
        QCOMPARE(driver.headline("MACs"), "40");
        QCOMPARE(driver.headline("weights"), "100 B");
        VERIFY_CONTAINS(driver.find<QLabel>("conditions")->text(), "1 thread) · bfloat16");
        QCOMPARE(driver.find<QListWidget>("runs")->count(), 1);
    }

    void opensFromTheSampleTheDialogAndTheRecentList() {
        {
            WindowDriver driver;
            driver.click("openSampleButton");
            QVERIFY(driver.settle());
            QVERIFY(driver.rowNames().contains("mixer"));
            QVERIFY(driver.headline("MACs").endsWith('M'));
            driver.find<QAction>("runAutomatically")->trigger();
            driver.press(Qt::Key_O, Qt::ControlModifier);
            driver.answerFileDialog(fixture("two_linear.state.pt"));
            QVERIFY(driver.settle());
        }
        WindowDriver driver;
        driver.click("recentFile");
        QVERIFY(driver.settle());
        QCOMPARE(driver.headline("params"), "50");
        QCOMPARE(driver.headline("FLOPs"), "–");
        VERIFY_CONTAINS(driver.notices("warning"), "no graph");

        while (!driver.window().workspace().library().entries().empty())
            driver.press(Qt::Key_W, Qt::ControlModifier);
        QVERIFY(showsLabel(driver, "Drop a PyTorch model"));
    }

    void aGuessIsShownEditedAndRemembered() {
        {
            WindowDriver driver;
            QVERIFY(driver.dropAndSettle(fixture("needs_32.pt")));
            QCOMPARE(driver.find<QLineEdit>("input")->text(), "1x3x32x32");
            QVERIFY(showsLabel(driver, "Input (guess)"));
            driver.type("input", "[4, 3, 32, 32]");
            driver.press(Qt::Key_Return);
            QVERIFY(driver.settle());
            QVERIFY(!showsLabel(driver, "guess"));
        }
        WindowDriver driver;
        QVERIFY(driver.dropAndSettle(fixture("needs_32.pt")));
        QCOMPARE(driver.find<QLineEdit>("input")->text(), "4x3x32x32");
        QCOMPARE(driver.cell("2", "output_shapes").data(), "4×10");
        driver.type("input", "");
        driver.press(Qt::Key_Return);
        QVERIFY(driver.settle());
        QCOMPARE(driver.cell("2", "output_shapes").data(), "1×10");
    }

    void aFixedInputIsLockedAndExplained() {
        WindowDriver driver;
        QVERIFY(driver.dropAndSettle(fixture("recurrent.pt2")));
        driver.type("input", "6x7x6");
        auto* input = driver.find<QLineEdit>("input");
        QCOMPARE(input->text(), "3x7x6");
        QTest::mouseClick(input->findChild<QToolButton*>(), Qt::LeftButton);
        VERIFY_CONTAINS(driver.notices("warning"), "dynamic_shapes");
    }

    void errorsLeaveEarlierResults() {
        WindowDriver driver({customOperatorLibrary()});
        QVERIFY(driver.dropAndSettle(fixture("two_linear.script.pt")));
        const auto enter = [&](const char* text) {
            driver.type("input", text);
            driver.press(Qt::Key_Return);
            return driver.settle() ? driver.notices("error") : "still busy";
        };
        VERIFY_CONTAINS(enter("1x9"), "layer 0 (Linear)");
        VERIFY_CONTAINS(enter("1xx"), "not an input");
        QVERIFY(!driver.notices("error").contains("layer 0"));
        QCOMPARE(driver.headline("MACs"), "40");

        writeFile(m_preferences->filePath("cut.pt"), readFile(fixture("convnet.pt2")).left(3000));
        driver.drop({m_preferences->filePath("cut.pt"), fixture("crashes.pt"), fixture("strided.pt2")});
        QVERIFY(driver.settle());
        VERIFY_CONTAINS(driver.notices("error"), "cut off");
        QCOMPARE(driver.headline("MACs"), "144");
        driver.clickRun(1);
        VERIFY_CONTAINS(driver.notices("error"), "crashed");

        driver.clickRun(0);
        QCOMPARE(driver.headline("MACs"), "40");
        QCOMPARE(driver.find<QLineEdit>("input")->text(), "1x3");
    }

    void aCrashOffersTheDiagnosticLog() {
        WindowDriver driver({customOperatorLibrary()});
        QVERIFY(driver.dropAndSettle(fixture("crashes.pt")));
        VERIFY_CONTAINS(driver.notices("error"), "crashed");
        driver.click("remedy show diagnostics");
        VERIFY_CONTAINS(driver.find<QPlainTextEdit>("diagnosticLog")->toPlainText(), "The worker: died");
    }

    void aReplacedFileShowsItsOwnFiguresAfterF5() {
        WindowDriver driver;
        const QString path = m_preferences->filePath("model.pt2");
        writeFile(path, readFile(fixture("strided.pt2")));
        QVERIFY(driver.dropAndSettle(path));
        writeFile(path, readFile(fixture("two_linear.pt2")));
        driver.press(Qt::Key_F5);
        QVERIFY(driver.settle());
        QCOMPARE(driver.headline("params") + " " + driver.headline("MACs"), "50 40");
        QCOMPARE(driver.find<QLineEdit>("input")->text(), "1x3");
        VERIFY_CONTAINS(driver.notices("warning"), "read again");
    }

    void aLibraryLoadedFromTheRemedyMendsAMissingOperator() {
        WindowDriver driver;
        QVERIFY(driver.dropAndSettle(fixture("custom.pt2")));
        VERIFY_CONTAINS(driver.notices("error"), "testops::square");
        QVERIFY(!driver.notices("error").contains("--"));
        driver.click("remedy load library");
        driver.answerFileDialog(customOperatorLibrary());
        QVERIFY(driver.settle());
        QCOMPARE(driver.notices("error"), "");
        VERIFY_CONTAINS(driver.cell("custom", "path").data(Qt::ToolTipRole).toString(), "Not counted: testops::square");
    }

    void stopAndCloseEndTheWorker() {
        WindowDriver driver;
        const auto running = [&] { return driver.find<QLabel>("progress")->text().contains("Counting"); };
        const auto workers = [] { return workersOf(QCoreApplication::applicationPid()).size(); };
        driver.drop({fixture("endless.pt")});
        QTRY_VERIFY_WITH_TIMEOUT(running() && workers() == 1, 60'000);
        QCOMPARE(driver.headline("params"), "20");
        driver.click("stopButton");
        QCOMPARE(workers(), 0);
        QCOMPARE(driver.notices("error"), "");

        driver.click("run");
        QTRY_VERIFY_WITH_TIMEOUT(running(), 60'000);
        QVERIFY(driver.dropAndSettle(fixture("strided.pt2"))); // in the middle of the run
        QCOMPARE(driver.headline("MACs"), "144");

        driver.drop({fixture("endless.pt")});
        QTRY_VERIFY_WITH_TIMEOUT(running(), 60'000);
        driver.window().close();
        QCOMPARE(workers(), 0);
    }
};

QTEST_MAIN(TestWindow)
#include "test_window.moc"
