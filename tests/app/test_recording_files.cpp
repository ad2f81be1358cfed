// Recording loses nothing that the user had or has recorded, and writes no secret to any file.
#include "core/imports/scripts/secrets.h"
#include "core/store/packed_recording.h"
#include "core/store/saved_run.h"
#include "tests/support/files.h"
#include "tests/support/recorded_script.h"

#include <QDirIterator>
#include <QProcess>
#include <QRegularExpression>
#include <QTemporaryDir>
#include <QTest>

#include <sys/stat.h>

using namespace layerscope;
using namespace layerscope::test;

class TestRecordingFiles : public QObject {
    Q_OBJECT

    static constexpr double mebibyte = 1 << 20;

    static QStringList sized(int mebibytes, int steps) {
        return {scriptPython(), script("sized.py"), QString::number(mebibytes), QString::number(steps)};
    }

    static Result record(const QStringList& options, const QStringList& command) {
        return runProgram(QStringList{program(), "record"} + options + QStringList("--") + command);
    }

    static QJsonObject shown(const QString& file, const QStringList& options = {}) {
        return cli(QStringList{"show", file, "--format", "json"} + options).json();
    }

    static double lossOf(const QJsonObject& report) { return report["by_step"][0]["mean_loss"].toDouble(); }

    static double peakOf(const QJsonObject& report) { return report["series"][0]["points"][5][1].toDouble(); }

    static QStringList stored() {
        QStringList paths;
        for (const QFileInfo& file : QDir("data/layerscope/recordings").entryInfoList(QDir::Files))
            paths << file.filePath();
        return paths;
    }

    /// With the lines of its recording, which it holds compressed.
    static QString allOfSavedRun(const QString& path) {
        QString text = readFile(path);
        for (const auto& lines : readSavedRun(path.toStdString()).scriptLines)
            text += QString::fromStdString(unpacked(*lines));
        return text;
    }

    /// A process that has trained so many steps at that loss, as the collector writes it.
    static QByteArray trainer(int process, const QString& rank, int steps, int loss) {
        QString lines = R"({"about":{"pid":0,"rank":%2,"devices":[{"id":"cpu"}],"optimizers":["SGD"]},"process":%1})"
                        "\n"
                        R"({"model":{},"process":%1})"
                        "\n";
        lines = lines.arg(process).arg(rank);
        for (int step = 1; step <= steps; ++step)
            lines += QStringLiteral("{\"lap\":[%1,%2,0,0,0,0,0,0,1,0,0,9,9,9,0,%3,1,-1,1]}\n")
                         .arg(process)
                         .arg(step)
                         .arg(loss);
        return lines.toUtf8();
    }

    static QByteArray launch(const QString& word, int day) {
        return QStringLiteral(R"({"layerscope-recording":1,"launch":{"command":["python","a.py","%1"],"pid":%2,)"
                              R"("date":"2026-01-0%2T00:00:00.000Z"}})"
                              "\n")
            .arg(word)
            .arg(day)
            .toUtf8();
    }

    std::unique_ptr<QTemporaryDir> m_folder;

private slots:
    void init() {
        umask(0);
        m_folder = std::make_unique<QTemporaryDir>();
        QDir::setCurrent(m_folder->path());
        qputenv("XDG_DATA_HOME", m_folder->filePath("data").toUtf8());
    }

    void bothLanguagesMaskSecretsAndNothingElse() {
        QJsonArray typed;
        QJsonArray expected;
        for (const QString& line : QString(readFile(testData("secret_commands.txt"))).trimmed().split('\n').mid(1)) {
            const QStringList words = QString(line).remove(QRegularExpression("[«»]")).split("¦");
            const QStringList masked = QString(line).replace(QRegularExpression("«.*?»"), "***").split("¦");
            std::vector<std::string> command;
            for (const QString& word : words)
                command.push_back(word.toStdString());
            QStringList ours;
            for (const std::string& word : maskedCommand(maskedCommand(command)))
                ours << QString::fromStdString(word);
            QCOMPARE(ours, masked);
            typed << QJsonArray::fromStringList(words);
            expected << QJsonArray::fromStringList(masked);
        }
        const ScopedVariable path("PYTHONPATH", script("../../resources/python"));
        const Result python = runProgram({scriptPython(), "-c",
                                          "import json, sys; from layerscope.collector.secrets import masked_command\n"
                                          "print(json.dumps(list(map(masked_command, json.load(sys.stdin)))))"},
                                         QJsonDocument(typed).toJson());
        QCOMPARE(QJsonDocument::fromJson(python.out.toUtf8()).array(), expected);
    }

    void noFileHasTheSecretAndTheScriptDoes() {
        const QString command = "HF_TOKEN=MADEUP1 " + scriptPython() + " -m sized 1 4 --password MADEUP2 --fail";
        const ScopedVariable path("PYTHONPATH", script("") + ':' + script("../../resources/python"));
        const Result run =
            record({"--recording", "a.lsrec", "--save", "a.lsrun", "-o", "a.json"}, {"sh", "-c", command});
        VERIFY_CONTAINS(run.err, "cannot log in with MADEUP2");
        VERIFY_CONTAINS(readJson("a.json")["ended_early"].toString(), "cannot log in with ***");
        VERIFY_CONTAINS(readJson("a.json")["command"][2].toString(), "HF_TOKEN=*** ");
        VERIFY_SUCCEEDED(cli({"graph", "a.lsrun", "-o", "a.svg"}));
        VERIFY_SUCCEEDED(cli({"compare", "a.lsrun", "a.lsrec", "-o", "a.csv"}));
        QString all = record({}, {"sh", "-c", "KEY=MADEUP3 true"}).err + record({}, {"KEY=MADEUP4", "true"}).err;
        all +=
            runProgram({scriptPython(), "-m", "layerscope", "record", "--", "sh", "-c", "KEY=MADEUP5 true a.py"}).err;

        writeFile("old.lsrec", launch("--token=MADEUP6", 1) + trainer(1, "null", 3, 1));
        all += cli({"show", "old.lsrec", "--format", "json", "--save", "old.lsrun"}).out;
        QVERIFY(QFile::remove("old.lsrec"));
        int files = 0;
        for (QDirIterator each(".", QDir::Files, QDirIterator::Subdirectories); each.hasNext(); ++files) {
            const QString file = each.next();
            all += file + (file.endsWith(".lsrun") ? allOfSavedRun(file) : QString(readFile(file)));
        }
        QCOMPARE(files, 8);
        QCOMPARE(all.count("MADEUP"), 0);
    }

    void noOutputLandsOnAFileOfAnotherKind() {
        writeFile("old.lsrec", launch("a", 1) + trainer(1, "null", 3, 1));
        VERIFY_SUCCEEDED(cli({"show", "old.lsrec", "--save", "old.lsrun", "-o", "report.txt"}));
        writeFile("train.py", "print('ran')\n");
        writeFile("job", "#!/bin/sh\n");
        writeFile("config.json", "{}");
        writeFile("trace.json", R"({"schemaVersion": 1, "traceEvents": []})");
        writeFile("train.log", "epoch 1 max mem: 100 MiB\nepoch 2 max mem: 200 MiB\n");
        writeFile("named.json", "{}");
        QVERIFY(QFile::copy(fixture("two_linear.pt2"), "model"));
        const QMap<QString, QString> replacedBy{{"old.lsrec", "--recording"},
                                                {"old.lsrun", "--save"},
                                                {"report.txt", "--output"},
                                                {"train.py", ""},
                                                {"job", ""},
                                                {"config.json", ""},
                                                {"trace.json", ""},
                                                {"train.log", ""},
                                                {"named.json", ""},
                                                {"model", ""}};
        for (const QString& file : replacedBy.keys()) {
            const QByteArray before = readFile(file);
            for (const QString flag : {"--output", "--save", "--recording", "--timeline"}) {
                if (flag == replacedBy[file] || (flag == "--timeline" && file == "named.json"))
                    continue;
                const Result result = flag == "--timeline"
                                          ? cli({"profile", fixture("two_linear.pt2"), flag, file})
                                          : record({flag, file}, {"sh", "-c", "echo ran --settings=named.json"});
                QVERIFY2(result.status > 0 && result.out.isEmpty(), qPrintable(flag + ' ' + file));
                // An extension of another format is wrong usage, whether or not the file exists.
                VERIFY_CONTAINS(result.err, result.status == 2 ? "cannot write" : "Choose another name");
                QCOMPARE(readFile(file), before);
            }
        }
        for (int time = 0; time < 2; ++time) {
            VERIFY_SUCCEEDED(cli({"profile", fixture("two_linear.pt2"), "--save", "old.lsrun", "-o", "report.txt",
                                  "--timeline", "timeline.json"}));
            VERIFY_SUCCEEDED(cli({"show", testData("runs/train-v2.lsrun"), "-o", "table.log"}));
        }
    }

    void aCommandThatTrainsNothingReplacesNoRun() {
        VERIFY_SUCCEEDED(record({"--save", "run.lsrun", "-o", "run.json"}, sized(1, 5)));
        QCOMPARE(stored(), QStringList()); // all of it is in the saved run
        const QByteArray before = readFile("run.lsrun") + readFile("run.json");
        const QList<std::pair<QStringList, int>> mistakes{
            {{"pythn", "train.py"}, 127}, {{scriptPython(), "trian.py"}, 2}, {{"sh", "-c", "sleep 2.5; exit 4"}, 4}};
        for (const auto& [command, status] : mistakes) {
            const Result result = record({"--save", "run.lsrun", "-o", "run.json"}, command);
            QCOMPARE(result.status, status);
            VERIFY_CONTAINS(result.err, "run.lsrun is left as it was");
            QCOMPARE(readFile("run.lsrun") + readFile("run.json"), before);
        }
        QCOMPARE(stored(), QStringList());
    }

    void aRecordingOutlivesItsTerminalAndIsPrivate() {
        const QString closing = "import os, pty, sys\n"
                                "pid, terminal = pty.fork()\n"
                                "if not pid: os.execv(sys.argv[1], sys.argv[1:])\n"
                                "seen = b''\n"
                                "while b'trained' not in seen: seen += os.read(terminal, 999)\n"
                                "os.close(terminal); os.waitpid(pid, 0)";
        QVERIFY(QDir().mkpath("data/layerscope")); // open to all
        VERIFY_SUCCEEDED(runProgram(QStringList{scriptPython(), "-c", closing, program(), "record", "--", "sh", "-c",
                                                R"("$@"; echo trained; exec sleep 600)", "sh"} +
                                    sized(1, 7)));
        QCOMPARE(stored().size(), 1);
        QCOMPARE(shown(stored()[0])["total_steps"], 7);
        for (const QString& path : {QString("data/layerscope"), QString("data/layerscope/recordings"), stored()[0]})
            QCOMPARE(QFile::permissions(path).toInt() & 0x77, 0U);
    }

    void aRecordingStaysUnlessARunHoldsIt() {
        const QString train = R"(cat lines >>"$LAYERSCOPE_RECORDING")";
        writeFile("lines", trainer(1, "null", 3, 1));
        const Result summarised = record({}, {"sh", "-c", train});
        VERIFY_CONTAINS(summarised.err, stored().value(0, "a recording"));
        record({"--save", "/dev/null"}, {"sh", "-c", train});
        QVERIFY(QDir().mkdir("gone"));
        record({"--save", "gone/run.lsrun"}, {"sh", "-c", "rmdir gone; " + train});
        QCOMPARE(stored().size(), 3);
    }

    void aFullStoreLosesNothingAndGrowsNoMore() {
        const ScopedVariable bound("LAYERSCOPE_STORE_MIB", "1");
        writeFile("lines", trainer(1, "null", 25'000, 1)); // of over 50 bytes each
        const QStringList train{"sh", "-c", R"(cat lines >>"$LAYERSCOPE_RECORDING")"};
        record({}, train);
        const QStringList before = stored();
        VERIFY_CONTAINS(record({}, train).err, "reached their bound of 1");
        QCOMPARE(stored(), before);
        for (const QString& file : {before.value(0), QDir().entryList({"*.lsrec"}).value(0)})
            QCOMPARE(shown(file)["total_steps"], 25'000);
    }

    void aSavedRunHasEveryRank() {
        VERIFY_SUCCEEDED(
            record({"--save", "run.lsrun", "--name", "mine"},
                   QStringList{scriptPython(), "-m", "torch.distributed.run", "--nproc-per-node", "2", "--standalone"} +
                       sized(200, 6).mid(1)));
        QCOMPARE(stored(), QStringList());
        QCOMPARE(lossOf(shown("run.lsrun")), 200);
        const QJsonObject second = shown("run.lsrun", {"--part", "1", "--save", "second.lsrun"});
        QCOMPARE(lossOf(second), 210);
        QCOMPARE(second["name"], "mine");
        const double fuller = second["ranks"][1]["peak_allocated_bytes"].toDouble();
        QCOMPARE(readSavedRun("run.lsrun").peakBytes(), static_cast<std::int64_t>(fuller));
        QCOMPARE(lossOf(shown("second.lsrun")), 210);
        QCOMPARE(lossOf(shown("second.lsrun", {"--part", "0"})), 200);
        VERIFY_CONTAINS(cli({"show", "run.lsrun", "--part", "7"}).err, "no rank or process '7'");

        Run shortened = readSavedRun("run.lsrun");
        shortened.scriptLines.clear();
        writeFile("brief.lsrun", QByteArray::fromStdString(savedRunText(shortened)));
        QCOMPARE(lossOf(shown("brief.lsrun", {"--part", "0"})), 200);
        VERIFY_CONTAINS(cli({"show", "brief.lsrun", "--part", "1"}).err, "rank 0 alone");
        VERIFY_CONTAINS(cli({"show", testData("runs/train-v2.lsrun"), "--part", "1"}).err, "does not hold the part");
    }

    void aSavedRunHasEveryStep() {
        writeFile("long.lsrec", launch("a", 1) + trainer(1, "null", 9000, 1));
        VERIFY_SUCCEEDED(cli({"show", "long.lsrec", "--save", "long.lsrun"}));
        const QString steps = cli({"show", "long.lsrec", "--by", "step", "--format", "csv"}).out;
        QCOMPARE(records(steps).size(), 9000);
        QVERIFY(QFile::remove("long.lsrec"));
        QCOMPARE(cli({"show", "long.lsrun", "--by", "step", "--format", "csv"}).out, steps);
    }

    void appendedRunsStayApart() {
        VERIFY_SUCCEEDED(record({"--recording", "both.lsrec"}, sized(1, 10)));
        const QJsonObject alone = shown("both.lsrec");
        VERIFY_SUCCEEDED(record({"--recording", "both.lsrec", "-o", "second.json"}, sized(300, 8)));
        QCOMPARE(record({"--recording", "both.lsrec", "-o", "third.json"}, {"false"}).status, 1);
        QCOMPARE(readJson("third.json")["total_steps"], 0);
        for (const QJsonObject& second : {readJson("second.json"), shown("both.lsrec")}) {
            QCOMPARE(second["total_steps"], 8);
            QCOMPARE(lossOf(second), 300);
            QCOMPARE(second["exit_status"], 0);
            QCOMPARE(second["command"][2], "300");
            QVERIFY(peakOf(second) > peakOf(alone) + 250 * mebibyte);
        }
        const QJsonObject first = shown("both.lsrec", {"--part", "run 1"});
        for (const char* key : {"command", "by_step", "series", "ranks"})
            QCOMPARE(first[key], alone[key]);
        VERIFY_CONTAINS(cli({"show", "both.lsrec"}).out, "'run 1' with 10 steps");
        VERIFY_CONTAINS(cli({"show", "both.lsrec", "--part", "run 4"}).err, "It has 3 runs");
    }

    void runsAreToldApart_data() {
        QTest::addColumn<QByteArray>("lines");
        QTest::addColumn<int>("runs");
        QTest::addColumn<QList<double>>("steps");
        QTest::addColumn<QString>("part");
        QTest::addColumn<double>("loss");
        const QByteArray job = trainer(1, "0", 4, 1) + trainer(2, "1", 4, 2);
        const QByteArray again = trainer(3, "0", 6, 3) + trainer(4, "1", 6, 4);
        const QByteArray end = R"({"end":{},"process":1})"
                               "\n";
        QTest::newRow("a job, twice") << launch("a", 1) + job + launch("a", 2) + again << 2 << QList<double>{6, 6}
                                      << "run 1, rank 1" << 2.0;
        QTest::newRow("an elastic restart") << launch("a", 1) + job + again << 2 << QList<double>{6, 6} << "1" << 4.0;
        QTest::newRow("a launch for each task")
            << launch("a", 1) + trainer(1, "0", 4, 1) + launch("b", 2) + trainer(2, "1", 4, 2) + end << 1
            << QList<double>{4, 4} << "1" << 2.0;
        QTest::newRow("training, and then a short test")
            << launch("a", 1) + trainer(1, "null", 9, 1) + trainer(2, "null", 2, 2) << 2 << QList<double>{9} << "2"
            << 2.0;
        QTest::newRow("two commands at once")
            << launch("a", 1) + trainer(1, "null", 9, 1) + launch("b", 2) + trainer(2, "null", 2, 2) + end << 2
            << QList<double>{2} << "run 1" << 1.0;
        QTest::newRow("two processes of one command")
            << launch("a", 1) + trainer(1, "null", 9, 1) + trainer(2, "null", 2, 2) + end << 1 << QList<double>{9, 2}
            << "process 2" << 2.0;
    }

    void runsAreToldApart() {
        QFETCH(const QByteArray, lines);
        QFETCH(const QString, part);
        writeFile("a.lsrec", lines);
        const QJsonObject report = shown("a.lsrec", {"--save", "a.lsrun"});
        QTEST(report["runs_in_recording"].toInt(), "runs");
        QTEST(figuresOf(report["ranks"], "steps"), "steps");
        for (const char* file : {"a.lsrec", "a.lsrun"})
            QTEST(lossOf(shown(file, {"--part", part})), "loss");
    }
};

QTEST_GUILESS_MAIN(TestRecordingFiles)
#include "test_recording_files.moc"
