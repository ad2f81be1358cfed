// The File page, and dropping checkpoints, folders and things that are no model.
#include "tests/support/profiling.h"
#include "tests/support/window_driver.h"
#include "ui/charts/chart_view.h"

#include <QAbstractItemModelTester>
#include <QtWidgets>

using namespace layerscope;
using namespace layerscope::test;

namespace {

QModelIndex valueNamed(WindowDriver& driver, const QString& name) {
    const QAbstractItemModel* values = driver.find<QTreeView>("values")->model();
    return values->match(values->index(0, 0), Qt::DisplayRole, name, 1, Qt::MatchRecursive).value(0);
}

void clickValue(WindowDriver& driver, const QString& name) {
    auto* tree = driver.find<QTreeView>("values");
    tree->scrollTo(valueNamed(driver, name));
    QTest::mouseClick(tree->viewport(), Qt::LeftButton, {}, tree->visualRect(valueNamed(driver, name)).center());
}

} // namespace

class TestFilePage : public QObject {
    Q_OBJECT

    std::unique_ptr<FreshPreferences> m_preferences;
    std::unique_ptr<WindowDriver> m_driver;

private slots:
    void init() {
        m_driver.reset();
        m_preferences = std::make_unique<FreshPreferences>();
        m_driver = std::make_unique<WindowDriver>();
        m_driver->find<QAction>("runAutomatically")->trigger();
    }

    void cleanupTestCase() { m_driver.reset(); }

    void showsValuesAndImportsAndSwitchesParts() {
        QVERIFY(m_driver->dropAndSettle(fixture("kinds/several.pt")));
        QCOMPARE(m_driver->headline("params"), "24");
        m_driver->showTab("File");
        const QAbstractItemModelTester tester(m_driver->find<QTreeView>("values")->model());
        VERIFY_CONTAINS(m_driver->find<QLabel>("format")->text(), "pickle protocol 2");
        VERIFY_CONTAINS(m_driver->find<QWidget>("byteShares")->accessibleName(), "Optimizer 208 B");
        QCOMPARE(valueNamed(*m_driver, "epoch").siblingAtColumn(2).data(), "7");
        QCOMPARE(valueNamed(*m_driver, "name").siblingAtColumn(2).data(), "<b>run</b>");
        const QTreeWidgetItem* first = m_driver->find<QTreeWidget>("imports")->topLevelItem(0);
        QCOMPARE(first->text(0) + ", " + first->text(1), "argparse.Namespace, beyond it");
        m_driver->type("valueFilter", "betas");
        QVERIFY(valueNamed(*m_driver, "betas").isValid() && !valueNamed(*m_driver, "epoch").isValid());

        m_driver->choose("part", "head");
        QVERIFY(m_driver->settle());
        QCOMPARE(m_driver->headline("params"), "9");
        QCOMPARE(m_driver->window().workspace().library().entries().size(), 1U);
    }

    void readsTheSelectedTensorAndChecksAll() {
        QVERIFY(m_driver->dropAndSettle(fixture("tensors_legacy.pt")));
        m_driver->showTab("File");
        clickValue(*m_driver, "faulty"); // 0, 1, 5, NaN, Inf and -Inf
        QTRY_COMPARE(m_driver->find<QLabel>("tensor Mean")->text(), "2");
        QCOMPARE(m_driver->find<QLabel>("tensor Zeros")->text(), "16.7%");
        QCOMPARE(m_driver->find<QLabel>("tensor Inf")->text(), "2");
        QCOMPARE(m_driver->find<ChartView>("histogram")->chart().series.at(0).boxes.size(), 3);

        m_driver->click("checkWeightsButton");
        m_driver->click("stopCheckButton");
        QTest::qWait(100);
        VERIFY_CONTAINS(m_driver->find<QLabel>("checkOutcome")->text(), "stopped");
        m_driver->click("checkWeightsButton");
        QTRY_COMPARE(m_driver->find<QLabel>("checkOutcome")->text(), "NaN or Inf in 1 of 4 tensors.");
        QCOMPARE(m_driver->find<QTreeView>("values")->model()->rowCount(), 1);
        VERIFY_CONTAINS(valueNamed(*m_driver, "faulty").siblingAtColumn(2).data().toString(), "1 NaN, 2 Inf");
    }

    void doesNotReadAFileThatHasChanged() {
        const QString path = m_preferences->filePath("last.pt");
        writeFile(path, readFile(fixture("kinds/legacy2.pt")));
        QVERIFY(m_driver->dropAndSettle(path));
        m_driver->showTab("File");
        writeFile(path, readFile(fixture("tensors_legacy.pt")));
        clickValue(*m_driver, "conv.weight");
        QTRY_VERIFY(m_driver->find<QLabel>("tensorNote")->text().contains("has changed"));
    }

    void takesFoldersIndexesAndWebPagesForModels() {
        writeFile(m_preferences->filePath("model.pt"), "<html><body>Quota exceeded</body></html>");
        m_driver->drop({fixture("kinds/shards/model.safetensors.index.json"), fixture("kinds/bin_shards"),
                        m_preferences->filePath("model.pt")});
        QVERIFY(m_driver->settle());
        QCOMPARE(m_driver->window().workspace().library().entries().size(), 2U);
        QCOMPARE(m_driver->headline("params"), "24");
        VERIFY_CONTAINS(m_driver->notices("error"), "HTML page");
    }
};

QTEST_MAIN(TestFilePage)
#include "test_file_page.moc"
