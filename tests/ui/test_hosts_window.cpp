// Hosts in the window: adding one, its prompts, comparing with its card, and scripts there. Run it under tests/cluster.

#include "core/jobs/hosts/ssh_command.h"
#include "core/workspace/preferences/host_list.h"
#include "tests/support/cluster.h"
#include "tests/support/command_line.h"
#include "tests/support/files.h"
#include "tests/support/fresh_preferences.h"
#include "tests/support/recorded_script.h"
#include "tests/support/window_driver.h"
#include "ui/dialogs/prompt_dialog.h"

#include <QApplication>
#include <QCheckBox>
#include <QComboBox>
#include <QInputDialog>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QTest>
#include <QTreeWidget>

#include <iostream>

using namespace layerscope;
using namespace layerscope::test;

class TestHostsWindow : public QObject {
    Q_OBJECT

    static constexpr int timeout = 90'000;

    static void connectTo(WindowDriver& driver, const QString& host) {
        driver.choose("device", "Add Host");
        QTest::keyClicks(driver.find<QComboBox>("hostName"), host);
        driver.click("connectHost");
    }

    static void openOnHost(WindowDriver& driver, const QString& path) {
        driver.find<QAction>("openOnHost")->trigger();
        auto* field = driver.window().findChild<QInputDialog*>()->findChild<QLineEdit*>();
        field->selectAll();
        QTest::keyClicks(field, path);
        QTest::keyClick(field, Qt::Key_Return);
        QVERIFY(driver.settle());
        driver.returnFromDialog();
    }

    static const Run& current(WindowDriver& driver) { return *driver.window().workspace().library().current()->run; }

    std::unique_ptr<FreshPreferences> m_preferences;

private slots:
    void initTestCase() {
        QVERIFY2(qEnvironmentVariableIsSet("TEST_CLUSTER"), "Run this under tests/cluster");
        qunsetenv("SSH_ASKPASS");
        setPromptProgram(QCoreApplication::applicationFilePath());
    }

    void init() { m_preferences = std::make_unique<FreshPreferences>(); }

    void cleanup() {
        QTRY_COMPARE_WITH_TIMEOUT(processesOnHost(), "", timeout);
        QTRY_COMPARE_WITH_TIMEOUT(jobStates(), QStringList(), timeout);
    }

    void namesComeFromTheUsersConfiguration() {
        const ScopedVariable home("HOME", m_preferences->filePath(""));
        QVERIFY(QDir().mkpath(m_preferences->filePath(".ssh/more")));
        writeFile(m_preferences->filePath(".ssh/config"),
                  "Include more/*.conf\r\nHost gpu1 gpu2 # both\r\n  HostName a\r\nHost *.lab !x\r\n#Host old\r\n");
        writeFile(m_preferences->filePath(".ssh/more/a.conf"), "\xEF\xBB\xBF  host=\"login\"\nInclude ~/.ssh/config");
        QCOMPARE(configuredHosts(), (QStringList{"login", "gpu1", "gpu2"}));
    }

    void addOnceChooseItsCardAndCompare() {
        {
            WindowDriver driver({testDeviceLibrary()});
            const ScopedVariable asked("TEST_PROMPTS", m_preferences->filePath("prompts"));
            connectTo(driver, "locked");
            QTRY_VERIFY_WITH_TIMEOUT(driver.find<QPushButton>("keepHost")->isEnabled(), timeout);
            const QTreeWidgetItem* card = driver.find<QTreeWidget>("hostCards")->currentItem();
            QCOMPARE(card->text(0) + ' ' + card->text(3), "testdevice:0 4.00 GiB");
            driver.click("keepHost");
            driver.returnFromDialog();
            VERIFY_CONTAINS(driver.find<QComboBox>("device")->currentText(), "locked · Plug-in");

            QVERIFY(driver.dropAndSettle(fixture("convnet.pt2")));
            QVERIFY(current(driver).origin == Origin::Dry);
            driver.showTab("Compare");
            QVERIFY(driver.settle());
            const auto compared = driver.window().workspace().library().compared();
            QVERIFY2(compared.size() == 2, qPrintable(driver.notices("error")));
            QVERIFY(compared[0]->settings.onOwnCpu() && compared[1]->run->latency());
            QCOMPARE(compared[1]->run->execution.value_or(Execution()).conditions.device.host, "locked");
            QCOMPARE(readFile(m_preferences->filePath("prompts")).count("passphrase"), 1);
        }
        QVERIFY(!readFile(QSettings().fileName()).contains("sesame"));
        WindowDriver driver; // its card is listed again, with no login
        driver.choose("device", "locked · Plug-in");
        QCOMPARE(processesOnHost(), "");
    }

    void anUnknownKeyIsTheUsersToAccept() {
        WindowDriver driver;
        {
            const ScopedVariable declining("TEST_DECLINE", "1");
            connectTo(driver, "stranger");
            QTRY_VERIFY_WITH_TIMEOUT(
                driver.find<QLabel>("hostStatus")->text().contains("host key of stranger is unknown"), timeout);
            QVERIFY(!QFile::exists(inCluster("learnt_hosts")) && !driver.find<QPushButton>("keepHost")->isEnabled());
        }
        driver.click("connectHost");
        QTRY_VERIFY_WITH_TIMEOUT(driver.find<QLabel>("hostStatus")->text().contains("finds no GPU there"), timeout);
        QVERIFY(QFile::remove(inCluster("learnt_hosts")));
    }

    void aJobShowsAsQueuedAndGoesWithStopOrTheWindow() {
        // A job that may not start yet.
        keepHost({"testhost", {.srun = "--begin=now+1hour"}, {{.id = "cpu", .name = "Node", .host = "testhost"}}});
        WindowDriver driver;
        QVERIFY(driver.dropAndSettle(fixture("convnet.pt2")));
        driver.choose("device", "testhost");
        QTRY_VERIFY_WITH_TIMEOUT(driver.find<QLabel>("progress")->text().contains("Queued as Slurm job"), timeout);
        driver.find<QAction>("stop")->trigger();
        QTRY_COMPARE_WITH_TIMEOUT(jobStates(), QStringList(), timeout);
        driver.click("run");
        QTRY_COMPARE_WITH_TIMEOUT(jobStates(), QStringList{"PENDING"}, timeout);
        QVERIFY(driver.window().close());
    }

    void aLogOnAHostIsFollowed() {
        const QByteArray start = "epoch,max_memory_allocated_bytes\n1,100\n2,100\n";
        writeFile(inCluster("home/train.csv"), start);
        WindowDriver driver;
        openOnHost(driver, "testhost:train.csv");
        QCOMPARE(driver.headline("highest"), "100 B");
        writeFile(inCluster("home/train.csv"), start + "3,500\n");
        QTRY_COMPARE_WITH_TIMEOUT(driver.headline("highest"), "500 B", timeout);
    }

    void aScriptOnAHostSurvivesTheLinkAndTheWindow() {
        const auto steps = [](const Run& run) { return run.script.value_or(Script()).steps.size(); };
        qint64 pid = 0;
        {
            WindowDriver driver;
            openOnHost(driver, "testhost:" + script("plain_loop.py"));
            driver.type("scriptCommand", "python -B plain_loop.py --epochs 100000 --step-seconds 0.05");
            driver.click("startRecording");
            QVERIFY(driver.settle());
            QTRY_VERIFY_WITH_TIMEOUT(driver.find<QPlainTextEdit>("scriptOutput")->toPlainText().contains("epoch 1"),
                                     timeout);
            VERIFY_CONTAINS(driver.find<QLabel>("scriptState")->text(), "on testhost");
            writeFile(inCluster("login"), "exit 1\n");
            cutLink();
            QTRY_VERIFY_WITH_TIMEOUT(driver.notices("error").contains("The link is lost"), timeout);
            QVERIFY(QFile::remove(inCluster("login")));
            QTRY_COMPARE_WITH_TIMEOUT(driver.notices("error"), "", timeout);
            const std::size_t before = steps(current(driver));
            QTRY_VERIFY_WITH_TIMEOUT(steps(current(driver)) > before + 20, timeout);
            pid = current(driver).script.value_or(Script()).ranks.at(0).pid;
            QVERIFY(!driver.window().close());
            driver.click("detachScripts");
            QTRY_VERIFY(!driver.window().isVisible());
        }
        QVERIFY(isAlive(pid));
        WindowDriver driver;
        QVERIFY(driver.settle());
        const auto& entries = driver.window().workspace().library().entries();
        const std::size_t kept = steps(*entries.at(0).run);
        QTRY_VERIFY_WITH_TIMEOUT(steps(*entries.at(0).run) > kept + 5, timeout);
        QVERIFY(!driver.window().close());
        driver.click("stopScripts");
        QTRY_VERIFY_WITH_TIMEOUT(!isAlive(pid), timeout);
    }

    void selfCheckOfAHostThatIsGoneSaysWhy() {
        keepHost({"closed", {}, {{.id = "cpu", .name = "Node", .host = "closed"}}});
        WindowDriver driver;
        driver.choose("device", "closed");
        driver.find<QAction>("selfCheck")->trigger();
        driver.click("startSelfCheck");
        QTRY_VERIFY_WITH_TIMEOUT(driver.find<QLabel>("selfCheckStatus")->text().contains("Something has failed"),
                                 timeout);
        VERIFY_CONTAINS(driver.find<QPlainTextEdit>("selfCheckReport")->toPlainText(), "closed refused the connection");
    }
};

/// ssh starts this program for a prompt, as it would the window. It then answers in the real dialog.
int answerAsAUser(const QString& question) {
    if (QFile asked(qEnvironmentVariable("TEST_PROMPTS")); asked.open(QIODevice::Append))
        asked.write(question.toUtf8());
    PromptDialog dialog("host", question, "");
    dialog.show();
    if (auto* secret = dialog.findChild<QLineEdit*>("secret"))
        QTest::keyClicks(secret, "open sesame");
    if (qEnvironmentVariableIsSet("TEST_DECLINE"))
        QTest::keyClick(&dialog, Qt::Key_Return); // which must not accept a key
    else
        QTest::mouseClick(dialog.findChild<QPushButton*>("answerPrompt"), Qt::LeftButton);
    std::cout << (dialog.result() == QDialog::Accepted ? dialog.answer().toStdString() : "") << '\n';
    return dialog.result() == QDialog::Accepted ? 0 : 1;
}

int main(int argc, char** argv) {
    const QApplication application(argc, argv);
    if (qEnvironmentVariableIsSet(promptVariable))
        return answerAsAUser(QApplication::arguments().value(1));
    TestHostsWindow test;
    return QTest::qExec(&test, argc, argv);
}

#include "test_hosts_window.moc"
