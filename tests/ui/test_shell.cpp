// What lies around the pages: findings, the report, the run list, the notices and the toolbar.
#include "tests/support/command_line.h"
#include "tests/support/window_driver.h"
#include "ui/charts/chart_view.h"
#include "ui/shell/run_delegate.h"
#include "ui/style/theme.h"

#include <QtWidgets>

using namespace layerscope;
using namespace layerscope::test;

class TestShell : public QObject {
    Q_OBJECT

    std::unique_ptr<FreshPreferences> m_preferences;
    std::unique_ptr<WindowDriver> m_driver;

    QString leakingLog() const {
        QByteArray text = "epoch,memory_allocated_bytes\n";
        for (int epoch = 1; epoch <= 20; ++epoch)
            text += QByteArray::number(epoch) + "," + QByteArray::number((100 + 10 * epoch) << 20) + "\n";
        writeFile(m_preferences->filePath("leak.csv"), text);
        return m_preferences->filePath("leak.csv");
    }

    void clickFinding(const QString& text, const QString& code) const {
        QTRY_VERIFY2(m_driver->findings().contains(text), qPrintable(m_driver->findings()));
        m_driver->click("finding " + code);
    }

    QMap<QString, int> coloursById() const {
        QMap<QString, int> colours;
        for (const Entry& entry : m_driver->window().workspace().library().entries())
            colours[QString::fromStdString(entry.run->label.id)] = static_cast<int>(runColour(entry).rgb());
        return colours;
    }

private slots:
    void init() {
        m_preferences = std::make_unique<FreshPreferences>();
        m_driver = std::make_unique<WindowDriver>();
    }

    void cleanup() { m_driver.reset(); }

    void findingsLeadToTheirPlaces() {
        QVERIFY(m_driver->dropAndSettle(fixture("graphs/siamese.pt2")));
        m_driver->showTab("File");
        // Two calls of 2 × 6 × (2 × 4 + 1), of those and the head's 2 × 1 × (2 × 6 + 1).
        clickFinding("89.3% of the FLOPs", "hotspot");
        QCOMPARE(m_driver->page(), "Layers");
        QCOMPARE(m_driver->rows()->currentIndex().data().toString(), "tower");
        clickFinding("Run it to measure time too", "not timed");
        QVERIFY(m_driver->settle() && m_driver->headline("latency").endsWith("s"));

        QVERIFY(m_driver->dropAndSettle(fixture("reads_back.pt")));
        QTRY_VERIFY(m_driver->findings().contains("read back to the host"));
    }

    void theReportIsOneFileInWhichNamesStayText() {
        QVERIFY(m_driver->dropAndSettle(fixture("graphs/odd_names.pt2")));
        m_driver->find<QAction>("exportReport")->trigger();
        m_driver->answerFileDialog(m_preferences->filePath("report.html"));
        const QString html = readFile(m_preferences->filePath("report.html"));
        QVERIFY(!html.contains("<b>bold") && !html.contains("<script"));
        QCOMPARE(html.count(" src=\""), html.count(" src=\"data:image/"));
        QCOMPARE(html.count("data:image/svg+xml"), 2); // the icicle chart and the graph
        QCOMPARE(html.count("href=\""), html.count("href=\"#"));
        for (const char* part : {"&#60;b&#62;bold&#60;", "<h2>Findings", "dry run, on shapes alone", ">Layers</h2>"})
            QVERIFY2(html.contains(part), part);
    }

    void aLogOpensAloneOnItsOwnPage() {
        QVERIFY(m_driver->dropAndSettle(fixture("chain.pt2")));
        m_driver->showTab("Memory");
        QVERIFY(m_driver->settle());
        QVERIFY(m_driver->dropAndSettle(leakingLog()));
        QCOMPARE(m_driver->page(), "Memory");
        QVERIFY(m_driver->find<ChartView>("history")->yAxis->range().upper < 400 << 20);
        QCOMPARE(m_driver->headline("growth per epoch"), "+10.0 MiB");
        QVERIFY(!m_driver->find<QTableView>("epochTable")
                     ->model()
                     ->headerData(1, Qt::Horizontal)
                     .toString()
                     .contains("bytes"));
        QTRY_VERIFY(!m_driver->find<QWidget>("device")->isVisible() && !m_driver->find<QWidget>("input")->isVisible());
        clickFinding("10.0 MiB an epoch", "growth");
    }

    void aForecastSaysWhatMixedPrecisionWouldSaveUnlessItIsOn() {
        QVERIFY(m_driver->dropAndSettle(fixture("graphs/unet.pt")));
        m_driver->setNumber("batch", 512);
        m_driver->press(Qt::Key_G, Qt::ControlModifier);
        QVERIFY(m_driver->settle());
        clickFinding("Mixed precision would save", "mixed precision");
        QVERIFY(m_driver->settle());
        QCOMPARE(m_driver->find<QComboBox>("autocast")->currentText(), "fp16");
        QTRY_VERIFY(m_driver->findings().contains("fits in") && !m_driver->findings().contains("Mixed precision"));
    }

    void theNewestRunStaysInViewWhenTheListOverflows() {
        m_driver->window().resize(1280, 600);
        const auto* runs = m_driver->find<QListWidget>("runs");
        for (const char* file : {"unet.pt", "unet.pt2", "stack.pt", "stack.pt2", "siamese.pt", "siamese.pt2"}) {
            QVERIFY(m_driver->dropAndSettle(fixture(QString("graphs/") + file)));
            QTRY_VERIFY(m_driver->find<QWidget>("findings")->isVisible());
            QTRY_VERIFY(runs->visualItemRect(runs->currentItem()).bottom() <= runs->viewport()->height());
        }
        QVERIFY(runs->verticalScrollBar()->maximum() > 0);
    }

    void theHeadlineGreysOutWithItsSettings() {
        QVERIFY(m_driver->dropAndSettle(fixture("chain.pt2")));
        m_driver->press(Qt::Key_G, Qt::ControlModifier);
        QVERIFY(m_driver->settle());
        const auto* verdict = m_driver->find<QLabel>("verdict");
        const auto* outdated = m_driver->find<QLabel>("outdated");
        QVERIFY(!outdated->isVisible());
        QVERIFY(m_driver->find<QWidget>("forecastParts")->accessibleName().startsWith("At the peak"));
        const QString margin = QRegularExpression("with (.*) to spare").match(verdict->text()).captured(1);
        VERIFY_CONTAINS(m_driver->find<QWidget>("forecastParts")->accessibleName(), "To spare " + margin);
        m_driver->setNumber("batch", 7);
        QVERIFY(outdated->isVisible() && !m_driver->find<QLabel>("headline params")->isEnabled());
        m_driver->click("run");
        QVERIFY(m_driver->settle());
        QVERIFY(!outdated->isVisible() && verdict->text().contains("batch 7"));
    }

    void runsAreGroupedByModelAndKeepTheirColours() {
        const QString folder = m_preferences->filePath("my-model");
        QVERIFY(QDir().mkpath(folder) && QFile::copy(fixture("graphs/stack.pt2"), folder + "/pytorch_model.bin"));
        for (int round = 0; round < 4; ++round) {
            for (const QString& file : {folder + "/pytorch_model.bin", fixture("graphs/unet.pt2")}) {
                QVERIFY(m_driver->dropAndSettle(file));
                m_driver->find<QAction>("forecast")->trigger();
                QVERIFY(m_driver->settle());
            }
        }
        const auto* runs = m_driver->find<QListWidget>("runs");
        QStringList headings;
        for (int row = 0; row < runs->count(); ++row)
            headings << runs->item(row)->data(RunDelegate::HeadingRole).toString();
        QCOMPARE(headings, QStringList({"my-model", "", "", "", "", "unet.pt2", "", "", "", ""}));
        const auto colours = coloursById();
        QCOMPARE(QSet(colours.begin(), colours.end()).size(), 10);
        m_driver.reset();
        m_driver = std::make_unique<WindowDriver>();
        QVERIFY(m_driver->settle());
        QCOMPARE(coloursById(), colours);
    }

    void theTabsNeverMoveAndFifteenRowsShow() {
        QVERIFY(m_driver->dropAndSettle(fixture("resnet18.pt2")));
        const QTabBar* tabs = m_driver->find<QTabWidget>("pages")->tabBar();
        const auto place = [&] {
            QTest::qWait(50);
            return tabs->mapTo(&m_driver->window(), QPoint());
        };
        const QPoint first = place();
        QVERIFY(m_driver->dropAndSettle(fixture("custom.pt"))); // an error
        QCOMPARE(place(), first);
        QVERIFY(m_driver->dropAndSettle(fixture("needs_32.pt")));
        QVERIFY(!m_driver->notices("warning").isEmpty());
        QCOMPARE(place(), first);
        QCOMPARE(m_driver->window().size(), QSize(1280, 720));
        QVERIFY(m_driver->rows()->viewport()->height() >= 15 * m_driver->rows()->sizeHintForRow(0));
        m_driver->click("moreNotices");
        QVERIFY(m_driver->find<QLabel>("warning")->wordWrap());
        m_driver->showTab("Compare");
        QCOMPARE(place(), first);
        m_driver->window().resize(m_driver->window().minimumSizeHint());
        QTest::qWait(50);
        QVERIFY(
            m_driver->window().findChild<QToolBar*>()->widgetForAction(m_driver->find<QAction>("run"))->isVisible());
    }

    void chartTextFollowsTheThemeBehindAHiddenTab() {
        QVERIFY(m_driver->dropAndSettle(fixture("chain.pt2")));
        m_driver->find<QAction>("forecast")->trigger();
        QVERIFY(m_driver->settle());
        QVERIFY(m_driver->dropAndSettle(leakingLog()));
        for (const Theme theme : {Theme::Dark, Theme::Light}) {
            applyTheme(theme);
            QTRY_COMPARE(m_driver->find<ChartView>("fitChart")->yAxis->labelColor(),
                         QApplication::palette().color(QPalette::Active, QPalette::Text));
        }
    }

    void useMyCodeListsClassesFillsArgumentsAndNamesDictInputs() {
        const ScopedVariable python("LAYERSCOPE_PYTHON", fixturePython());
        m_driver->find<QAction>("runAutomatically")->trigger();
        QVERIFY(m_driver->dropAndSettle(fixture("graphs/fusion.ckpt")));
        m_driver->click("codeButton");
        const QString code = m_preferences->filePath("models.py");
        writeFile(code, "\xEF\xBB\xBF" + readFile(testData("../fixtures/graph_files.py")).replace('\n', "\r\n"));
        const QString broken = m_preferences->filePath("broken.py");
        writeFile(broken, "import os\nclass Net(:\n");
        m_driver->type("codeSource", broken);
        QTRY_VERIFY(m_driver->find<QLabel>("codeHint")->text().contains("line 2"));
        m_driver->type("codeSource", code);
        QTRY_COMPARE(m_driver->find<QComboBox>("codeBuilders")->findText("UNet") > 0, true);
        QCOMPARE(m_driver->find<QLineEdit>("codeCallable")->text(), "Fusion");
        QCOMPARE(m_driver->find<QLineEdit>("codeArguments")->text(), "width=5, pool='max'");
        m_driver->click("useCode");
        QVERIFY(m_driver->settle());
        VERIFY_CONTAINS(m_driver->notices("error"), "batch.image=SHAPE; batch.depth=SHAPE");
        m_driver->returnFromDialog();
        m_driver->type("input", "batch.image=1x3x4x4; batch.depth=1x1x4x4");
        m_driver->press(Qt::Key_Return);
        QVERIFY(m_driver->settle());
        QCOMPARE(m_driver->headline("MACs"), "320"); // 16 pixels × 5 × (3 + 1)
    }
};

QTEST_MAIN(TestShell)
#include "test_shell.moc"
