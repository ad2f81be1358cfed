// The command line on a host, through a real sshd and a real Slurm. Run it under tests/cluster.

#include "tests/support/cluster.h"
#include "tests/support/command_line.h"
#include "tests/support/files.h"
#include "tests/support/recorded_script.h"

#include <QDirIterator>
#include <QJsonArray>
#include <QTemporaryDir>
#include <QTest>

#include <unistd.h>

using namespace layerscope::test;

class TestHosts : public QObject {
    Q_OBJECT

    static constexpr int timeout = 90'000;

    static QStringList there(const QStringList& arguments) {
        return arguments + QStringList{"--host", "testhost", "--format", "json"};
    }

    static QStringList count(const QString& file, const QStringList& more = {}) {
        return there(QStringList{"profile", file, "--repeat", "0"} + more);
    }

    /// What the host has been sent, but for the collector.
    static QFileInfoList received() {
        QFileInfoList files;
        for (QDirIterator all(inCluster("home/.cache/layerscope/received"), QDir::Files, QDirIterator::Subdirectories);
             all.hasNext();) {
            if (const QFileInfo file = all.nextFileInfo(); !file.filePath().contains("/code-"))
                files << file;
        }
        return files;
    }

    static void startEndlessTraining(QProcess& process, const QStringList& more) {
        process.setProcessChannelMode(QProcess::MergedChannels);
        process.start(program(),
                      there({"train", fixture("two_linear.pt2"), "--epochs", "1000000", "--steps", "50"}) + more);
    }

    static bool prints(QProcess& process, const QByteArray& text) {
        return QTest::qWaitFor([&] { return process.peek(1 << 20).contains(text); }, timeout);
    }

    static QStringList recordThere(const QStringList& options, const QStringList& command) {
        return QStringList{"record", "--host", "testhost"} + options + QStringList("--") + command;
    }

    QTemporaryDir m_folder;

private slots:
    void initTestCase() {
        QVERIFY2(qEnvironmentVariableIsSet("TEST_CLUSTER"), "Run this under tests/cluster");
        QDir::setCurrent(m_folder.path());
        for (const char* variable : {"XDG_CACHE_HOME", "XDG_CONFIG_HOME"})
            qputenv(variable, m_folder.filePath(variable).toUtf8());
        qputenv("LAYERSCOPE_PYTHON", fixturePython().toUtf8());
        qputenv("SSH_ASKPASS_REQUIRE", "force"); // a terminal must not be asked
        qputenv("SSH_ASKPASS", "/bin/false");
    }

    void cleanup() {
        QFile::remove(inCluster("login"));
        QFile::remove(inCluster("home/.profile"));
        for (const QFileInfo& file : received())
            QDir(file.path()).removeRecursively();
        QTRY_COMPARE_WITH_TIMEOUT(processesOnHost(), "", timeout);
        QTRY_COMPARE_WITH_TIMEOUT(jobStates(), QStringList(), timeout);
    }

    void aRunThereEqualsOneHereAndFilesAreSentOnce() {
        writeFile(inCluster("login"),
                  "echo '{\"layerscope\": 1} Welcome'; echo 'Quota: 93%' >&2; printf 'no line feed'\n");
        const QString file = m_folder.filePath("it's $(touch hacked) a \"model\".pt2");
        QVERIFY(QFile::copy(fixture("convnet.pt2"), file));
        const auto [remote, local] = cliTwice(count(file), {"profile", file, "--repeat", "0", "--format", "json"});
        VERIFY_SUCCEEDED(remote);
        QCOMPARE(layerCounts(remote.json()), layerCounts(local.json()));
        QCOMPARE(remote.json()["host"], "testhost");
        QCOMPARE(remote.json()["engine"], "python");
        QVERIFY(!local.json().contains("host") && !QFile::exists(inCluster("home/hacked")));

        QCOMPARE(received().size(), 1);
        const QDateTime sent = received()[0].lastModified();
        VERIFY_SUCCEEDED(cli(count(fixture("convnet.pt2")))); // the same content under another name
        QCOMPARE(received()[0].lastModified(), sent);
        const auto rights = QFile::permissions(inCluster("home/.cache/layerscope/received"));
        QVERIFY(!(rights & (QFile::ReadGroup | QFile::ExeGroup | QFile::ReadOther | QFile::ExeOther)));
    }

    void shapesOnlySendsNoWeight() {
        const auto [traced, exported] = cliTwice(count(fixture("engine/secret.pt"), {"--shapes-only"}),
                                                 count(fixture("engine/secret.pt2"), {"--shapes-only"}));
        for (const Result& result : {traced, exported}) {
            VERIFY_SUCCEEDED(result);
            QCOMPARE(result.json()["macs"], 2 * 64 * 64);
            VERIFY_CONTAINS(result.err, "made-up weights");
        }
        QVERIFY(readFile(fixture("engine/secret.pt")).contains("hus?hus?"));
        QCOMPARE(received().size(), 1); // the outline of the trace
        const QJsonObject outline = readJson(received()[0].filePath());
        QVERIFY(outline.contains("data.pkl"));
        for (const auto entry : outline)
            QVERIFY(!QByteArray::fromBase64(entry.toString().toUtf8()).contains("hus?"));
    }

    void checkpointsRunThereAsAGraphOrWithTheirCode() {
        const auto [graph, live] = cliTwice(
            count(fixture("built/own.ckpt"), {"--model", fixture("built/users_code.py") + ":Net(6)", "--input", "5x3"}),
            count(fixture("engine/with_operator.pth"),
                  {"--model", fixture("engine/python_only.py") + ":WithOperator", "--input", "3x4"}));
        VERIFY_SUCCEEDED(graph);
        QCOMPARE(graph.json()["macs"], 5 * (3 * 6 + 6 * 2));
        VERIFY_SUCCEEDED(live);
        QCOMPARE(live.json()["macs"], 3 * 4 * 6 + 6 * 3 * 6);
    }

    void valuesAreCheckedThereWithBothFiles() {
        const Result result = cli(there({"verify", fixture("convnet.pt2"), fixture("convnet.script.pt"), "--dtype",
                                         "float16", "--input", "file:" + fixture("convnet.inputs.pt")}));
        VERIFY_SUCCEEDED(result);
        QCOMPARE(result.json()["candidate"], "convnet.script.pt in float16 on the CPU of testhost");
        QVERIFY(result.json()["output_error"].toDouble() > 0);
        VERIFY_CONTAINS(result.out, "same values");
    }

    void theCacheIsBoundedAndAFullDiskIsNamed() {
        writeFile(inCluster("login"), "export LAYERSCOPE_CACHE_MIB=4\n");
        writeFile("other.pt", readFile(fixture("engine/three_mib.pt")).replace("three_mib/", "three_MiB/"));
        for (const QString& file : {fixture("engine/three_mib.pt"), QString("other.pt")})
            VERIFY_SUCCEEDED(cli(count(file)));
        QCOMPARE(received().size(), 1);
        QCOMPARE(received()[0].fileName(), "other.pt");

        writeFile(inCluster("login"), "export LAYERSCOPE_CACHE_MIB=2\n");
        VERIFY_CONTAINS(cli(count("other.pt")).err, "keeps at most 2.0 MiB");
        writeFile(inCluster("login"), "ulimit -f 2048\n");
        const Result full = cli(count(fixture("engine/three_mib.pt")));
        VERIFY_CONTAINS(full.err, "testhost has no room for 3.0 MiB");
        VERIFY_CONTAINS(full.err, "--shapes-only");
        QCOMPARE(received().size(), 1);
    }

    void eachFailureNamesItsCause() {
        const auto errorOf = [](const QStringList& arguments) { return cli(QStringList{"devices"} + arguments).err; };
        VERIFY_CONTAINS(errorOf({"--host", "closed"}), "closed refused the connection");
        VERIFY_CONTAINS(errorOf({"--host", "forbidden"}), "forbidden refused the login");
        VERIFY_CONTAINS(errorOf({"--host", "stranger"}), "host key of stranger is unknown");
        QVERIFY(!QFile::exists(inCluster("learnt_hosts")));
        VERIFY_CONTAINS(errorOf({"--host=-oProxyCommand=false"}), "not the name of a host");
        VERIFY_CONTAINS(errorOf({"--srun=-p test"}), "Name it with --host");
        VERIFY_CONTAINS(errorOf({"--host", "testhost", "--python", "/usr/bin/python3"}), "on testhost has no PyTorch");
        VERIFY_CONTAINS(errorOf({"--host", "testhost", "--python", "'; touch hacked; '$(touch hacked)"}),
                        "does not run as Python");
        VERIFY_CONTAINS(errorOf({"--host", "testhost", "--srun=-p '$(touch hacked)'"}),
                        "invalid partition specified: $(touch hacked)");
        QVERIFY(!QFile::exists(inCluster("home/hacked")));
        writeFile(inCluster("login"), "echo 'Your account has expired.'; exit 1\n");
        VERIFY_CONTAINS(errorOf({"--host", "testhost"}), "its shell did not run Layerscope's command");
        VERIFY_CONTAINS(errorOf({"--host", "testhost"}), "(Your account has expired.)");

        const ScopedVariable unreachable("LAYERSCOPE_SSH",
                                         "sh -c 'echo ssh: connect to host x port 22: No route to host >&2; exit 255'");
        VERIFY_CONTAINS(errorOf({"--host", "x"}), "x is unreachable");
        const ScopedVariable missing("LAYERSCOPE_SSH", "no-such-ssh");
        VERIFY_CONTAINS(errorOf({"--host", "x"}), "ssh cannot be started");
    }

    void aPathOnTheHostOpensAndRunsThere() {
        QVERIFY(QFile::copy(fixture("convnet.pt2"), inCluster("home/my model.pt2")));
        const Result run = cli({"profile", "testhost:my model.pt2", "--repeat", "0", "--format", "json"});
        VERIFY_SUCCEEDED(run);
        QCOMPARE(run.json()["host"], "testhost");
        QCOMPARE(run.json()["macs"], readJson(fixture("convnet.expected.json"))["macs"]);
        QVERIFY(received().isEmpty());

        // It grows, and is then written anew at the same length or longer.
        for (const auto& [rows, last] :
             {std::pair("1,100\n", 100), {"1,100\n2,200\n", 200}, {"1,700\n2,800\n3,900\n", 900}}) {
            writeFile(inCluster("home/log.csv"), QByteArray("epoch,max_memory_allocated_bytes\n") + rows);
            const QJsonArray points =
                cli({"show", "testhost:~/log.csv", "--format", "json"}).json()["series"][0]["points"].toArray();
            QCOMPARE(points.last()[1], last);
            QCOMPARE(points.first()[1], last == 900 ? 700 : 100);
        }
        VERIFY_CONTAINS(cli({"show", "testhost:missing.pt"}).err, "missing.pt: No such file");
    }

    void stoppingLeavesNothing_data() {
        QTest::addColumn<QString>("how");
        QTest::addColumn<QStringList>("slurm");
        QTest::newRow("Stop, under Slurm") << "terminate" << QStringList{"--srun="};
        QTest::newRow("a lost link") << "cut" << QStringList();
    }

    void stoppingLeavesNothing() {
        QFETCH(const QString, how);
        QFETCH(const QStringList, slurm);
        QProcess training;
        startEndlessTraining(training, slurm);
        QVERIFY(prints(training, "Epoch 2 of"));
        VERIFY_CONTAINS(processesOnHost(), "run_engine.py");
        how == "cut" ? cutLink() : training.terminate();
        QVERIFY(training.waitForFinished(timeout));
        const QByteArray printed = training.readAll();
        QVERIFY(printed.contains(how == "cut" ? "The link to testhost was lost" : "Stopped."));
        QVERIFY(printed.contains("peak_allocated_bytes")); // the finished epochs are reported
    }

    void aQueuedJobWaitsWithoutTimingOutAndIsCancelled() {
        QProcess blocker;
        blocker.start("srun", {"sleep", "600"});
        QTRY_COMPARE_WITH_TIMEOUT(outputOf("squeue", {"--noheader", "--format=%T"}), "RUNNING", timeout);
        const auto endings = std::to_array<void (*)(QProcess&)>(
            {[](QProcess& process) { process.terminate(); }, [](QProcess& process) { process.kill(); },
             [](QProcess&) { cutLink(); }, [](QProcess&) { killAgent(); }});
        for (const auto end : endings) {
            QProcess training;
            startEndlessTraining(training, {"--srun=-p test"});
            QTRY_COMPARE_WITH_TIMEOUT(jobStates(), QStringList{"PENDING"}, timeout);
            end(training);
            QVERIFY(training.waitForFinished(timeout));
            QTRY_COMPARE_WITH_TIMEOUT(jobStates(), QStringList(), timeout);
        }

        QProcess sweep;
        sweep.setReadChannel(QProcess::StandardError);
        sweep.start(program(), there({"profile", fixture("two_linear.pt2"), "--sweep", "1,2", "--repeat", "1",
                                      "--srun=-p test", "--timeout", "8"}));
        QVERIFY(prints(sweep, "Queued as Slurm job"));
        QVERIFY(!sweep.waitForFinished(8'000));
        blocker.terminate();
        QVERIFY(sweep.waitForFinished(timeout) && blocker.waitForFinished());
        QCOMPARE(QJsonDocument::fromJson(sweep.readAllStandardOutput())["sweep"].toArray().size(), 2);
    }

    void aScriptIsRecordedWithItsOwnStreamsAndStatus() {
        const QStringList command{script("plain_loop.py"), "--fail", "status", "--at", "30"};
        writeFile(inCluster("login"), "export OMP_NUM_THREADS=1\n"); // as for the plain one
        const Result plain = runProgram(QStringList{fixturePython(), "-B"} + command);
        const Result recorded = cli(QStringList{"record", "--host", "testhost", "--srun=-p test", "--folder",
                                                inCluster("home"), "-o", "report.json", "--", "python", "-B"} +
                                    command);
        QVERIFY(plain.status != 0);
        QCOMPARE(recorded.status, plain.status);
        QCOMPARE(recorded.out, plain.out);
        QCOMPARE(readJson("report.json")["params"], 6250);
        VERIFY_CONTAINS(cli({"record", "--host", "testhost", "--folder", "nowhere", "--", "true"}).err,
                        "testhost has no folder nowhere");
    }

    void aNamedRecordingIsAddedToAndNoSecretIsKept() {
        const QStringList train{"python", "-B", script("sized.py"), "1", "20", "--hf_token=MADEUP"};
        VERIFY_SUCCEEDED(cli(recordThere({"--recording", "both.lsrec", "--save", "run.lsrun"}, train)));
        const QByteArray first = readFile("both.lsrec");
        const QByteArray saved = readFile("run.lsrun");
        QCOMPARE(cli(recordThere({"--recording", "both.lsrec", "--save", "run.lsrun"}, {"pythn"})).status, 127);
        QVERIFY(readFile("both.lsrec").startsWith(first) && readFile("both.lsrec").contains("pythn"));
        QCOMPARE(cli({"show", "both.lsrec", "--format", "json"}).json()["total_steps"], 20);
        QCOMPARE(readFile("run.lsrun"), saved);

        writeFile("train.py", "print('mine')\n");
        QCOMPARE(cli(recordThere({"--recording", "train.py"}, {"touch", "started"})).status, 1);
        QCOMPARE(readFile("train.py"), "print('mine')\n");
        QVERIFY(!QFile::exists(inCluster("home/started")));

        for (const QString& folder :
             {inCluster("home/.local/share/layerscope"), m_folder.filePath("XDG_CACHE_HOME/layerscope/hosts")}) {
            QFileInfoList all{QFileInfo(folder)};
            for (QDirIterator each(folder, QDir::AllEntries | QDir::Hidden | QDir::NoDotAndDotDot,
                                   QDirIterator::Subdirectories);
                 each.hasNext();)
                all << each.nextFileInfo();
            QVERIFY(all.size() > 3);
            for (const QFileInfo& file : all) {
                QVERIFY2((file.permissions().toInt() & 0x77) == 0, qPrintable(file.filePath()));
                QVERIFY2(file.isDir() || !readFile(file.filePath()).contains("MADEUP"), qPrintable(file.filePath()));
            }
        }
    }

    void signalsReachTheScript_data() {
        QTest::addColumn<QStringList>("options");
        QTest::addColumn<bool>("toGroup");
        QTest::newRow("sent to our group, with ssh in it") << QStringList() << true;
        QTest::newRow("under Slurm") << QStringList{"--srun="} << false;
    }

    void signalsReachTheScript() {
        QFETCH(const QStringList, options);
        QFETCH(const bool, toGroup);
        QProcess recording;
        recording.setChildProcessModifier([] { setpgid(0, 0); });
        recording.start(program(), recordThere(options, {"python", script("signals.py")}));
        QVERIFY(prints(recording, "ready"));
        recording.readLine();
        const auto pid = static_cast<pid_t>(recording.processId());
        for (const int signal : {SIGXCPU, SIGUSR1, SIGUSR2, SIGINT, SIGINT, SIGQUIT, SIGALRM, SIGRTMIN + 1}) {
            kill(toGroup && signal < SIGRTMIN ? -pid : pid, signal);
            QVERIFY2(prints(recording, "\n"), strsignal(signal));
            QCOMPARE(recording.readAll(), "got " + QByteArray::number(signal) + '\n');
        }
        kill(toGroup ? -pid : pid, SIGTERM);
        QVERIFY(recording.waitForFinished(timeout));
        QCOMPARE(recording.exitCode(), 3);
    }

    void theLoginShellsEnvironmentReachesScriptsAndEngines() {
        writeFile(inCluster("login"), "export SHELL=/bin/sh\n");
        writeFile(inCluster("home/modules.py"), "import os; assert os.environ['LD_LIBRARY_PATH'] == '/opt/cuda/lib'\n");
        writeFile(inCluster("home/.profile"),
                  "echo Welcome; export LD_LIBRARY_PATH=/opt/cuda/lib LINES_OF_MINE='a\nb' PATH=/opt/cuda/bin:$PATH\n");
        const Result script = cli(recordThere(
            {"--no-sampling", "--srun="},
            {"sh", "-c", "echo \"$LD_LIBRARY_PATH $LINES_OF_MINE $LAYERSCOPE_SAMPLING\"; echo $PATH | cut -d: -f2"}));
        QCOMPARE(script.out, "/opt/cuda/lib a\nb 0\n/opt/cuda/bin\n");
        VERIFY_SUCCEEDED(cli(count(fixture("two_linear.pt2"), {"--load-library", inCluster("home/modules.py")})));
    }

    void theLinkSharesNeitherItselfNorTheAgent() {
        const QString socket = m_folder.filePath("master");
        writeFile("config", "ControlMaster auto\nControlPath " + socket.toUtf8() + "\nForwardAgent yes\nInclude " +
                                inCluster("ssh_config").toUtf8() + '\n');
        // With -G, ssh says what it has made of its options.
        const ScopedVariable ssh("LAYERSCOPE_SSH",
                                 R"(f() { ssh -G -F config "$@" >settings; exec ssh -F config "$@"; }; f)");
        VERIFY_SUCCEEDED(cli(recordThere({}, {"test", "!", "-e", socket})));
        VERIFY_CONTAINS(readFile("settings"), "forwardagent no\n");
        VERIFY_CONTAINS(readFile("settings"), "controlpath " + socket); // so a master of the user's is still joined
    }

    void aFullHomeFolderDoesNotEndTheScript() {
        writeFile(inCluster("login"), "ulimit -f 2048\n");
        const Result result = cli(recordThere({}, {"python", "-c", "for _ in range(4000): print('x' * 999)"}));
        VERIFY_SUCCEEDED(result);
        QVERIFY(result.out.size() < 4000 * 1000);

        writeFile(inCluster("login"), "export LAYERSCOPE_STORE_MIB=1\n");
        QVERIFY(QDir().mkdir(inCluster("home/project")));
        VERIFY_CONTAINS(cli(recordThere({"--folder", "project"}, {"true"})).err, "home/project/true-");
    }

    void aStepEndsAloneInTheUsersAllocation() {
        QCOMPARE(QProcess::execute("salloc", {"--quiet", "--no-shell", "--job-name=mine"}), 0);
        const QString job = outputOf("squeue", {"--noheader", "--format=%i"});
        const auto release = qScopeGuard([&] { outputOf("scancel", {job}); });
        const auto steps = [] { return outputOf("squeue", {"--noheader", "--steps", "--format=%j"}); };
        QCOMPARE(cli(recordThere({"--srun=--jobid=" + job}, {"false"})).status, 1);
        for (const bool killsSrun : {false, true}) {
            QProcess training;
            startEndlessTraining(training, {"--srun=--jobid=" + job});
            QVERIFY(prints(training, "Epoch 2 of"));
            VERIFY_CONTAINS(steps(), "layerscope-");
            if (!killsSrun)
                training.terminate();
            for (const QString& id : killsSrun ? startedOnHost("srun --jobid=" + job) : QStringList())
                kill(id.toInt(), SIGKILL);
            QVERIFY(training.waitForFinished(timeout));
            QTRY_COMPARE_WITH_TIMEOUT(steps(), "", timeout);
            QCOMPARE(outputOf("squeue", {"--noheader", "--format=%j %T"}), "mine RUNNING");
        }
    }

    void aScriptSurvivesALostLinkAndIsAttachedAgain() {
        QProcess recording;
        recording.start(program(), {"record", "--host", "testhost", "--", "python", "-B", script("plain_loop.py"),
                                    "--epochs", "12", "--step-seconds", "0.03"});
        QVERIFY(prints(recording, "epoch 1"));
        writeFile(inCluster("login"), "exit 1\n"); // or it would log in again
        cutLink();
        QVERIFY(recording.waitForFinished(timeout) && QFile::remove(inCluster("login")));
        const QString said = recording.readAllStandardError();
        VERIFY_CONTAINS(said, "The script goes on there");
        const QString address = QRegularExpression(R"(testhost:\S+\.lsrec)").match(said).captured();
        const auto report = [&] { return cli({"show", address, "--format", "json"}).json(); };
        QTRY_COMPARE_WITH_TIMEOUT(report()["exit_status"], 0, timeout);
        QCOMPARE(report()["epochs"].toArray().size(), 12);
    }
};

QTEST_GUILESS_MAIN(TestHosts)
#include "test_hosts.moc"
