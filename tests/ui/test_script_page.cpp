// Recording a script from the window: the dialog, the live page, stopping, and closing the window meanwhile.
#include "core/workspace/following/running_scripts.h"
#include "core/workspace/library/store_bound.h"
#include "tests/support/files.h"
#include "tests/support/fresh_preferences.h"
#include "tests/support/recorded_script.h"
#include "tests/support/window_driver.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDirIterator>
#include <QLabel>
#include <QLineEdit>
#include <QMessageBox>
#include <QPlainTextEdit>
#include <QTest>
#include <qcustomplot.h>

#include <sys/resource.h>

using namespace layerscope;
using namespace layerscope::test;

class TestScriptPage : public QObject {
    Q_OBJECT

    static constexpr int timeout = 120'000;

    static QString state(const WindowDriver& driver) { return driver.find<QLabel>("scriptState")->text(); }

    static void record(WindowDriver& driver, const QString& options) {
        driver.drop({script("plain_loop.py")});
        driver.type("scriptCommand", "python plain_loop.py " + options);
        QLineEdit* python = driver.find<QComboBox>("scriptPython")->lineEdit();
        python->selectAll();
        QTest::keyClicks(python, scriptPython());
        driver.click("startRecording");
        driver.settle();
        QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    }

    static int pointsIn(const WindowDriver& driver, const QString& chart) {
        const auto* plot = driver.find<QCustomPlot>(chart);
        return plot->graphCount() > 0 ? plot->graph(0)->dataCount() : 0;
    }

    static void clickButtonNamed(WindowDriver& driver, const QString& text) {
        for (QAbstractButton* button : driver.window().findChildren<QAbstractButton*>()) {
            if (button->text() == text && button->isVisible())
                return QTest::mouseClick(button, Qt::LeftButton);
        }
        QFAIL(qPrintable("No button says " + text));
    }

    std::unique_ptr<FreshPreferences> m_preferences;

private slots:
    void initTestCase() {
        qputenv("PYTHONDONTWRITEBYTECODE", "1");
        qputenv("OMP_NUM_THREADS", "1");
    }

    void init() { m_preferences = std::make_unique<FreshPreferences>(); }

    void dropOffersAndRunsNothing() {
        const QTemporaryDir folder;
        const QString file = folder.filePath("it's $(touch ran).py");
        writeFile(file, "open('ran', 'w'); print('<b>hello</b>')\n");
        WindowDriver driver;
        driver.drop({file});
        QCOMPARE(driver.find<QLineEdit>("scriptFolder")->text(), folder.path());
        QTRY_VERIFY_WITH_TIMEOUT(driver.find<QComboBox>("scriptPython")->count() > 0, timeout);
        QVERIFY(driver.window().workspace().library().entries().empty() && !QFile::exists(folder.filePath("ran")));

        driver.type("scriptFolder", folder.filePath("missing"));
        driver.click("startRecording");
        VERIFY_CONTAINS(driver.find<QLabel>("scriptProblem")->text(), "There is no folder");
        driver.type("scriptFolder", folder.path());
        driver.click("startRecording");
        QTRY_VERIFY_WITH_TIMEOUT(state(driver).startsWith("Ended after 0 steps"), timeout);
        QTRY_COMPARE(driver.find<QPlainTextEdit>("scriptOutput")->toPlainText(), "<b>hello</b>\n");
        QTRY_VERIFY2(driver.findings().contains("No Python that imports torch"), qPrintable(driver.findings()));
        for (const char* tab : {"Compare", "Memory"})
            driver.showTab(tab);
        driver.returnFromDialog();
        driver.click("run");
        VERIFY_CONTAINS(driver.find<QLineEdit>("scriptCommand")->text(), "$(touch ran).py");
        QCOMPARE(driver.find<QLineEdit>("scriptFolder")->text(), folder.path());
    }

    void secretsReachTheScriptAndNoFile() {
        const QTemporaryDir folder;
        const QString file = folder.filePath("train.py");
        writeFile(file, "import os, sys; print(sys.argv[2][::-1], os.environ.get('LAYERSCOPE_SAMPLING'))\n");
        {
            WindowDriver driver;
            driver.drop({file});
            driver.type("scriptCommand", "python train.py --password MADEUP");
            QTest::keyClick(driver.find<QCheckBox>("scriptSampling"), Qt::Key_Space);
            driver.click("startRecording");
            QTRY_VERIFY_WITH_TIMEOUT(state(driver).startsWith("Ended"), timeout);
            VERIFY_CONTAINS(state(driver), "--password ***");
            QTRY_COMPARE(driver.find<QPlainTextEdit>("scriptOutput")->toPlainText(), "PUEDAM 0\n");
            driver.drop({file});
            QCOMPARE(driver.find<QLineEdit>("scriptCommand")->text(), "python train.py --password MADEUP");
        }
        QSettings().sync();
        int files = 0;
        for (QDirIterator all(m_preferences->filePath(""), QDir::Files, QDirIterator::Subdirectories); all.hasNext();
             ++files) {
            const QString path = all.next();
            QVERIFY2(!(path + readFile(path)).contains("MADEUP"), qPrintable(path));
            QVERIFY2((QFile::permissions(path).toInt() & 0x77) == 0, qPrintable(path));
        }
        QVERIFY(files >= 4); // the preferences, the recording, its output and the run

        WindowDriver driver;
        driver.drop({file});
        QCOMPARE(driver.find<QLineEdit>("scriptCommand")->text(), "python train.py --password ***");
        QVERIFY(!driver.find<QCheckBox>("scriptSampling")->isChecked());
        driver.click("startRecording");
        VERIFY_CONTAINS(driver.find<QLabel>("scriptProblem")->text(), "Type yours again");
        const auto* problem = driver.find<QLabel>("scriptProblem");
        QTRY_VERIFY(problem->height() >= problem->heightForWidth(problem->width()));
    }

    void anOutputThatCannotBeKeptDoesNotEndTheScript() {
        const QTemporaryDir folder;
        writeFile(folder.filePath("train.py"), "for _ in range(4000): print('x' * 999)\n");
        WindowDriver driver;
        driver.drop({folder.filePath("train.py")});
        rlimit usual{};
        getrlimit(RLIMIT_FSIZE, &usual);
        const rlimit small{1 << 16, usual.rlim_max};
        setrlimit(RLIMIT_FSIZE, &small);
        driver.click("startRecording");
        setrlimit(RLIMIT_FSIZE, &usual);
        QVERIFY(driver.settle());
        QTRY_VERIFY_WITH_TIMEOUT(state(driver).startsWith("Ended"), timeout);
        VERIFY_CONTAINS(state(driver), "Ended after");
        QCOMPARE(QDir(recordingsFolder()).entryInfoList({"*.log"}).at(0).size(), 1 << 16);
    }

    void appendedRunsGetEntriesAndASavedRunHasThemAll() {
        const QTemporaryDir folder;
        const QString file = folder.filePath("both.lsrec");
        const auto append = [&](const char* steps) {
            return runProgram({program(), "record", "--recording", file, "--save", folder.filePath("both.lsrun"), "--",
                               scriptPython(), script("sized.py"), "1", steps});
        };
        {
            WindowDriver driver;
            VERIFY_SUCCEEDED(append("5"));
            QVERIFY(driver.dropAndSettle(file));
            VERIFY_SUCCEEDED(append("7"));
            QTRY_VERIFY_WITH_TIMEOUT(state(driver).startsWith("Ended after 7 steps"), timeout);
            QCOMPARE(driver.window().workspace().library().entries().size(), 2U);
        }
        QVERIFY(QFile::remove(file));
        m_preferences = std::make_unique<FreshPreferences>();
        WindowDriver driver;
        QVERIFY(driver.dropAndSettle(folder.filePath("both.lsrun")));
        driver.choose("shownRank", "run 1");
        QTRY_VERIFY_WITH_TIMEOUT(state(driver).startsWith("Ended after 5 steps"), timeout);
    }

    void aFullStoreAsksBeforeAnythingGoes() {
        const ScopedVariable bound("LAYERSCOPE_STORE_MIB", "1");
        const QString lone = recordingsFolder() + "/lone.lsrec";
        QVERIFY(QDir().mkpath(recordingsFolder()));
        WindowDriver driver;
        const auto& entries = driver.window().workspace().library().entries();
        const QString named = m_preferences->filePath("named.lsrun");
        VERIFY_SUCCEEDED(cli({"show", testData("runs/train-v2.lsrun"), "--name", "mine", "--save", named}));
        QVERIFY(driver.dropAndSettle(named));
        QVERIFY(driver.dropAndSettle(testData("runs/inference-v1.lsrun")));
        QTRY_COMPARE(QDir(RunKeeper::folder()).entryList({"*.lsrun"}).size(), 2);
        runProgram({program(), "record", "--recording", lone, "--", "true"});
        writeFile(lone + ".log", QByteArray(1 << 20, 'x'));
        QVERIFY(driver.dropAndSettle(testData("runs/forecast-v1.lsrun")));
        QTRY_VERIFY(driver.notices("error").contains("reached their bound"));
        QCOMPARE(QDir(RunKeeper::folder()).entryList({"*.lsrun"}).size(), 3);

        clickButtonNamed(driver, "Free Space…");
        VERIFY_CONTAINS(driver.window().findChild<QMessageBox*>()->text(), "lone.lsrec");
        QVERIFY(QFile::exists(lone) && entries.size() == 3);
        driver.click("freeSpace");
        QCOMPARE(QDir(recordingsFolder()).entryList(QDir::Files), QStringList());
        QCOMPARE(entries.size(), 2U);
        QVERIFY(entries[0].run->name() == "mine" && entries[1].run->forecast);
        QCOMPARE(driver.notices("error"), "");
    }

    void chartsFillInLiveAndStopInterrupts() {
        WindowDriver driver;
        record(driver, "--epochs 100000 --step-seconds 0.02 --keep tensor");
        QTRY_VERIFY_WITH_TIMEOUT(driver.find<QPlainTextEdit>("scriptOutput")->toPlainText().contains("epoch 3"),
                                 timeout);
        QTRY_VERIFY_WITH_TIMEOUT(pointsIn(driver, "history") >= 3 && pointsIn(driver, "loss") >= 3, timeout);
        VERIFY_CONTAINS(state(driver), "Running");
        QTRY_VERIFY2(driver.findings().contains("plain_loop.py:"), qPrintable(driver.findings()));
        QCOMPARE(driver.headline("leak per step"), "+977 KiB");
        VERIFY_CONTAINS(driver.findings(), ".append(");
        const QString opened = m_preferences->filePath("opened");
        writeFile(m_preferences->filePath("gedit"), "#!/bin/sh\necho \"$@\" > " + opened.toUtf8() + "\n");
        QFile::setPermissions(m_preferences->filePath("gedit"), QFile::ReadOwner | QFile::ExeOwner);
        const ScopedVariable editor("VISUAL", m_preferences->filePath("gedit"));
        driver.click("editSource");
        QTRY_VERIFY(QFile::exists(opened) && readFile(opened).trimmed().endsWith("/plain_loop.py"));
        driver.choose("chartedBy", "by step");
        QVERIFY(pointsIn(driver, "history") >= 24);

        driver.showTab("Layers");
        QVERIFY(driver.rowNames().contains("head"));
        driver.showTab("Memory");
        driver.click("stopScript");
        QTRY_VERIFY_WITH_TIMEOUT(state(driver).startsWith("Ended"), timeout);
        QTRY_VERIFY2(driver.findings().contains("interrupted"), qPrintable(driver.findings()));
        QVERIFY(driver.window().close());
    }

    void aSecondClickKillsAScriptThatIgnoresTheFirst() {
        WindowDriver driver;
        driver.drop({script("plain_loop.py")});
        driver.type("scriptCommand", "trap '' INT; echo deaf; sleep 600");
        driver.click("startRecording");
        QTRY_COMPARE_WITH_TIMEOUT(driver.find<QPlainTextEdit>("scriptOutput")->toPlainText(), "deaf\n", timeout);
        driver.click("stopScript");
        driver.click("stopScript");
        QTRY_VERIFY_WITH_TIMEOUT(state(driver).startsWith("Ended"), timeout);
        QTRY_VERIFY2(driver.findings().contains("Killed"), qPrintable(driver.findings()));
    }

    void closingAsksAndDetachedScriptIsFollowedAgain() {
        qint64 pid = 0;
        {
            WindowDriver driver;
            record(driver, "--epochs 100000 --step-seconds 0.02");
            QTRY_VERIFY_WITH_TIMEOUT(pointsIn(driver, "loss") > 0, timeout);
            pid = driver.window().workspace().library().current()->run->script.value_or(Script()).ranks.at(0).pid;
            QVERIFY(!driver.window().close());
            driver.click("detachScripts");
            QTRY_VERIFY(!driver.window().isVisible());
        }
        QVERIFY(isAlive(pid));
        WindowDriver driver;
        QVERIFY(driver.settle());
        const auto& entries = driver.window().workspace().library().entries();
        QCOMPARE(entries.size(), 1U);
        const auto steps = [&] { return entries[0].run->script.value_or(Script()).steps.size(); };
        const std::size_t kept = steps();
        QTRY_VERIFY_WITH_TIMEOUT(steps() > kept + 20, timeout);
        QVERIFY(!driver.window().close());
        driver.click("stopScripts");
        QTRY_VERIFY_WITH_TIMEOUT(!isAlive(pid), timeout);
    }

    void droppedRecordingsCompare() {
        const QTemporaryDir folder;
        WindowDriver driver;
        for (const char* accumulate : {"1", "2"}) {
            const QString file = folder.filePath(QString(accumulate) + ".lsrec");
            VERIFY_SUCCEEDED(runProgram({program(), "record", "--recording", file, "--", scriptPython(),
                                         script("plain_loop.py"), "--accumulate", accumulate}));
            QVERIFY(driver.dropAndSettle(file));
            QCOMPARE(pointsIn(driver, "history"), 3);
            QVERIFY(!driver.find<QWidget>("stopScript")->isVisible() &&
                    !driver.find<QWidget>("scriptOutput")->isVisible());
        }
        QVERIFY(driver.dropAndSettle(folder.filePath("2.lsrec")));
        QCOMPARE(driver.window().workspace().library().entries().size(), 2U);
        driver.showTab("Compare");
        QCOMPARE(driver.window().workspace().library().compared().size(), 2U);
    }
};

QTEST_MAIN(TestScriptPage)
#include "test_script_page.moc"
