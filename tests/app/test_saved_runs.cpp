// Saving runs, opening them without their model, comparing them, and the timing of work that completes late.
#include "core/analysis/run_assembler.h"
#include "core/base/error.h"
#include "core/report/formats/formats.h"
#include "core/report/kinds/kind.h"
#include "core/report/run_json.h"
#include "core/report/run_report.h"
#include "core/store/packed_recording.h"
#include "core/store/saved_run.h"
#include "tests/support/command_line.h"
#include "tests/support/profiling.h"

#include <QProcess>
#include <QTemporaryDir>

#include <rapidcheck.h>

#include <csignal>

using namespace layerscope;
using namespace layerscope::test;

namespace {

/// The path of the first value that `earlier` has and `later` lacks or has changed; "" if there is none.
QString firstLoss(const QJsonValue& earlier, const QJsonValue& later, const QString& path = "run") {
    QString loss;
    if (earlier.isObject()) {
        for (const QString& key : earlier.toObject().keys())
            loss = loss.isEmpty() ? firstLoss(earlier[key], later[key], path + "." + key) : loss;
    } else if (earlier.isArray() && earlier.toArray().size() == later.toArray().size()) {
        for (qsizetype i = 0; i < earlier.toArray().size() && loss.isEmpty(); ++i)
            loss = firstLoss(earlier[i], later[i], path + "." + QString::number(i));
    } else if (earlier != later) {
        loss = path;
    }
    return loss;
}

} // namespace

class TestSavedRuns : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;

    QString path(const QString& name) const { return m_folder.filePath(name); }

private slots:
    void reopensToTheSameBytes_data() {
        QTest::addColumn<QStringList>("command");
        QTest::addColumn<QString>("file");
        writeFile(
            path("train.log"),
            "Epoch: [0]  [ 1/9]  eta: 0:01  loss: nan  max mem: 100\nEpoch: [1]  [ 1/9]  eta: 0:01  max mem: 120\n");
        QTest::newRow("profile") << QStringList{"profile", "--repeat", "3", "--sweep", "1,3"} << fixture("convnet.pt2");
        QTest::newRow("train") << QStringList{"train", "--epochs", "2", "--steps", "2"} << fixture("convnet.script.pt");
        QTest::newRow("odd names") << QStringList{"inspect"} << fixture("odd_names.pt");
        QTest::newRow("log") << QStringList{"log"} << path("train.log");
    }

    void reopensToTheSameBytes() {
        QFETCH(const QStringList, command);
        QFETCH(const QString, file);
        for (const QStringList& view : {QStringList{"--format", "csv"}, QStringList{"--format", "json"},
                                        QStringList{"--format", "csv", "--by", "operator"}}) {
            // A saved run holds no values from the file, which the JSON of `inspect` lists.
            if ((command[0] == "log" && view.size() > 2) || (command[0] == "inspect" && view[1] == "json"))
                continue;
            writeFile(path("source"), readFile(file));
            const Result fresh = cli(command + view + QStringList{path("source"), "--save", path("run.lsrun")});
            VERIFY_SUCCEEDED(fresh);
            QVERIFY(QFile::remove(path("source")));
            const ScopedVariable noWorker("LAYERSCOPE_WORKER", "/nonexistent");
            QCOMPARE(cli(QStringList{"inspect", path("run.lsrun")} + view).out, fresh.out);
        }
    }

    void holdsNoWeights() {
        VERIFY_SUCCEEDED(cli({"profile", fixture("lopsided.pt2"), "--repeat", "1", "--save", path("light.lsrun")}));
        QVERIFY(QFileInfo(fixture("lopsided.pt2")).size() > 4'000'000);
        QVERIFY(QFileInfo(path("light.lsrun")).size() < 20'000);
    }

    /// These files are never written again. Both are of Linear(3, 5) and Linear(5, 5).
    void opensEveryReleasedVersion() {
        for (int version = 1; version <= savedRunVersion; ++version) {
            const Outcome profiled{std::make_shared<Run>(
                readSavedRun(testData(QString("runs/profile-v%1.lsrun").arg(version)).toStdString()))};
            QCOMPARE(profiled.sizes().params, 3 * 5 + 5 + 5 * 5 + 5);
            QCOMPARE(profiled.costs("1").macs, 5 * 5);
            QCOMPARE(profiled.run->name(), "two layers");
            QCOMPARE(profiled.run->sweep.size(), 2U);
            QVERIFY(profiled.run->latency());
            const Outcome trained{std::make_shared<Run>(
                readSavedRun(testData(QString("runs/train-v%1.lsrun").arg(version)).toStdString()))};
            QCOMPARE(trained.history().epochs.size(), 2U);
            QCOMPARE(trained.run->step.back().gradients, 50 * 4);
            QCOMPARE(trained.run->training()->settings.optimizer, Optimizer::AdamW);
        }
    }

    /// Beside each file is the JSON that the release which saved it showed for it.
    void showsAllThatTheReleaseShowed() {
        const QFileInfoList reports = QDir(testData("runs")).entryInfoList({"*.json"});
        QCOMPARE(reports.size(), 7);
        for (const QFileInfo& report : reports) {
            const QString saved = report.dir().filePath(report.baseName() + ".lsrun");
            const Result opened = cli({"inspect", saved, "--format", "json", "--save", path("migrated.lsrun")});
            QCOMPARE(report.baseName() + firstLoss(readJson(report.filePath()), opened.json()), report.baseName());
            QCOMPARE(cli({"inspect", path("migrated.lsrun"), "--format", "json"}).out, opened.out);
        }
        const auto settingsOf = [](const QString& name) {
            return readSavedRun(testData("runs/" + name + "-v1.lsrun").toStdString()).settings;
        };
        QCOMPARE(std::get<ProfileTask>(settingsOf("profile").task).sweep.size(), 2U);
        QCOMPARE(std::get<TrainTask>(settingsOf("train").task).training.epochs, 2);
        QVERIFY(settingsOf("built").as<CountTask>());
        QVERIFY(settingsOf("forecast").training() && !settingsOf("inference").training());
    }

    void itsRecordingGivesItsFiguresAgain() {
        VERIFY_SUCCEEDED(
            cli({"profile", fixture("convnet.pt2"), "--repeat", "3", "--sweep", "1,2", "--save", path("r.lsrun")}));
        const Run saved = readSavedRun(path("r.lsrun").toStdString());
        const Run again =
            RunAssembler(saved.model, saved.settings, unpackRecording(saved.recording)).run().value_or(Run());
        QCOMPARE(writeCsv(runReport(std::make_shared<Run>(again), {View::Operator})),
                 writeCsv(runReport(std::make_shared<Run>(saved), {View::Operator})));
        QCOMPARE(again.sweep.size(), 2U);

        PackedRecording damaged = saved.recording;
        damaged[0] = packMessage(R"({"trace": {"calls": [{"path": "", "caller": 0}]}})");
        QVERIFY_THROWS_EXCEPTION(Error, unpackRecording(damaged));
        damaged[0] = packMessage(R"({"rehearsal": {"events": [[5, 0]]}})");
        QVERIFY_THROWS_EXCEPTION(Error, unpackRecording(damaged));
    }

    void longTrainingRecordsNoMoreThanShort() {
        const auto recordedBytes = [this](const char* epochs) {
            cli({"train", fixture("chain.pt2"), "--epochs", epochs, "--steps", "4", "--save", path("t.lsrun")});
            std::int64_t bytes = 0;
            for (const auto& part : readSavedRun(path("t.lsrun").toStdString()).recording)
                bytes += part->bytes;
            return bytes;
        };
        const std::int64_t ofTwoEpochs = recordedBytes("2");
        QVERIFY(ofTwoEpochs > 0 && recordedBytes("500") < ofTwoEpochs + ofTwoEpochs / 10);
    }

    void noSignalLosesAnAnnouncedEpoch() {
        for (const int signal : {SIGHUP, SIGTERM, SIGKILL}) {
            QFile::remove(path("cut.lsrun"));
            QProcess training;
            training.start(program(), {"train", fixture("chain.pt2"), "--epochs", "999999", "--steps", "50", "--save",
                                       path("cut.lsrun")});
            QByteArray announced;
            QTRY_VERIFY_WITH_TIMEOUT((announced += training.readAllStandardError()).contains("Epoch 3 of"), 120'000);
            kill(static_cast<pid_t>(training.processId()), signal);
            QVERIFY(training.waitForFinished());
            const QJsonObject kept = cli({"inspect", path("cut.lsrun"), "--format", "json"}).json();
            QVERIFY(kept["epochs"].toArray().size() >=
                    (announced + training.readAllStandardError()).count(" of 999999: "));
            VERIFY_CONTAINS(kept["ended_early"].toString(), signal == SIGKILL ? "had not ended" : "was stopped");
        }
    }

    void tellsItsFaultsApart_data() {
        QTest::addColumn<QByteArray>("bytes");
        QTest::addColumn<QString>("cause");
        const auto sound = [] { return readFile(testData("runs/profile-v1.lsrun")); };
        QTest::newRow("empty") << QByteArray() << "empty";
        QTest::newRow("other") << QByteArray("{}") << "not a saved run";
        QTest::newRow("cut") << sound().left(700) << "cut off";
        QTest::newRow("digit") << sound().replace("\"macs\":25", "\"macs\":26") << "checksum";
        QTest::newRow("newer") << sound().replace("\"version\":1", "\"version\":77") << "newer Layerscope";
        QTest::newRow("newer and not JSON")
            << sound().replace("\"version\":1", "\"version\":77").left(90) << "version 77";
        QTest::newRow("no tree") << sound().replace("crc32", "other").replace("\"parent\":0", "\"parent\":9")
                                 << "damaged";
        QTest::newRow("deep") << sound().left(sound().indexOf('\n')) + "\"run\":" + QByteArray(100'000, '[') << "deep";
    }

    void tellsItsFaultsApart() {
        QFETCH(const QByteArray, bytes);
        QFETCH(const QString, cause);
        writeFile(path("bad.lsrun"), bytes);
        const Result result = cli({"compare", testData("runs/profile-v1.lsrun"), path("bad.lsrun")});
        QCOMPARE(result.status, 1);
        VERIFY_CONTAINS(result.err, "bad.lsrun");
        VERIFY_CONTAINS(result.err, cause);
    }

    void aChangedRunIsReadOrRefused() {
        const std::string sound = readFile(testData("runs/train-v1.lsrun")).replace("crc32", "other").toStdString();
        QVERIFY(rc::check([&] {
            std::string text = sound;
            for (int changes = *rc::gen::inRange(1, 4); changes > 0; --changes) {
                const auto from = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, text.size()));
                if (const auto digit = text.find_first_of("0123456789", from); digit != std::string::npos)
                    text.replace(digit, 1, *rc::gen::element<std::string>("7", "-1", "99999999999", "null", "[]"));
            }
            try {
                const auto run = std::make_shared<const Run>(parseSavedRun(text));
                return !writeJson(runReport(run)).empty() && !writeCsv(runReport(run, {View::Operator})).empty() &&
                       !writeCsv(runReport(run, {View::Memory})).empty();
            } catch (const Error& error) {
                return *error.what() != '\0';
            }
        }));
    }

    void comparesSavedRuns() {
        const QStringList profile{"profile", fixture("convnet.pt2"), "--format", "json", "--repeat", "3", "--sweep",
                                  "4,1"};
        const QJsonObject a = cli(profile + QStringList{"--save", path("a.lsrun")}).json();
        const QJsonObject b = cli(profile + QStringList{"--save", path("b.lsrun"), "--name", "other", "--device",
                                                        testDevice, "--load-library", testDeviceLibrary()})
                                  .json();
        const QStringList compare{"compare", path("a.lsrun"), path("b.lsrun")};
        const QJsonObject both = cli(compare + QStringList{"--format", "json"}).json();
        QCOMPARE(both["speedup"].toDouble(), a["latency_ms"].toDouble() / b["latency_ms"].toDouble());
        QCOMPARE(both["layers"][1]["path"], "stem");
        QVERIFY(std::abs(both["layers"][1]["speedup"].toDouble() * b["layers"][1]["time_ms"].toDouble() /
                             a["layers"][1]["time_ms"].toDouble() -
                         1) < 1e-3);
        VERIFY_CONTAINS(cli(compare).out, "not GPU measurements");

        const auto sweep = records(cli(compare + QStringList{"--by", "batch", "--format", "csv"}).out);
        QCOMPARE(sweep.size(), 4);
        QCOMPARE(sweep[3]["run"] + sweep[3]["batch"], "other4");
        QVERIFY(sweep[3]["peak_bytes"].toLongLong() >= sweep[2]["peak_bytes"].toLongLong() + 3 * 3 * 32 * 32 * 4);
        QCOMPARE(cli({"compare", path("a.lsrun")}).status, 2);
        QCOMPARE(cli(compare + QStringList{"--output", path("b.lsrun")}).status, 1);
    }

    void aSweepKeepsTheSizesThatRun() {
        const Result result =
            cli({"profile", fixture("recurrent.pt2"), "--repeat", "1", "--sweep", "1,3,4", "--format", "json"});
        VERIFY_SUCCEEDED(result);
        QCOMPARE(result.json()["sweep"].toArray().size(), 1);
        QCOMPARE(result.json()["sweep"][0]["batch"], 3);
        VERIFY_CONTAINS(result.err, "dynamic_shapes");
    }

    /// The pool's launch returns at once. A clock on the host would charge its delay to whatever waits next.
    void lateWorkIsChargedToTheLayerThatLaunchedIt() {
        const ScopedVariable delay("TEST_DEVICE_DELAY", "aten::max_pool2d_with_indices=200");
        for (const char* file : {"convnet.pt2", "convnet.script.pt"}) {
            const Outcome outcome = profile(fixture(file), {.device = testDevice, .repeat = 3});
            VERIFY_RAN(outcome);
            const auto timeOf = [&](const char* layer) {
                return outcome.layer(layer).time.value_or(Duration()).milliseconds;
            };
            QVERIFY(timeOf("pool") >= 200);
            QVERIFY(timeOf("stem") + timeOf("blocks") + timeOf("average") + timeOf("head") < 100);
            QVERIFY(outcome.run->latency().value_or(Duration()).milliseconds >= 200);
        }
    }

    void aPassWaitsForTheDeviceOnlyAtItsEnds() {
        const ScopedVariable delay("TEST_DEVICE_DELAY", "aten::max_pool2d_with_indices=1");
        const auto waits = [&](int repeat) {
            const QString journal = path(QString("journal%1").arg(repeat));
            const ScopedVariable logged("TEST_DEVICE_JOURNAL", journal);
            profile(fixture("convnet.pt2"), {.device = testDevice, .repeat = repeat});
            return readFile(journal).count("sync");
        };
        QCOMPARE(waits(3) - waits(2), 2 * 2); // before and after a plain pass, and a pass with events
    }

    void movesAreApartFromCompute() {
        const ScopedVariable delay("TEST_DEVICE_DELAY", "aten::_copy_from=100");
        for (const char* file : {"two_linear.pt2", "two_linear.script.pt"}) {
            const Execution execution = profile(fixture(file), {.device = testDevice, .repeat = 3}).execution();
            QVERIFY(execution.weightMove.value_or(Duration()).milliseconds >= 4 * 100); // two weights and two biases
            QVERIFY(execution.inputMove.value_or(Duration()).milliseconds >= 100);
            QVERIFY(execution.latency.value_or(Duration{100}).milliseconds < 100);
        }
        QVERIFY(!profile(fixture("two_linear.pt2"), {.repeat = 1}).execution().weightMove);
    }
};

QTEST_GUILESS_MAIN(TestSavedRuns)
#include "test_saved_runs.moc"
