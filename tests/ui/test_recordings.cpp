// Traces and snapshots in the window: the Timeline page, matching, and the Memory page of a snapshot.
#include "tests/support/window_driver.h"
#include "ui/charts/chart_view.h"
#include "ui/pages/timeline/timeline_page.h"
#include "ui/pages/timeline/timeline_view.h"

#include <QLabel>
#include <QPlainTextEdit>
#include <QTreeView>

using namespace layerscope;
using namespace layerscope::test;

class TestRecordings : public QObject {
    Q_OBJECT

    TimelineView* view() const { return m_driver->find<TimelineView>("timeline"); }
    const TimelineScene* scene() const { return m_driver->window().findChild<TimelinePage*>()->scene(); }
    QString details() const { return m_driver->find<QLabel>("spanDetails")->text(); }
    QString figure(const QString& row, std::string_view key) const {
        return m_driver->cell(row, key).data().toString();
    }

    QPoint pixelAt(Nanoseconds microseconds, std::size_t lane) const {
        return {static_cast<int>(view()->frame().xOf(1000 * microseconds)), view()->frame().topOf(lane) + 5};
    }

    void showTimeline() const {
        m_driver->showTab("Timeline");
        QTRY_VERIFY(scene());
    }

    void clickFirstCell(QAbstractItemView* table, int row) const {
        QTest::mouseClick(table->viewport(), Qt::LeftButton, {},
                          table->visualRect(table->model()->index(row, 0)).center());
    }

    const QString m_gpu = fixture("recordings/small/gpu.json");
    std::unique_ptr<FreshPreferences> m_preferences;
    std::unique_ptr<WindowDriver> m_driver;

private slots:
    void init() {
        m_preferences = std::make_unique<FreshPreferences>();
        m_driver = std::make_unique<WindowDriver>();
    }
    void cleanup() { m_driver.reset(); }

    void aClickOnAKernelShowsItsLaunchAndSelectsItsLayer() {
        QVERIFY(m_driver->dropAndSettle(m_gpu));
        QCOMPARE(m_driver->headline("kernel time"), "480 µs");
        QCOMPARE(figure("Linear_0", "backward_time_ms"), "200 µs");
        showTimeline();
        QTest::mouseClick(view()->viewport(), Qt::LeftButton, {}, pixelAt(320, 0));
        VERIFY_CONTAINS(details(), "=relu<b>");
        VERIFY_CONTAINS(details(), "Launched 20.0 µs earlier by cudaLaunchKernel in relu");
        m_driver->showTab("Layers");
        QCOMPARE(m_driver->rows()->currentIndex().data().toString(), "ReLU_0");
        m_driver->click("By kernel");
        QCOMPARE(m_driver->rowNames().value(0), "mm");
    }

    void aDraggedRangeLimitsTheTables() {
        QVERIFY(m_driver->dropAndSettle(m_gpu));
        showTimeline();
        const QPoint end = pixelAt(450, 0);
        QTest::mousePress(view()->viewport(), Qt::LeftButton, {}, pixelAt(50, 0));
        QMouseEvent move(QEvent::MouseMove, end, view()->viewport()->mapToGlobal(end), Qt::NoButton, Qt::LeftButton,
                         {});
        QApplication::sendEvent(view()->viewport(), &move);
        QTest::mouseRelease(view()->viewport(), Qt::LeftButton, {}, end);
        m_driver->showTab("Layers");
        QTRY_COMPARE(figure("gpu.json", "kernels"), "2");
        m_driver->find<QAction>("exportCsv")->trigger();
        m_driver->answerFileDialog(m_preferences->filePath("range.csv"));
        QCOMPARE(recordFor(records(readFile(m_preferences->filePath("range.csv"))), "")["kernel_ms"], "0.140000");
        for (QAbstractButton* button : m_driver->window().findChildren<QAbstractButton*>()) {
            if (button->text() == "Whole Run" && button->isVisible()) {
                QTest::mouseClick(button, Qt::LeftButton);
                break;
            }
        }
        QTRY_COMPARE(figure("gpu.json", "kernels"), "5");
    }

    void searchesZoomsAndExportsAfterARestart() {
        QVERIFY(m_driver->dropAndSettle(m_gpu));
        m_driver.reset();
        m_driver = std::make_unique<WindowDriver>();
        QVERIFY(m_driver->settle());
        clickFirstCell(m_driver->find<QAbstractItemView>("runs"), 0);
        showTimeline();
        m_driver->type("timelineSearch", "NCCL");
        QTest::keyClick(m_driver->find<QWidget>("timelineSearch"), Qt::Key_Return);
        VERIFY_CONTAINS(details(), "ncclKernel_AllReduce");
        m_driver->click("timelineZoomButton");
        QCOMPARE(view()->frame().length, 1.5 * (860 - 720) * 1000);
        const double start = view()->frame().start;
        QTest::keyClick(view(), Qt::Key_Left);
        QVERIFY(view()->frame().start < start);
        m_driver->click("timelineExportButton");
        m_driver->answerFileDialog(m_preferences->filePath("out.json"));
        QVERIFY(readFile(m_preferences->filePath("out.json")).contains("ncclKernel_AllReduce"));
    }

    void opensAnotherRank() {
        QVERIFY(m_driver->dropAndSettle(fixture("recordings/ranks")));
        showTimeline();
        auto* ranks = m_driver->find<QTreeView>("ranks");
        clickFirstCell(ranks, 1);
        QTest::keyClick(ranks, Qt::Key_Return);
        QVERIFY(m_driver->settle());
        QCOMPARE(m_driver->headline("kernel time"), "530 µs");
    }

    void aTraceTakesTheNamesOfAnOpenModelAndIsComparedWithIt() {
        m_driver->drop({fixture("recordings/cpu_inference.json"), fixture("recordings/model.pt2")});
        QVERIFY(m_driver->settle());
        m_driver->click("run");
        QVERIFY(m_driver->settle());
        m_driver->showTab("Compare");
        const auto compared = m_driver->window().workspace().library().compared();
        QCOMPARE(compared.size(), 2);
        QVERIFY(compared[1]->run->trace && compared[1]->run->layerAt("14"));
    }

    void ourOwnTrainingHasATimeline() {
        QVERIFY(m_driver->dropAndSettle(fixture("recordings/model.pt2")));
        m_driver->choose("task", "Training");
        m_driver->setNumber("steps", 1);
        m_driver->click("run");
        QVERIFY(m_driver->settle());
        showTimeline();
        QVERIFY(scene()->mostBytes > 0);
        m_driver->type("timelineSearch", "convolution_backward");
        QTest::keyClick(m_driver->find<QWidget>("timelineSearch"), Qt::Key_Return);
        VERIFY_CONTAINS(details(), "backward · in 11.");
    }

    void aSnapshotShowsWhatIsAliveAtAnyMoment() {
        QVERIFY(m_driver->dropAndSettle(fixture("recordings/small/fragmented.pickle")));
        QTRY_VERIFY(m_driver->findings().contains("The cause is fragmentation"));
        auto* lines = m_driver->find<QTreeView>("liveLines");
        QTRY_COMPARE(lines->model()->rowCount(), 3);
        QCOMPARE(lines->model()->index(0, 0).data().toString(), "train.py:20 (step)");
        auto* chart = m_driver->find<ChartView>("snapshot");
        chart->replot();
        QTest::mouseClick(chart, Qt::LeftButton, {},
                          QPoint(static_cast<int>(chart->xAxis->coordToPixel(11.5)), chart->axisRect()->center().y()));
        QTRY_COMPARE(lines->model()->rowCount(), 1);
        QCOMPARE(lines->model()->index(0, 1).data().toString(), "12.0 MiB");
        clickFirstCell(lines, 0);
        VERIFY_CONTAINS(m_driver->find<QPlainTextEdit>("stack")->toPlainText(), "torch/nn/linear.py:125");
    }
};

QTEST_MAIN(TestRecordings)
#include "test_recordings.moc"
