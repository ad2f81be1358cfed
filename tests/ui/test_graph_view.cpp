// The graph in the window: opening boxes, the shared selection, search, colours and export.
#include "tests/support/window_driver.h"
#include "ui/graph/graph_panel.h"
#include "ui/graph/graph_view.h"

#include <QtWidgets>

using namespace layerscope;
using namespace layerscope::test;

class TestGraphView : public QObject {
    Q_OBJECT

    std::unique_ptr<FreshPreferences> m_preferences;
    std::unique_ptr<WindowDriver> m_driver;

    GraphView& view() const { return *m_driver->find<GraphView>("graph"); }

    /// Once the picture is there.
    QStringList headings() const {
        QStringList all;
        if (QTest::qWaitFor([this] { return !m_driver->window().findChild<GraphPanel*>()->isBusy(); }, 30'000) &&
            view().picture()) {
            for (const Picture::Node& node : view().picture()->nodes)
                all << QString::fromStdString(node.heading());
        }
        return all;
    }

    const Picture::Node& node(const QString& heading) const {
        const qsizetype place = headings().indexOf(heading);
        if (place < 0)
            qFatal("No '%s' among %s", qPrintable(heading), qPrintable(headings().join('|')));
        return view().picture()->nodes[place];
    }

    void clickAt(const QPointF& spot) const {
        view().ensureVisible({spot, QSizeF()});
        QTest::mouseClick(view().viewport(), Qt::LeftButton, {}, view().mapFromScene(spot));
    }

    void open(const QString& name) {
        QVERIFY(m_driver->dropAndSettle(fixture("graphs/" + name)));
        m_driver->click("Graph");
    }

private slots:
    void init() {
        m_preferences = std::make_unique<FreshPreferences>();
        m_driver = std::make_unique<WindowDriver>();
    }

    void cleanup() { m_driver.reset(); }

    void boxesOpenAndCloseInPlace() {
        open("stack.pt2");
        const QString repeat = "blocks.0 to 11  ×12";
        QCOMPARE(headings(), QStringList({"ids", "embed", "blocks", repeat, "norm", "mix", "add", "out", "output"}));
        QVERIFY(node("embed").isShared && !node("mix").isShared);
        clickAt(signOf(node(repeat)).center());
        QCOMPARE(headings(), QStringList({"ids", "embed", "blocks", repeat, "out", "output"}));
        m_driver->press(Qt::Key_U);
        QCOMPARE(headings().filter(QRegularExpression("^blocks.\\d+$")).size(), 12);
        m_driver->press(Qt::Key_Down);
        m_driver->press(Qt::Key_Right);
        QCOMPARE(headings().count("mix"), 1);
        QCOMPARE(node("mix").figure, "1.28 k"); // 2 × 10 × 8 × 8
        m_driver->click("graphDeeperButton");
        QCOMPARE(headings().count("mix"), 12);
        m_driver->click("graphShallowerButton");
        QCOMPARE(headings().count("mix"), 0);

        const double scale = view().transform().m11();
        m_driver->click("graphZoomInButton");
        QVERIFY(view().transform().m11() > scale);
    }

    void theSelectionIsSharedAndTheDetailsNameTheNeighbours() {
        open("unet.pt2");
        clickAt(areaOf(node("downs.1")).center());
        const auto* details = m_driver->find<QTextBrowser>("details");
        VERIFY_CONTAINS(details->toPlainText(), "Fed by pool 1×4×8×8");
        VERIFY_CONTAINS(details->toPlainText().simplified(), "Feeds pool 1×8×8×8 cat 1×8×8×8");
        m_driver->click("Tree");
        QVERIFY(m_driver->rows()->currentIndex().data(Qt::ToolTipRole).toString().contains("downs.1"));

        m_driver->rows()->setCurrentIndex(m_driver->cell("head", "path"));
        m_driver->click("Graph");
        QCOMPARE(headings().value(view().selected()), "head");
    }

    void aBorrowedActivationIsNamedAfterTheBlockThatCallsIt() {
        open("lender.pt");
        const auto detailsOf = [this](const QString& block) {
            m_driver->click("Tree");
            m_driver->rows()->setCurrentIndex(m_driver->cell(block, "path"));
            return m_driver->find<QTextBrowser>("details")->toPlainText().simplified();
        };
        QCOMPARE(headings().count("SiLU"), 2);
        VERIFY_CONTAINS(detailsOf("second"), "Fed by SiLU in first 1×3 Feeds last.0 1×4");
        VERIFY_CONTAINS(detailsOf("last"), "Fed by SiLU in second 1×4 Feeds output 1×5");
    }

    void theTreeIsInRunningOrderAndTheCsvIsNot() {
        QVERIFY(m_driver->dropAndSettle(fixture("graphs/unet.pt")));
        const QRegularExpression top("^(head|downs|pool|bottom|ups|merges)$");
        QCOMPARE(m_driver->rowNames().filter(top), QStringList({"downs", "pool", "bottom", "ups", "merges", "head"}));
        m_driver->click("exportCsv");
        m_driver->answerFileDialog(m_preferences->filePath("layers.csv"));
        QCOMPARE(records(readFile(m_preferences->filePath("layers.csv"))).at(1)["path"], "head");
    }

    void searchOpensWhatHidesALayer() {
        open("stack.pt2");
        QVERIFY(!headings().isEmpty());
        m_driver->type("filter", "blocks.7 linear");
        m_driver->press(Qt::Key_Return);
        const QStringList shown = headings();
        QVERIFY(shown.contains("blocks.8"));
        QVERIFY(view().picture()->nodes.at(view().selected()).description.starts_with("blocks.7.mix"));
    }

    void colourIsACostOrTheSpeedUp() {
        open("stack.pt2");
        QCOMPARE(node("mix").shade, 1.0);
        QVERIFY(std::abs(node("out").shade - 20.0 / (12 * 8)) < 1e-9);
        m_driver->find<QAction>("comparePrecisions")->trigger();
        QVERIFY(m_driver->settle());
        m_driver->showTab("Layers");
        m_driver->choose("graphColour", "Speed-up");
        const auto runs = m_driver->window().workspace().library().compared();
        const auto timeOf = [](const Entry* entry) {
            return Outcome{entry->run}.layer("out").time.value_or(Duration()).milliseconds;
        };
        QCOMPARE(node("out").shade < 0, timeOf(runs.at(1)) < timeOf(runs.at(0)));
        QVERIFY(node("out").figure.find("×") != std::string::npos);
    }

    void exportsWhatIsShown() {
        open("unet.pt2");
        QVERIFY(!headings().isEmpty());
        for (const char* name : {"graph.svg", "graph.png", "graph.dot"}) {
            m_driver->click("graphExportButton");
            m_driver->answerFileDialog(m_preferences->filePath(name));
        }
        VERIFY_CONTAINS(readFile(m_preferences->filePath("graph.svg")), ">merges.1<");
        QVERIFY(readFile(m_preferences->filePath("graph.dot")).startsWith("digraph"));
        QVERIFY(QImage(m_preferences->filePath("graph.png")).height() > view().picture()->height);
    }

    void saysWhyThereIsNone() {
        m_driver->find<QAction>("runAutomatically")->trigger();
        open("unet.pt2");
        VERIFY_CONTAINS(view().message(), "has not run yet");
        m_driver->click("run");
        QVERIFY(m_driver->settle());
        QVERIFY(headings().contains("bottom"));
    }
};

QTEST_MAIN(TestGraphView)
#include "test_graph_view.moc"
