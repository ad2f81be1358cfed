// Building a checkpoint's model from the window: consent, the user's code, and the choice of Python.
#include "tests/support/command_line.h"
#include "tests/support/window_driver.h"

#include <QtWidgets>

using namespace layerscope;
using namespace layerscope::test;

class TestSourceBar : public QObject {
    Q_OBJECT

    std::unique_ptr<FreshPreferences> m_preferences;

private slots:
    void init() {
        qputenv("LAYERSCOPE_PYTHON", fixturePython().toUtf8());
        QDir::setCurrent(QDir::tempPath());
        m_preferences = std::make_unique<FreshPreferences>();
        QDir::setCurrent(m_preferences->filePath("."));
    }

    void asksBeforeLoadingAPickledModule() {
        WindowDriver driver;
        QVERIFY(driver.dropAndSettle(fixture("built/whole.pt")));
        VERIFY_CONTAINS(driver.notices("warning"), "runs its code");
        driver.click("remedy trust");
        QVERIFY(driver.settle());
        auto* imports = driver.find<QDialog>("trustDialog")->findChild<QTreeWidget*>();
        QCOMPARE(imports->findItems("os.makedirs", Qt::MatchExactly).size(), 1);
        QTest::keyClick(driver.find<QDialog>("trustDialog"), Qt::Key_Return); // the default is no
        QTRY_VERIFY(!driver.window().findChild<QDialog*>("trustDialog"));
        QVERIFY(driver.settle());
        QVERIFY(!QFile::exists("unpickled"));

        driver.click("run");
        QVERIFY(driver.settle());
        driver.click("trust");
        QVERIFY(driver.settle());
        QCOMPARE(driver.headline("MACs"), "30");
        QVERIFY(QFile::exists("unpickled"));
    }

    void takesTheUsersCodeAndStops() {
        WindowDriver driver;
        driver.find<QAction>("runAutomatically")->trigger();
        QVERIFY(driver.dropAndSettle(fixture("built/own.ckpt")));
        driver.click("codeButton");
        driver.type("codeSource", fixture("built/users_code.py"));
        driver.type("codeCallable", "Net");
        driver.type("codeArguments", "width=6");
        QTest::keyClick(driver.find<QLineEdit>("codeArguments"), Qt::Key_Return);
        QTRY_VERIFY_WITH_TIMEOUT(driver.find<QLabel>("progress")->text().contains("Starting PyTorch"), 60'000);
        driver.click("stopButton");
        QVERIFY(!driver.window().workspace().busy());
        QVERIFY(QDir(m_preferences->filePath("cache/layerscope/exports")).isEmpty());

        driver.click("run"); // the code is remembered
        QVERIFY(driver.settle());
        QCOMPARE(driver.headline("MACs"), "30");
        VERIFY_CONTAINS(driver.notices("warning"), "loss.weight");
        VERIFY_CONTAINS(driver.notices("information"), "Built");
        QVERIFY(!QFile::exists("unpickled"));
    }

    void listsInterpretersAndRemembersTheChoice() {
        WindowDriver driver;
        driver.find<QAction>("python")->trigger();
        auto* list = driver.find<QTreeWidget>("pythons");
        QTRY_VERIFY_WITH_TIMEOUT(list->topLevelItemCount() > 1, 60'000);
        QVERIFY(list->topLevelItem(1)->text(2).startsWith("2."));
        QTest::mouseClick(list->viewport(), Qt::LeftButton, {}, list->visualItemRect(list->topLevelItem(1)).center());
        driver.click("usePython");
        QCOMPARE(QSettings().value("run/python"), fixturePython());
    }

    void withNoPythonStillOpensAndSaysWhatIsMissing() {
        const std::array<ScopedVariable, 5> none{{{"LAYERSCOPE_PYTHON", ""},
                                                  {"VIRTUAL_ENV", ""},
                                                  {"CONDA_PREFIX", ""},
                                                  {"PATH", "/none"},
                                                  {"HOME", "/none"}}};
        WindowDriver driver;
        QVERIFY(driver.dropAndSettle(fixture("built/own.ckpt")));
        QCOMPARE(driver.headline("params"), "40");
        VERIFY_CONTAINS(driver.notices("warning"), "its costs need Python. There is no PyTorch in any Python");
        QCOMPARE(driver.notices("error"), "");
    }
};

QTEST_MAIN(TestSourceBar)
#include "test_source_bar.moc"
