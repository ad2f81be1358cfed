// Make It Faster in the window, and what Compare says of a change to a script or a checkpoint.
#include "tests/support/recorded_script.h"
#include "tests/support/window_driver.h"
#include "ui/charts/chart_view.h"

using namespace layerscope;
using namespace layerscope::test;

class TestTuningWindow : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;

private slots:
    void initTestCase() {
        QDir::setCurrent(m_folder.path());
        qputenv("OMP_NUM_THREADS", "1");
        qputenv("CXX", "none");
        qputenv("LAYERSCOPE_PYTHON", fixturePython().toUtf8());
        VERIFY_SUCCEEDED(runProgram({fixturePython(), "-B", testData("../tuning/make_files.py"), ".", "networks"}));
    }

    void rowsFillInAndStopKeepsThem() {
        const FreshPreferences fresh;
        WindowDriver driver;
        driver.find<QAction>("runAutomatically")->trigger();
        QVERIFY(driver.dropAndSettle(QDir::current().filePath("mixed.pt2")));
        driver.showTab("Compare");
        driver.click("makeItFasterOffer");
        const QAbstractItemModel* rows = driver.find<QTreeView>("trials")->model();
        QTRY_VERIFY_WITH_TIMEOUT(rows->rowCount() > 0 && rows->index(0, 3).data().toString().contains(u'×'), 60'000);
        QVERIFY(driver.window().workspace().tuning());
        driver.find<QAction>("stop")->trigger();
        QVERIFY(driver.settle());
        QCOMPARE(driver.page(), "Compare");
        QVERIFY(driver.find<ChartView>("trialsChart")->isVisible() &&
                !driver.find<ChartView>("trialsChart")->chart().empty());
        QTRY_VERIFY(driver.findings().contains("have not come to their end"));
        QCOMPARE(driver.headline("tolerance"), "0.01");
        driver.click("tunedCopy");
        VERIFY_CONTAINS(QApplication::clipboard()->text(), "def optimize(model):");
        driver.click("exportCsv");
        driver.answerFileDialog(m_folder.filePath("trials.csv"));
        QTRY_VERIFY(readFile(m_folder.filePath("trials.csv")).contains("changes,baseline_ms,latency_ms,speedup"));
    }

    void aScriptThatIsRecordedAgainIsCompared() {
        const QByteArray text =
            "import torch\nnet, kept = torch.nn.Linear(4, 1), []\nsgd = torch.optim.SGD(net.parameters(), lr=0)\n"
            "for _ in range(40):\n    net(torch.ones(2, 4)).sum().backward()\n    sgd.step()\n";
        writeFile("train.py", text + "    kept.append(torch.ones(256, 1024))\n");
        const FreshPreferences fresh;
        WindowDriver driver;
        driver.drop({QDir::current().filePath("train.py")});
        driver.find<QComboBox>("scriptPython")->setEditText(scriptPython());
        driver.click("startRecording");
        QTRY_VERIFY_WITH_TIMEOUT(driver.find<QLabel>("scriptState")->text().startsWith("Ended"), 60'000);
        QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete); // the first dialog
        QCOMPARE(driver.find<QAction>("run")->iconText(), "Record Again");
        writeFile("train.py", text);
        driver.click("run");
        driver.click("startRecording");
        QTRY_COMPARE_WITH_TIMEOUT(driver.page(), "Compare", 60'000);
        QCOMPARE(driver.find<QLabel>("comparisonVerdict")->text(),
                 "The leak is gone: memory grew 1.00 MiB a step, and is now level.");
    }

    void twoCheckpointsSayHowFarTheirWeightsMoved() {
        const FreshPreferences fresh;
        WindowDriver driver;
        for (const char* name : {"before.pth", "after.pth"})
            QVERIFY(driver.dropAndSettle(QDir::current().filePath(name)));
        driver.clickRun(0, true);
        driver.clickRun(1, true);
        driver.showTab("Compare");
        QTRY_VERIFY(driver.find<QLabel>("comparisonVerdict")->text().endsWith("most in classifier.1, by 10.0%."));
    }
};

QTEST_MAIN(TestTuningWindow)
#include "test_tuning_window.moc"
