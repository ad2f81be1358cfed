// A recorded command must run as it would alone, whatever becomes of it or of the recording.
#include "tests/support/files.h"
#include "tests/support/recorded_script.h"

#include <QProcess>
#include <QTemporaryDir>
#include <QTest>

#include <unistd.h>

#include <csignal>

using namespace layerscope::test;

class TestRecordingHarm : public QObject {
    Q_OBJECT

    QStringList recorded(const QStringList& command, const QStringList& options = {}) const {
        return QStringList{program(), "record", "--output", m_folder.filePath("report.json")} + options +
               QStringList("--") + command;
    }

    QJsonObject report() const { return readJson(m_folder.filePath("report.json")); }

    QTemporaryDir m_folder;

private slots:
    void failureLooksTheSame_data() {
        QTest::addColumn<QString>("where");
        QTest::addColumn<int>("status");
        QTest::addColumn<int>("steps");
        QTest::addColumn<QString>("ending");
        // The second step is the one under the profiler.
        QTest::newRow("in the loader") << "data" << 1 << 2 << "ValueError: failed in data";
        QTest::newRow("in the forward pass") << "forward" << 1 << 1 << "ValueError: failed in forward";
        QTest::newRow("in the backward pass") << "backward" << 1 << 1 << "ValueError: failed in backward";
        QTest::newRow("with a status") << "status" << 7 << 2 << "status 7";
        QTest::newRow("by a kill") << "kill" << 128 + SIGKILL << 2 << "Killed";
    }

    void failureLooksTheSame() {
        QFETCH(QString, where);
        QFETCH(QString, ending);
        const RecordedScript run({script("plain_loop.py"), "--fail", where});
        QVERIFY2(run.harm().isEmpty(), qPrintable(run.harm()));
        QTEST(run.recorded.status, "status");
        QTEST(run.report["total_steps"].toInt(), "steps");
        VERIFY_CONTAINS(run.report["ended_early"].toString(), ending);
    }

    void inputArgumentsAndOwnSitecustomizePassThrough() {
        writeFile(m_folder.filePath("sitecustomize.py"), "own = 'mine'\n");
        const ScopedVariable path("PYTHONPATH", m_folder.path());
        const QString code = "import sys, sitecustomize; print(sitecustomize.own, sys.argv[1:], sys.stdin.read(), "
                             "sys.path, 'torch' in sys.modules)";
        const QStringList command{scriptPython(), "-c", code, "[1,2]", "--output", "--", "a b", ""};
        const Result plain = runProgram(command, "typed");
        VERIFY_CONTAINS(plain.out, "mine");
        const Result ours = runProgram(recorded(command), "typed");
        QCOMPARE(ours.out, plain.out);
        QCOMPARE(ours.err, plain.err);
        VERIFY_CONTAINS(report()["warnings"][0].toString(), "No Python that imports torch");
        QCOMPARE(report()["ranks"].toArray().size(), 0);
    }

    void optionOfAnotherCommandIsNamed() {
        const Result result = runProgram(recorded({"true"}, {"--gpu", "H200"}));
        QCOMPARE(result.status, 2);
        VERIFY_CONTAINS(result.err, "--gpu does not apply");
    }

    void missingCommandEndsAsInAShell() {
        const Result result = runProgram(recorded({"no-such-program"}));
        QCOMPARE(result.status, 127);
        VERIFY_CONTAINS(result.err, "Cannot start no-such-program");
    }

    void signalArrivesOnce_data() {
        QTest::addColumn<bool>("toGroup");
        QTest::newRow("sent to us") << false;
        QTest::newRow("sent to the group, as Ctrl+C is") << true;
    }

    void signalArrivesOnce() {
        QFETCH(bool, toGroup);
        const QStringList command = recorded({scriptPython(), script("signals.py")});
        QProcess process;
        process.setChildProcessModifier([] { setpgid(0, 0); });
        process.start(command.first(), command.mid(1));
        QVERIFY(process.waitForReadyRead() && process.readLine().startsWith("ready"));
        const pid_t target = static_cast<pid_t>(process.processId()) * (toGroup ? -1 : 1);
        for (int signal = 1; signal <= SIGRTMIN + 2; ++signal) {
            if (signal == SIGKILL || signal == SIGSTOP || signal == SIGTERM || (signal > SIGSYS && signal < SIGRTMIN))
                continue;
            kill(target, signal);
            QVERIFY2(process.waitForReadyRead(), strsignal(signal));
            QCOMPARE(process.readAll(), "got " + QByteArray::number(signal) + '\n');
        }
        kill(target, SIGTERM);
        QVERIFY(process.waitForFinished());
        QCOMPARE(process.readAll(), "");
        QCOMPARE(process.exitStatus(), QProcess::NormalExit);
        QCOMPARE(process.exitCode(), 3);
    }

    void stopsAndGoesOnWithItsCommand() {
        const QStringList command = recorded({"sh", "-c", "echo $$; exec cat"});
        QProcess process;
        process.setChildProcessModifier([] { setpgid(0, 0); });
        process.start(command.first(), command.mid(1));
        QVERIFY(process.waitForReadyRead());
        const qint64 child = process.readLine().trimmed().toLongLong();
        const auto isStopped = [](qint64 pid) { return readFile(QString("/proc/%1/stat").arg(pid)).contains(") T "); };
        kill(static_cast<pid_t>(process.processId()), SIGTSTP);
        QTRY_VERIFY(isStopped(child) && isStopped(process.processId()));
        kill(static_cast<pid_t>(process.processId()), SIGCONT);
        process.closeWriteChannel();
        QVERIFY(process.waitForFinished());
        QCOMPARE(process.exitCode(), 0);
    }

    void samplingIsTurnedOffThroughTheEnvironment() {
        const QStringList command{"sh", "-c", "echo \"${LAYERSCOPE_SAMPLING-unset}\""};
        QCOMPARE(runProgram(recorded(command)).out, "unset\n");
        QCOMPARE(runProgram(recorded(command, {"--no-sampling"})).out, "0\n");
        const ScopedVariable path("PYTHONPATH", script("../../resources/python"));
        const QStringList record{scriptPython(), "-m", "layerscope", "record", "-o", m_folder.filePath("off.lsrec")};
        QCOMPARE(runProgram(record + QStringList{"--no-sampling", "--"} + command).out, "0\n");
    }

    void recordingTurnsOffAndTrainingGoesOn_data() {
        QTest::addColumn<QString>("start");
        QTest::addColumn<QString>("cause");
        QTest::newRow("full disk") << "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (2500, 2500))"
                                   << "run.lsrec";
        QTest::newRow("fault of ours") << "import torch, layerscope.collector.loaders as ours; ours.size_of = None"
                                       << "TypeError";
    }

    void recordingTurnsOffAndTrainingGoesOn() {
        QFETCH(QString, start);
        QFETCH(QString, cause);
        QFile::remove(m_folder.filePath("run.lsrec"));
        const ScopedVariable path("PYTHONPATH", script(""));
        const QString training = "import runpy; runpy.run_module('gan', run_name='__main__')";
        const Result plain = runProgram({scriptPython(), "-c", training, "loader"});
        const Result ours = runProgram(recorded({scriptPython(), "-c", start + '\n' + training, "loader"},
                                                {"--recording", m_folder.filePath("run.lsrec")}));
        VERIFY_SUCCEEDED(ours);
        QCOMPARE(ours.out, plain.out);
        QCOMPARE(ours.err.count('\n'), 1);
        VERIFY_CONTAINS(ours.err, "Recording is off");
        VERIFY_CONTAINS(ours.err, cause);
    }

    void packageRecordsWithoutLayerscope() {
        const ScopedVariable path("PYTHONPATH", script("../../resources/python"));
        const QString file = m_folder.filePath("cluster.lsrec");
        const QStringList record{scriptPython(), "-m", "layerscope", "record", "-o", file};
        QCOMPARE(runProgram(record + QStringList{script("plain_loop.py"), "--fail", "kill", "--at", "17"}).status,
                 128 + SIGKILL);
        QJsonObject shown = cli({"show", file, "--format", "json"}).json();
        QCOMPARE(figuresOf(shown["epochs"], "steps"), QList<double>({12, 5}));
        VERIFY_CONTAINS(shown["ended_early"].toString(), "killed");

        writeFile(file, readFile(file) + "{\"lap\":[12,"); // as a crash of the machine may leave it
        VERIFY_SUCCEEDED(runProgram(record + QStringList{script("gan.py"), "loader"}));
        shown = cli({"show", file, "--format", "json"}).json();
        QCOMPARE(figuresOf(shown["ranks"], "steps"), QList<double>({30}));
        QCOMPARE(cli({"show", file, "--part", "1", "--format", "json"}).json()["total_steps"], 17);

        writeFile(file, "my notes");
        VERIFY_CONTAINS(runProgram(record + QStringList{"--", "true"}).err, "It is not a recording");
        QCOMPARE(readFile(file), "my notes");
    }

    void withBlockRecordsOnlyItsInside() {
        const ScopedVariable path("PYTHONPATH", script("../../resources/python"));
        const QString file = m_folder.filePath("notebook.lsrec");
        const QString notebook =
            "import sys, torch, layerscope\n"
            "model = torch.nn.Linear(4, 3); optimizer = torch.optim.SGD(model.parameters())\n"
            "def train(steps):\n"
            "    for _ in range(steps): model(torch.ones(2, 4)).sum().backward(); optimizer.step()\n"
            "train(2)\n"
            "with layerscope.record(sys.argv[1]): train(4); layerscope.mark_epoch(); train(3)\n"
            "train(2); assert sys.gettrace() is None";
        VERIFY_SUCCEEDED(runProgram({scriptPython(), "-c", notebook, file}));
        const QJsonObject shown = cli({"show", file, "--format", "json"}).json();
        QCOMPARE(figuresOf(shown["epochs"], "steps"), QList<double>({4, 3}));
        QCOMPARE(shown["macs"], 2 * 4 * 3);
        QCOMPARE(shown["state"], "ended");
    }

    void savedRecordingsCompare() {
        QStringList saved;
        for (const char* accumulate : {"1", "2"}) {
            saved << m_folder.filePath(QString(accumulate) + ".lsrun");
            VERIFY_SUCCEEDED(runProgram(recorded({scriptPython(), script("plain_loop.py"), "--accumulate", accumulate},
                                                 {"--save", saved.last()})));
        }
        QJsonObject reopened = cli({"show", saved.last(), "--format", "json"}).json();
        QCOMPARE(reopened, report());
        const Result compared = cli(QStringList("compare") + saved);
        VERIFY_SUCCEEDED(compared);
        VERIFY_CONTAINS(compared.out, "--accumulate 2");
        VERIFY_CONTAINS(compared.out, "features");
        QCOMPARE(records(cli({"show", saved.last(), "--by", "step", "--format", "csv"}).out).size(), 18);
        VERIFY_SUCCEEDED(cli({"show", saved.last(), "--timeline", m_folder.filePath("timeline.json")}));
        VERIFY_CONTAINS(readFile(m_folder.filePath("timeline.json")), "aten::conv2d");
    }
};

QTEST_GUILESS_MAIN(TestRecordingHarm)
#include "test_recording_harm.moc"
