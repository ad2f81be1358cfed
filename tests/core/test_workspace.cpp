// The workspace without any widget: opening, running, keeping, and that nothing is lost or stale.
#include "core/store/saved_run.h"
#include "core/workspace/preferences/preferences.h"
#include "core/workspace/workspace.h"
#include "tests/support/command_line.h"
#include "tests/support/files.h"
#include "tests/support/fresh_preferences.h"

#include <QDir>
#include <QSignalSpy>
#include <QTest>

using namespace layerscope;
using namespace layerscope::test;

namespace {

QByteArray logOf(int epochs, int mebibytes) {
    QByteArray log = "epoch,mem_mib\n";
    for (int epoch = 1; epoch <= epochs; ++epoch)
        log += QString("%1,%2\n").arg(epoch).arg(mebibytes).toUtf8();
    return log;
}

std::size_t lengthOf(const Run& run) {
    return run.history ? run.history->length() : 0;
}

/// Of every run in the folder of kept runs.
std::multiset<std::size_t> keptLengths() {
    std::multiset<std::size_t> lengths;
    for (const QFileInfo& file : QDir(RunKeeper::folder()).entryInfoList({"*.lsrun"}))
        lengths.insert(lengthOf(readSavedRun(file.filePath().toStdString())));
    return lengths;
}

RunSettings forecastFor(std::int64_t gibibytes) {
    return {.task = ForecastTask{TrainSettings(), Card{.bytes = gibibytes << 30}}, .batch = 64};
}

} // namespace

class TestWorkspace : public QObject {
    Q_OBJECT

    std::unique_ptr<FreshPreferences> m_folder;
    std::unique_ptr<Workspace> m_workspace;

    RunLibrary& library() const { return m_workspace->library(); }
    const Run& current() const { return *library().current()->run; }
    std::int64_t macs() const { return current().layers.at(0).costs.value_or(Costs()).macs; }
    bool settle() const {
        return QTest::qWaitFor([this] { return !m_workspace->busy(); }, 120'000);
    }
    bool open(const QString& path) const {
        m_workspace->open({path}, {});
        return settle();
    }
    bool run(const RunSettings& settings) const {
        m_workspace->run(settings);
        return settle();
    }
    void restart() {
        m_workspace.reset();
        m_workspace = std::make_unique<Workspace>();
        settle();
    }
    QString copyOf(const QString& name, const QString& as) const {
        writeFile(m_folder->filePath(as), readFile(fixture(name)));
        return m_folder->filePath(as);
    }

private slots:
    void init() {
        m_folder = std::make_unique<FreshPreferences>();
        restart();
    }
    void cleanup() { m_workspace.reset(); }

    void aRunReplacesItsDryRunAndIsKept() {
        QVERIFY(open(fixture("two_linear.pt2")));
        QVERIFY(current().origin == Origin::Dry);
        QVERIFY(run({ProfileTask{.repeat = 1}}));
        restart();
        QCOMPARE(library().entries().size(), 1U);
        QVERIFY(library().entries()[0].run->latency());
    }

    void aNamedDryRunStays() {
        QVERIFY(open(fixture("two_linear.pt2")));
        library().rename(library().current()->id, "mine");
        QVERIFY(run({ProfileTask{.repeat = 1}}));
        QCOMPARE(library().entries().size(), 2U);
        QVERIFY(library().entries()[0].run->origin == Origin::Dry);
    }

    void aFollowedLogThatIsStartedAfreshKeepsItsRun_data() {
        QTest::addColumn<int>("epochs");
        QTest::addColumn<bool>("rotated");
        QTest::newRow("rewritten") << 3 << false;
        QTest::newRow("rotated") << 3 << true;
        QTest::newRow("rewritten, and longer already") << 300 << false;
    }
    void aFollowedLogThatIsStartedAfreshKeepsItsRun() {
        QFETCH(const int, epochs);
        QFETCH(const bool, rotated);
        const QString path = m_folder->filePath("train.csv");
        writeFile(path, logOf(150, 1000));
        QVERIFY(open(path));
        const EntryId first = library().current()->id;
        library().rename(first, "baseline");
        writeFile(path, logOf(200, 1000));
        QTRY_COMPARE_WITH_TIMEOUT(keptLengths(), std::multiset<std::size_t>{200}, 30'000);

        QVERIFY(!rotated || QFile::rename(path, path + ".1"));
        writeFile(path, logOf(epochs, 2000));
        QTRY_COMPARE_WITH_TIMEOUT(library().entries().size(), 2U, 30'000);
        QCOMPARE(lengthOf(*library().find(first)->run), 200U);
        QCOMPARE(library().find(first)->run->name(), "baseline");
        QCOMPARE(current().name(), "train.csv");
        QVERIFY(m_workspace->notices().advice().value_or(Notice()).code == NoticeCode::LogRestarted);
        restart();
        QCOMPARE(keptLengths(), (std::multiset<std::size_t>{200, static_cast<std::size_t>(epochs)}));
    }

    void reopeningALogContinuesOnlyTheSameTraining() {
        const QString path = m_folder->filePath("train.csv");
        for (const auto& [epochs, mebibytes] : {std::pair{100, 1000}, {200, 1000}, {3, 1000}, {250, 900}}) {
            writeFile(path, logOf(epochs, mebibytes));
            QVERIFY(open(path));
            QCOMPARE(lengthOf(current()), static_cast<std::size_t>(epochs));
            restart();
        }
        QCOMPARE(keptLengths(), (std::multiset<std::size_t>{3, 200, 250}));
    }

    void epochsAreOnDiskWhileTrainingGoesOn() {
        QVERIFY(open(fixture("chain.pt2")));
        m_workspace->run({TrainTask{{.epochs = 999'999, .steps = 50}}});
        QTRY_VERIFY_WITH_TIMEOUT(!keptLengths().empty() && *keptLengths().rbegin() >= 3, 120'000);
        QVERIFY(m_workspace->training());
        const Run stored = readSavedRun(RunKeeper::folder().toStdString() + "/" + current().label.id + ".lsrun");
        VERIFY_CONTAINS(stored.history.value_or(MemoryHistory()).ending.c_str(), "had not ended");

        // As another window would remove it.
        QVERIFY(QFile::remove(RunKeeper::folder() + "/" + current().label.id.c_str() + ".lsrun"));
        QTRY_VERIFY_WITH_TIMEOUT(*keptLengths().rbegin() > lengthOf(stored), 120'000);
        QVERIFY(m_workspace->training());
    }

    void aReplacedFileIsReadAgain() {
        const QString path = copyOf("two_linear.pt2", "model.pt2");
        QVERIFY(open(path));
        const QDateTime written = QFileInfo(path).lastModified();
        copyOf("convnet.pt2", "model.pt2");
        QFile file(path);
        QVERIFY(file.open(QIODevice::ReadOnly) && file.setFileTime(written, QFile::FileModificationTime));
        QVERIFY(run({ProfileTask{.repeat = 0}}));
        const QJsonObject expected = readJson(fixture("convnet.expected.json"));
        QCOMPARE(current().model->tree.params(), expected["params"].toInteger());
        QCOMPARE(macs(), expected["macs"].toInteger());
        QCOMPARE(library().entries().size(), 2U); // the first model's dry run stays
    }

    void aFileThatIsReplacedAsTheWorkerStartsGivesNoRun() {
        const QString path = copyOf("two_linear.pt2", "model.pt2");
        QVERIFY(open(path));
        const QString script = m_folder->filePath("worker");
        writeFile(script, QString("#!/bin/sh\ncp '%1' '%2'\nexec '%3/layerscope-worker'\n")
                              .arg(fixture("convnet.pt2"), path, QCoreApplication::applicationDirPath())
                              .toUtf8());
        QFile::setPermissions(script, QFile::ReadOwner | QFile::ExeOwner);
        const ScopedVariable worker("LAYERSCOPE_WORKER", script);
        QVERIFY(run({}));
        QVERIFY(m_workspace->notices().errors().at(0).code == NoticeCode::SourceChanged);
        QCOMPARE(macs(), 3 * 5 + 5 * 5);
    }

    void trustIsForAFileAsItWas() {
        const ScopedVariable noPython("LAYERSCOPE_PYTHON", "");
        QVERIFY(open(copyOf("built/whole.pt", "whole.pt")));
        const QSignalSpy asked(m_workspace.get(), &Workspace::trustNeeded);
        QVERIFY(run({}));
        QCOMPARE(asked.size(), 1);
        QTest::qWait(20); // the system's clock for files is coarse
        copyOf("built/whole.pt", "whole.pt");
        m_workspace->trust(*current().model);
        QVERIFY(settle());
        QCOMPARE(asked.size(), 2);
    }

    void anotherCardIsTracedOnceAndThenNeedsNoWorker() {
        QVERIFY(open(fixture("drops.pt2")));
        QVERIFY(run(forecastFor(4)));
        const auto largest = [this] { return current().forecast.value_or(Forecast()).largestBatch.value_or(0); };
        const std::int64_t inFour = largest();
        m_workspace->chooseCard(forecastFor(8));
        QVERIFY(settle());
        QVERIFY(largest() > 2 * inFour); // since the context and the weights are there only once

        restart();
        library().select(library().entries().back().id);
        const ScopedVariable noWorker("LAYERSCOPE_WORKER", "/nonexistent");
        m_workspace->chooseCard(forecastFor(4));
        QVERIFY(settle());
        QVERIFY(m_workspace->notices().errors().empty());
        QCOMPARE(largest(), inFour);
        QCOMPARE(library().entries().size(), 2U); // the dry run, and one forecast
    }

    void aFailuresCodePicksTheNextRoute() {
        using enum Route::Way;
        const auto routesOf = [](const char* file, const RunSettings& settings) {
            return routesFor({openAnything(fixture(file).toStdString()).run->model, settings});
        };
        const auto next = [](const Routes& routes, NoticeCode failure) {
            const Routes left = routesAfter(failure, routes);
            return left.empty() ? std::nullopt : std::optional(left.front().way);
        };
        const Routes graph = routesOf("two_linear.pt2", {});
        QVERIFY(graph.front().way == Worker);
        QVERIFY(next(graph, NoticeCode::NeedsTorchvision) == WorkerWithTorchvision);
        QVERIFY(next(graph, NoticeCode::NeedsPython) == PythonOnGraph);
        QVERIFY(!next(graph, NoticeCode::TooLarge));
        const Routes checkpoint = routesOf("built/own.ckpt", {});
        QVERIFY(next(checkpoint, NoticeCode::NoSuchDevice) == PythonOnGraph);
        QVERIFY(next(checkpoint, NoticeCode::NeedsPython) == PythonLive);

        QVERIFY(!next(routesOf("built/own.ckpt", {.engine = Engine::LibTorch}), NoticeCode::NeedsPython));
        QVERIFY(!next(routesOf("built/own.ckpt", forecastFor(4)), NoticeCode::NeedsPython));
        QVERIFY(routesOf("built/own.ckpt", {.engine = Engine::Python}).front().way == PythonLive);
        QVERIFY(routesOf("built/own.ckpt", {.host = "server"}).front().way == PythonOnGraph);
        QVERIFY(routesOf("built/own.ckpt", {.task = CountTask(), .host = "server"}).front().way == Worker);
    }

    void aReplacedRecordingKeepsItsRunAndGetsAnother() {
        const QString path = m_folder->filePath("job.lsrec");
        const QByteArray launch = R"({"layerscope-recording":1,"launch":{"date":"2026-01-0DAYT00:00:00.000Z"}})"
                                  "\n";
        writeFile(path, QByteArray(launch).replace("DAY", "1"));
        QVERIFY(open(path) && open(path));
        QCOMPARE(library().entries().size(), 1U);
        writeFile(path, QByteArray(launch).replace("DAY", "2"));
        QTRY_COMPARE_WITH_TIMEOUT(library().entries().size(), 2U, 30'000);
        QCOMPARE(current().label.date, "2026-01-02T00:00:00.000Z");
        restart();
        QCOMPARE(library().entries().size(), 2U);
    }

    void plansCompareTheCpuWithTheFirstAccelerator() {
        QVERIFY(open(fixture("two_linear.pt2")));
        const Order base{library().current()->run};
        const Device gpu{.id = "cuda:1", .kind = DeviceKind::Gpu};
        const DeviceList devices{
            {{"cpu"}, {.id = "cuda:0", .kind = DeviceKind::Gpu, .unavailableBecause = "busy"}, gpu}};
        QCOMPARE(planDevices(base, devices).at(1).settings.device, "cuda:1");
        QVERIFY(planDevices(base, {{{"cpu"}}}).at(1).settings.as<ForecastTask>());
        QVERIFY(planPrecisions(base).at(1).settings.precision == DType::BFloat16);
    }

    void noExportLandsOnTheFileOfAnotherEntry() {
        const QString first = copyOf("two_linear.pt2", "first.pt2");
        QVERIFY(open(first) && open(fixture("strided.pt2")));
        QVERIFY_THROWS_EXCEPTION(Error, m_workspace->filesInUse().checkDestination(first.toStdString()));
        QVERIFY_THROWS_NO_EXCEPTION(m_workspace->filesInUse().checkDestination(first.toStdString() + ".csv"));
    }

    void theWorkspaceOfACommandNeitherReadsNorStores() {
        QVERIFY(open(fixture("two_linear.pt2")));
        m_workspace.reset();
        preferences::recentFiles.set({});
        QSettings().setValue("run/libraries", "absent.so"); // the window's runs would now fail
        const QStringList keys = QSettings().allKeys();

        m_workspace = std::make_unique<Workspace>(JobOptions());
        m_workspace->openNow(fixture("two_linear.pt2").toStdString(), {});
        QVERIFY(run({CountTask()}));
        QCOMPARE(macs(), 40);
        QCOMPARE(library().entries().size(), 1U);
        m_workspace.reset();
        QCOMPARE(keptLengths().size(), 1U);
        QCOMPARE(QSettings().allKeys(), keys);
        QCOMPARE(preferences::recentFiles.get(), QStringList());
    }
};

QTEST_GUILESS_MAIN(TestWorkspace)
#include "test_workspace.moc"
