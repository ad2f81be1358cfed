// Comparing runs in the window, and keeping them.
#include "core/report/tables/cell.h"
#include "core/store/saved_run.h"
#include "core/workspace/settings/remembered.h"
#include "tests/support/command_line.h"
#include "tests/support/window_driver.h"
#include "ui/charts/chart_view.h"

#include <QAbstractItemModelTester>
#include <QProcess>
#include <QThread>

#include <list>

using namespace layerscope;
using namespace layerscope::test;

namespace {

/// The values of the bars that a chart shows, by layer name, for one series or else for all.
QMap<QString, double> barsOf(ChartView& view, const QString& name) {
    view.replot();
    QMap<QString, double> values;
    for (const Chart::Series& series : view.chart().series) {
        if (!name.isEmpty() && series.name != name.toStdString())
            continue;
        for (const Chart::Box& bar : series.boxes) {
            const auto tick = view.yAxis->tickVector().indexOf(std::round(bar.y.low));
            const bool isSlowdown = view.chart().x.unit == Unit::Ratio && bar.x.low < 1;
            values[view.yAxis->tickVectorLabels().value(tick)] = isSlowdown ? bar.x.low : bar.x.high;
        }
    }
    return values;
}

double timeOf(const Entry& entry, const QString& path) {
    return Outcome{entry.run}.layer(path.toStdString()).time.value_or(Duration()).milliseconds;
}

QStringList namesIn(WindowDriver& driver) {
    QStringList names;
    for (const QListWidgetItem* item : driver.find<QListWidget>("runs")->findItems("", Qt::MatchContains))
        names << item->text();
    return names;
}

void rename(WindowDriver& driver, int row, const QString& name) {
    driver.clickRun(row);
    driver.press(Qt::Key_F2);
    QTest::keyClicks(driver.window().focusWidget(), name);
    driver.press(Qt::Key_Return);
    QApplication::processEvents();
}

} // namespace

class TestComparePage : public QObject {
    Q_OBJECT

    std::unique_ptr<FreshPreferences> m_preferences;

    QString saved(const QString& name, const QStringList& arguments) const {
        QString path = m_preferences->filePath(name + ".lsrun");
        cli(arguments + QStringList{"--save", path, "--name", name});
        return path;
    }

private slots:
    void init() { m_preferences = std::make_unique<FreshPreferences>(); }

    void comparesDevicesAndFindsTheRunsAfterARestart() {
        QByteArray csv;
        {
            WindowDriver driver({testDeviceLibrary()});
            driver.find<QAction>("runAutomatically")->trigger();
            QVERIFY(driver.dropAndSettle(fixture("convnet.pt2")));
            driver.choose("device", "testdevice");
            driver.showTab("Compare");
            driver.click("compareDevicesOffer");
            QVERIFY(driver.settle());
            const auto compared = driver.window().workspace().library().compared();
            QCOMPARE(compared.size(), 2U);
            QCOMPARE(Outcome{compared[0]->run}.execution().conditions.device.id, "cpu");
            QCOMPARE(Outcome{compared[1]->run}.execution().conditions.device.id, testDevice.toStdString());
            driver.setNumber("depth", 1);

            const auto onCpu = barsOf(*driver.find<ChartView>("pairedBars"), "CPU");
            const auto onDevice = barsOf(*driver.find<ChartView>("pairedBars"), testDevice);
            const auto speedups = barsOf(*driver.find<ChartView>("speedups"), {});
            for (const char* layer : {"stem", "pool", "blocks", "average", "head"}) {
                const double speedup = timeOf(*compared[0], layer) / timeOf(*compared[1], layer);
                QVERIFY(std::abs(onCpu.value(layer, -1) - timeOf(*compared[0], layer)) < 1e-6);
                QVERIFY(std::abs(onDevice.value(layer, -1) - timeOf(*compared[1], layer)) < 1e-6);
                QCOMPARE(speedups.value(layer, speedup), speedup); // noise has no bar
            }
            VERIFY_CONTAINS(driver.notices("information"), "not GPU measurements");
            QVERIFY(driver.find<QTreeView>("summary")
                        ->model()
                        ->headerData(8, Qt::Horizontal)
                        .toString()
                        .contains("Moving weights"));
            const QAbstractItemModelTester tester(driver.find<QTreeView>("differences")->model());
            QVERIFY(driver.find<QTreeView>("gainLeast")->model()->rowCount() > 0); // how many depends on times

            driver.chooseInMenu("speedups", "Export");
            driver.answerFileDialog(m_preferences->filePath("chart.pdf"));
            QVERIFY(readFile(m_preferences->filePath("chart.pdf")).startsWith("%PDF"));
            rename(driver, 1, "on the device");
            driver.click("exportCsv");
            driver.answerFileDialog(m_preferences->filePath("before.csv"));
            csv = readFile(m_preferences->filePath("before.csv"));
            QCOMPARE(recordFor(records(csv), "stem")["run_b"], "on the device");
        }
        WindowDriver driver;
        QVERIFY(driver.settle());
        QCOMPARE(namesIn(driver), QStringList({"CPU", "on the device"}));
        driver.clickRun(1);
        driver.showTab("Compare");
        driver.click("exportCsv");
        driver.answerFileDialog(m_preferences->filePath("after.csv"));
        QCOMPARE(readFile(m_preferences->filePath("after.csv")), csv);
    }

    void withNoGpuOffersWhatCanBeCompared() {
        const ScopedVariable hidden("CUDA_VISIBLE_DEVICES", "");
        WindowDriver driver;
        driver.find<QAction>("runAutomatically")->trigger();
        QVERIFY(driver.dropAndSettle(fixture("convnet.pt2")));
        driver.showTab("Compare");
        QTRY_VERIFY_WITH_TIMEOUT(driver.find<QLabel>("compareReason")->text().contains("no GPU"), 60'000);
        VERIFY_CONTAINS(driver.find<QLabel>("compareCommand")->text(), "--device cuda:0 --save");
        driver.find<QAction>("comparePrecisions")->trigger();
        QVERIFY(driver.settle());
        QCOMPARE(driver.find<QLabel>("difference")->text(), "precision: float32 → bfloat16");

        driver.showTab("Batch size", "compareViews");
        driver.choose("largestBatch", "4");
        driver.click("sweepButton");
        QVERIFY(driver.settle());
        const auto compared = driver.window().workspace().library().compared();
        for (int run = 0; run < 2; ++run) {
            const auto& sweep = compared.at(run)->run->sweep;
            QCOMPARE(sweep.size(), 3U);
            const QCPGraphData rate = *driver.find<ChartView>("throughput")->graph(run)->data()->at(2);
            QCOMPARE(rate.key, 4.0);
            QCOMPARE(rate.value, 4000 / sweep[2].latency.milliseconds);
            QCOMPARE(driver.find<ChartView>("sweepMemory")->graph(run)->data()->at(2)->value,
                     static_cast<double>(sweep[2].peakBytes));
        }
    }

    void runsForAComparisonTakeTurns_data() {
        QTest::addColumn<QString>("engine");
        QTest::newRow("worker") << "libtorch";
        QTest::newRow("Python") << "python";
    }

    void runsForAComparisonTakeTurns() {
        QFETCH(const QString, engine);
        const ScopedVariable python("LAYERSCOPE_PYTHON", fixturePython());
        remember("engine", engine);
        WindowDriver driver;
        QVERIFY(driver.dropAndSettle(fixture("chain.pt2")));
        const RunLibrary& library = driver.window().workspace().library();
        const auto bothAwaitTimes = [&] {
            const auto runs = library.compared();
            return runs.size() == 2 && !runs[0]->run->latency() && !runs[1]->run->latency();
        };
        for (const bool stops : {true, false}) {
            driver.find<QAction>("comparePrecisions")->trigger();
            QTRY_VERIFY_WITH_TIMEOUT(bothAwaitTimes(), 60'000);
            if (stops)
                driver.find<QAction>("stop")->trigger();
            QVERIFY(driver.settle());
            QCOMPARE(bothAwaitTimes(), stops);
            QTRY_VERIFY(workersOf(QCoreApplication::applicationPid()).isEmpty());
        }
        QCOMPARE(driver.notices("error"), "");
        const auto* summary = driver.find<QTreeView>("summary");
        QCOMPARE(summary->model()->headerData(7, Qt::Horizontal).toString(), "Weights");
        QCOMPARE(summary->model()->index(0, 6).data().toString(), "167 k");    // 100 × (20 × 21 + 20 + 30 × 41)
        QCOMPARE(summary->model()->index(1, 7).data().toString(), "1.66 KiB"); // 850 of two bytes
        QCOMPARE(driver.find<QTreeView>("differences")->model()->index(0, 4).data().toString(), "");
    }

    void aTimingUnderLoadSaysSo() {
        std::list<QProcess> others(2 * static_cast<std::size_t>(QThread::idealThreadCount()));
        for (QProcess& other : others)
            other.start("sh", {"-c", "while :; do :; done"});
        const QString loaded = saved("loaded", {"profile", fixture("resnet18.pt2"), "--threads", "1", "--repeat", "8"});
        for (QProcess& other : others) {
            other.kill();
            other.waitForFinished();
        }
        const QString text = cli({"compare", loaded, loaded}).out;
        VERIFY_CONTAINS(text, ", under load");
        VERIFY_CONTAINS(text, "Other programs used");
    }

    void droppedRunsAreComparedWithoutTheirModel() {
        const QString model = m_preferences->filePath("elsewhere.pt");
        writeFile(model, readFile(fixture("convnet.script.pt")));
        const QStringList files{saved("adam", {"train", model, "--steps", "1"}),
                                saved("sgd", {"train", model, "--steps", "1", "--optimizer", "sgd"}),
                                saved("other", {"profile", fixture("two_linear.pt2")}),
                                m_preferences->filePath("cut.lsrun")};
        QFile::remove(model);
        writeFile(files[3], readFile(files[0]).left(500));
        WindowDriver driver;
        driver.drop(files);
        QVERIFY(driver.settle());
        VERIFY_CONTAINS(driver.notices("error"), "cut.lsrun");
        VERIFY_CONTAINS(driver.notices("information"), "but in other: 0, 1.");
        QCOMPARE(driver.find<QTreeView>("summary")->model()->rowCount(), 3);
        driver.clickRun(2, true);
        driver.choose("baseline", "sgd");
        QCOMPARE(driver.find<QTreeView>("summary")->model()->rowCount(), 2);
        QCOMPARE(driver.find<QTreeView>("summary")->model()->index(0, 0).data().toString(), "sgd");
        const Run adam = readSavedRun(files[0].toStdString());
        QCOMPARE(driver.find<ChartView>("comparedHistory")->graph(1)->data()->at(2)->value,
                 static_cast<double>(adam.peakBytes().value_or(0)));

        QVERIFY(driver.dropAndSettle(files[0]));
        QCOMPARE(namesIn(driver), QStringList({"adam", "sgd", "other"}));
        driver.click("run");
        QVERIFY(driver.settle());
        VERIFY_CONTAINS(driver.notices("error"), "not on this machine");
        driver.clickRun(2);
        driver.click("run");
        QVERIFY(driver.settle());
        QCOMPARE(namesIn(driver).last(), "CPU #2");
    }

    void trainingHasNoSpeedupOverInferenceAndInferenceNoEpochs() {
        WindowDriver driver;
        driver.drop({saved("foreseen", {"forecast", fixture("convnet.pt2"), "--gpu", "T4", "--inference"}),
                     saved("trained", {"train", fixture("two_linear.pt2"), "--steps", "1"})});
        QVERIFY(driver.settle());
        const auto* summary = driver.find<QTreeView>("summary");
        QCOMPARE(summary->model()->headerData(5, Qt::Horizontal).toString(), "Speed-up");
        QCOMPARE(summary->model()->index(1, 5).data().toString(), "none: training against inference");
        VERIFY_CONTAINS(driver.find<QLabel>("comparisonVerdict")->text(), "(training against inference)");
        QVERIFY(barsOf(*driver.find<ChartView>("speedups"), {}).isEmpty());

        driver.showTab("Memory", "compareViews");
        const auto* chart = driver.find<ChartView>("comparedHistory");
        QVERIFY(chart->graph(0)->name().startsWith("trained"));
        QCOMPARE(chart->yAxis->label(), "CPU memory");
        driver.click("exportCsv");
        driver.answerFileDialog(m_preferences->filePath("memory.csv"));
        VERIFY_CONTAINS(readFile(m_preferences->filePath("memory.csv")), "trained");
        QVERIFY(!readFile(m_preferences->filePath("memory.csv")).contains("foreseen"));
    }

    void aRunSavedFromTheWindowExportsTheSameCsv() {
        WindowDriver driver;
        QVERIFY(driver.dropAndSettle(fixture("language.pt2")));
        driver.click("exportCsv");
        driver.answerFileDialog(m_preferences->filePath("shown.csv"));
        driver.press(Qt::Key_S, Qt::ControlModifier);
        driver.answerFileDialog(m_preferences->filePath("kept"));
        QCOMPARE(cli({"inspect", m_preferences->filePath("kept.lsrun"), "--format", "csv"}).out,
                 readFile(m_preferences->filePath("shown.csv")));
    }

    void twoWindowsKeepEachOthersRuns() {
        const QString first = saved("first", {"profile", fixture("two_linear.pt2")});
        const QString second = saved("second", {"profile", fixture("strided.pt2")});
        {
            WindowDriver one;
            WindowDriver two;
            QVERIFY(one.dropAndSettle(first));
            QVERIFY(two.dropAndSettle(second));
            QTRY_COMPARE(namesIn(one), QStringList({"first", "second"}));
            QTRY_COMPARE(namesIn(two).size(), 2);
            rename(two, static_cast<int>(namesIn(two).indexOf("first")), "renamed");
            QTRY_COMPARE(namesIn(one), QStringList({"renamed", "second"}));
            two.press(Qt::Key_Delete);
            QTRY_COMPARE(namesIn(one), QStringList("second"));
            two.press(Qt::Key_Z, Qt::ControlModifier);
        }
        writeFile(RunKeeper::folder() + "/broken.lsrun", readFile(first).left(300));
        WindowDriver driver;
        QVERIFY(driver.settle());
        QCOMPARE(namesIn(driver), QStringList({"renamed", "second"}));
        VERIFY_CONTAINS(driver.notices("error"), "broken.lsrun");
        QVERIFY(QFile::exists(RunKeeper::folder() + "/broken.lsrun"));
    }

    void fiveHundredLayersScroll() {
        WindowDriver driver;
        driver.drop({saved("a", {"profile", fixture("long.pt"), "--repeat", "2"}),
                     saved("b", {"profile", fixture("long.pt"), "--repeat", "2"})});
        QVERIFY(driver.settle());
        auto* chart = driver.find<ChartView>("speedups");
        QTest::keyClick(driver.find<QScrollBar>("layerScroll"), Qt::Key_End);
        chart->replot();
        QVERIFY(chart->yAxis->tickVectorLabels().contains("499") && chart->yAxis->tickVectorLabels().contains("498"));
        QVERIFY(chart->axisRect()->height() / chart->yAxis->range().size() >=
                QFontMetrics(chart->yAxis->tickLabelFont()).height());
        QTest::mouseClick(chart, Qt::LeftButton, {}, {chart->width() / 2, qRound(chart->yAxis->coordToPixel(497))});
        driver.showTab("Layers");
        QCOMPARE(driver.rows()->currentIndex().data(), "497");
    }
};

QTEST_MAIN(TestComparePage)
#include "test_compare_page.moc"
