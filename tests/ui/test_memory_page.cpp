// The Memory page: training from the window, logs, overlays and export.
#include "tests/support/window_driver.h"
#include "ui/charts/chart_view.h"

#include <QInputDialog>
#include <QListView>
#include <QListWidget>
#include <QMenu>
#include <QSpinBox>
#include <QTabBar>
#include <QTabWidget>
#include <QTableView>
#include <QTextBrowser>
#include <QToolButton>

using namespace layerscope;
using namespace layerscope::test;

namespace {

QList<qint64> plotted(const QCPGraph* graph) {
    QList<qint64> values;
    for (const auto& point : *graph->data())
        values << std::llround(point.value);
    return values;
}

/// Replays the test device's journal. An epoch ends as its loss is copied to the host.
QList<qint64> peaksInJournal(const QString& path) {
    QList<qint64> peaks;
    qint64 live = 0;
    qint64 peak = 0;
    for (const QByteArray& line : readFile(path).split('\n')) {
        live += line.toLongLong();
        peak = line == "reset" ? live : std::max(peak, live);
        if (line == "copy")
            peaks << peak;
    }
    return peaks;
}

} // namespace

class TestMemoryPage : public QObject {
    Q_OBJECT

    void answer(const QString& choice) const {
        QTRY_VERIFY(m_driver->window().findChild<QInputDialog*>());
        QPointer dialog = m_driver->window().findChild<QInputDialog*>();
        QTest::keyClicks(dialog->findChild<QListView*>(), choice);
        QTest::keyClick(dialog.data(), Qt::Key_Return);
        QTRY_VERIFY(dialog.isNull());
    }

    ChartView* chart() const { return m_driver->find<ChartView>("history"); }

    std::unique_ptr<FreshPreferences> m_preferences;
    std::unique_ptr<WindowDriver> m_driver;

private slots:
    void init() {
        m_preferences = std::make_unique<FreshPreferences>();
        m_driver = std::make_unique<WindowDriver>(QStringList{testDeviceLibrary()});
    }
    void cleanup() {
        m_driver.reset();
        qunsetenv("TEST_DEVICE_JOURNAL");
        QVERIFY(workersOf(QCoreApplication::applicationPid()).isEmpty());
    }

    void trainsThreeEpochsOnTheTestDeviceAndExports() {
        QVERIFY(m_driver->dropAndSettle(fixture("leaks_in_training.pt"))); // so that each epoch's peak differs
        m_driver->choose("task", "Training");
        m_driver->choose("device", "testdevice");
        m_driver->choose("optimizer", "Momentum");
        m_driver->setNumber("epochs", 3);
        m_driver->setNumber("steps", 4);
        m_driver->setNumber("batch", 6);
        m_driver->setNumber("microbatch", 4);
        qputenv("TEST_DEVICE_JOURNAL", m_preferences->filePath("journal").toUtf8());
        m_driver->click("run");
        QVERIFY(m_driver->settle());
        QCOMPARE(m_driver->notices("error"), "");

        const QList<qint64> peaks = peaksInJournal(m_preferences->filePath("journal"));
        QCOMPARE(peaks.size(), 3); // and so the loss came to the host once an epoch
        QCOMPARE(peaks[2] - peaks[1], 4 * 2 * 4096);
        QCOMPARE(plotted(chart()->graph(0)), peaks);
        QCOMPARE(chart()->yAxis->label(), "Device memory");
        QCOMPARE(plotted(chart()->graph(chart()->graphCount() - 1)).first(), qint64{4} << 30);
        QCOMPARE(m_driver->find<QTableView>("epochTable")->model()->rowCount(), 3);

        m_driver->click("exportCsv");
        m_driver->answerFileDialog(m_preferences->filePath("epochs.csv"));
        const auto csv = records(readFile(m_preferences->filePath("epochs.csv")));
        QCOMPARE(csv.size(), 3);
        for (int i = 0; i < 3; ++i) {
            QCOMPARE(csv[i]["epoch"].toInt(), i + 1);
            QCOMPARE(csv[i]["peak_allocated_bytes"].toLongLong(), peaks[i]);
            QCOMPARE(csv[i]["device"], testDevice);
            QCOMPARE(csv[i]["origin"], "measured");
        }
    }

    void theStepChartNamesLayersAndTheTreeGainsColumns() {
        QVERIFY(m_driver->dropAndSettle(fixture("chain.pt2")));
        m_driver->press(Qt::Key_T, Qt::ControlModifier);
        QVERIFY(m_driver->settle());
        QCOMPARE(m_driver->window().size(), QSize(1280, 720));
        QCOMPARE(chart()->yAxis->label(), "CPU memory");
        auto* step = m_driver->find<ChartView>("step");
        step->replot();
        QCOMPARE(plotted(step->graph(0)).first(), 4 * 850);
        const QList<qint64> totals = plotted(step->graph(4));
        QCOMPARE(*std::max_element(totals.begin(), totals.end()), plotted(chart()->graph(0)).last());

        const QPoint second(qRound(step->xAxis->coordToPixel(1.5)), step->axisRect()->center().y());
        VERIFY_CONTAINS(QString::fromStdString(step->hitAt(second).tooltip), "the forward pass of 1 (relu)");
        QTest::mouseClick(step, Qt::LeftButton, {}, second);
        m_driver->showTab("Layers");
        VERIFY_CONTAINS(m_driver->find<QTextBrowser>("details")->toPlainText(), "ReLU");
        QVERIFY(!m_driver->rows()->isColumnHidden(columnIndex("backward_time_ms")));
        QCOMPARE(m_driver->cell("1", "saved_bytes").data(), "7.81 KiB");
        QCOMPARE(m_driver->cell("0", "backward_macs").data(), "20.0 k");
    }

    void epochsStreamInAndStopKeepsThem() {
        QVERIFY(m_driver->dropAndSettle(fixture("chain.pt2")));
        m_driver->choose("task", "Training");
        m_driver->setNumber("epochs", 99'999);
        m_driver->setNumber("steps", 300);
        m_driver->click("run");
        QTRY_VERIFY_WITH_TIMEOUT(chart()->graphCount() > 0 && plotted(chart()->graph(0)).size() >= 2, 60'000);
        QTRY_VERIFY_WITH_TIMEOUT(m_driver->find<QLabel>("progress")->text().contains("left"), 60'000);
        m_driver->choose("dtype", "float64"); // which must not end the training
        QVERIFY(m_driver->window().workspace().training());
        m_driver->click("stopButton");
        const qsizetype kept = plotted(chart()->graph(0)).size();
        QVERIFY(kept >= 2);
        QTRY_VERIFY(m_driver->findings().contains(QString("stopped in epoch %1 of 99999").arg(kept + 1)));
    }

    void closingDuringTrainingKeepsTheFinishedEpochs() {
        QVERIFY(m_driver->dropAndSettle(fixture("chain.pt2")));
        m_driver->choose("task", "Training");
        m_driver->setNumber("epochs", 99'999);
        m_driver->click("run");
        QTRY_VERIFY_WITH_TIMEOUT(chart()->graphCount() > 0 && plotted(chart()->graph(0)).size() >= 2, 60'000);
        m_driver->window().close();
        const auto epochs = plotted(chart()->graph(0));
        m_driver.reset();

        m_driver = std::make_unique<WindowDriver>();
        QVERIFY(m_driver->settle());
        QCOMPARE(m_driver->page(), "Memory");
        QCOMPARE(plotted(chart()->graph(0)), epochs);
    }

    void aLogIsChartedFollowedAndOverlaid() {
        const QString path = m_preferences->filePath("train.log");
        QByteArray log;
        const auto addEpochs = [&](int first, int last) {
            for (int epoch = first; epoch <= last; ++epoch)
                log += QString("Epoch(train) [%1][5/9]  lr: 0.1  memory: %2  loss: 1\n")
                           .arg(epoch)
                           .arg(1000 + 10 * epoch)
                           .toUtf8();
            writeFile(path, log);
        };
        addEpochs(1, 2);
        QVERIFY(m_driver->dropAndSettle(path));
        QVERIFY(chart()->isVisible());
        QCOMPARE(plotted(chart()->graph(0)), (QList<qint64>{1010 << 20, 1020 << 20}));
        QCOMPARE(chart()->graph(0)->name(), "peak allocated, reset each line");
        addEpochs(3, 8);
        QTRY_COMPARE_WITH_TIMEOUT(plotted(chart()->graph(0)).size(), 8, 30'000);
        QVERIFY(chart()->xAxis->range().contains(8));
        QTRY_VERIFY(m_driver->findings().contains("10.0 MiB an epoch"));

        // Once the user has dragged it, the view stays as lines arrive, until a double click.
        const QPoint middle = chart()->rect().center();
        QTest::mousePress(chart(), Qt::LeftButton, {}, middle);
        QTest::mouseMove(chart(), middle + QPoint(60, 0));
        QTest::mouseRelease(chart(), Qt::LeftButton, {}, middle + QPoint(60, 0));
        addEpochs(9, 10);
        QTRY_COMPARE_WITH_TIMEOUT(plotted(chart()->graph(0)).size(), 10, 30'000);
        QVERIFY(chart()->xAxis->range().upper < 8);
        QTest::mouseDClick(chart(), Qt::LeftButton, {}, middle);
        QVERIFY(chart()->xAxis->range().contains(10));

        QVERIFY(m_driver->dropAndSettle(testData("logs/meter_mock_gpu.csv")));
        QCOMPARE(chart()->graphCount(), 3 + 1); // the meter's three series, and its capacity
        m_driver->clickRun(0, true);
        m_driver->clickRun(1, true);
        QCOMPARE(chart()->graphCount(), 1 + 3 + 1);
        QVERIFY(chart()->graph(0)->pen().color() != chart()->graph(1)->pen().color());
        auto* menu = m_driver->find<QMenu>("series");
        menu->popup({});
        QTest::mouseClick(menu, Qt::LeftButton, {}, menu->actionGeometry(menu->actions().first()).center());
        QCOMPARE(plotted(chart()->graph(0)), (QList<qint64>{900, 800}));
    }

    void aFreeFormLogCanBeCorrected() {
        writeFile(m_preferences->filePath("own.log"), "epoch 1 mem=2KiB load=5\nepoch 2 mem=3KiB load=6\n");
        QVERIFY(m_driver->dropAndSettle(m_preferences->filePath("own.log")));
        QCOMPARE(plotted(chart()->graph(0)), (QList<qint64>{2048, 3072}));
        m_driver->click("changeFigure");
        answer("load");
        answer("KB");
        QVERIFY(m_driver->settle());
        QCOMPARE(plotted(chart()->graph(0)), (QList<qint64>{5000, 6000}));
        QCOMPARE(chart()->graphCount(), 1);
    }

    void anAmbiguousLogIsAskedAbout() {
        writeFile(m_preferences->filePath("log.csv"), "step;mem_a;mem_b\n1;1,5;2,5\n2;1;3\n");
        m_driver->drop({m_preferences->filePath("log.csv")});
        answer("mem_b");
        answer("KiB");
        QVERIFY(m_driver->settle());
        QCOMPARE(plotted(chart()->graph(0)), (QList<qint64>{2560, 3072}));
        QCOMPARE(chart()->xAxis->label(), "Step");
        m_driver->click("changeUnit");
        answer("KB");
        QVERIFY(m_driver->settle());
        QCOMPARE(plotted(chart()->graph(0)), (QList<qint64>{2500, 3000}));
        QCOMPARE(m_driver->find<QListWidget>("runs")->count(), 1);
    }
};

QTEST_MAIN(TestMemoryPage)
#include "test_memory_page.moc"
