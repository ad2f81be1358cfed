// Giving checkpoints their costs through the Python helper.
#include "tests/support/command_line.h"
#include "tests/support/profiling.h"

#include <QJsonArray>
#include <QProcess>
#include <QTemporaryDir>

using namespace layerscope;
using namespace layerscope::test;

namespace {

QJsonObject layerOf(const QJsonObject& report, const QString& path) {
    for (const auto layer : report["layers"].toArray()) {
        if (layer.toObject()["path"] == path)
            return layer.toObject();
    }
    return {};
}

} // namespace

class TestBuilding : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;
    const ScopedVariable m_cache{"XDG_CACHE_HOME", m_folder.filePath("cache")};
    const ScopedVariable m_data{"XDG_DATA_HOME", m_folder.filePath("data")};

    static Result profile(const QString& file, const QStringList& more = {}) {
        return cli(QStringList{"profile", fixture("built/" + file), "--repeat", "0", "--format", "json"} + more);
    }

    QFileInfoList cached() const {
        return QDir(m_folder.filePath("cache/layerscope/exports")).entryInfoList(QDir::Dirs | QDir::NoDotAndDotDot);
    }

private slots:
    void initTestCase() {
        qputenv("LAYERSCOPE_PYTHON", fixturePython().toUtf8());
        QDir::setCurrent(m_folder.path());
    }

    void init() { QVERIFY(QDir("unpickled").removeRecursively()); }

    void recognises_data() {
        QTest::addColumn<QString>("file");
        QTest::addColumn<QString>("architecture");
        QTest::newRow("wrapped, with 7 classes") << "weights.pth"
                                                 << "torchvision:shufflenet_v2_x0_5";
        QTest::newRow("without its classifier") << "backbone.pth"
                                                << "timm:lcnet_035";
        QTest::newRow("with a config that names code") << "gpt"
                                                       << "transformers:GPT2LMHeadModel";
    }

    void recognises() {
        QFETCH(const QString, file);
        if (!QFile::exists(fixture("built/" + file)))
            QSKIP("The fixtures' Python lacks torchvision, timm or transformers");
        const Result result = profile(file);
        VERIFY_SUCCEEDED(result);
        VERIFY_CONTAINS(result.err, "by names and shapes");
        const QJsonObject report = result.json();
        const QJsonObject expected = readJson(fixture("built/" + file + ".json"));
        QTEST(report["architectures"][0].toString(), "architecture");
        QCOMPARE(report["params"], expected["params"]);
        QCOMPARE(report["macs"], expected["macs"]);
        const QJsonObject layers = expected["layer_macs"].toObject();
        for (auto layer = layers.begin(); layer != layers.end(); ++layer)
            QCOMPARE(layerOf(report, layer.key())["macs"].toInteger(), layer->toInteger());
        QVERIFY(!QFile::exists("unpickled"));
    }

    void withNoMatchOffersTheUsersCode() {
        const Result result = profile("own.ckpt");
        QCOMPARE(result.status, 1);
        VERIFY_CONTAINS(result.err, "--model FILE.py:CALLABLE");
        QVERIFY(!QFile::exists("unpickled"));
    }

    void buildsWithTheUsersCodeAndCachesIt() {
        writeFile("code.py", readFile(fixture("built/users_code.py")));
        const QStringList options{"--model", "code.py:Net(6)", "--model-arg", "extra=True", "--input", "5x3"};
        const Result result = profile("own.ckpt", options);
        VERIFY_SUCCEEDED(result);
        QCOMPARE(layerOf(result.json(), "net.body.0")["macs"], 5 * 3 * 6);
        QCOMPARE(result.json()["missing_keys"], QJsonValue(QJsonArray{"extra.weight", "extra.bias"}));
        QCOMPARE(result.json()["unexpected_keys"], QJsonValue(QJsonArray{"loss.weight"}));
        QVERIFY(!QFile::exists("unpickled"));

        // The next run finds the graph. Changed code does not, and with no room its graph is all that stays.
        const auto graphTime = [this] {
            return QFileInfo(QDir(cached().value(0).filePath()), "own.ckpt").lastModified();
        };
        const ScopedVariable noRoom("LAYERSCOPE_CACHE_MIB", "0");
        writeFile("code.py",
                  readFile("code.py").replace("self.head(self.body(x))", "self.head(self.body(x) + self.body(x))"));
        QCOMPARE(layerOf(profile("own.ckpt", options).json(), "net.body.0")["macs"], 2 * 5 * 3 * 6);
        QCOMPARE(cached().size(), 1);
        const QDateTime written = graphTime();
        VERIFY_SUCCEEDED(profile("own.ckpt", options));
        QVERIFY(written.isValid() && graphTime() == written);
    }

    void theCacheNoticesWhatTheCodeLookedAt() {
        writeFile("configured.py", readFile(fixture("built/users_code.py")));
        QDir().mkdir("parts");
        const auto times = [] {
            const Result result = profile("own.ckpt", {"--model", "configured.py:Configured", "--input", "1x3"});
            return layerOf(result.json(), "net.body.0")["calls"].toInt();
        };
        const auto builds = [] { return cli({"diagnostics"}).out.count("export_graph.py"); };
        writeFile("settings.json", R"({"times": 1})");
        QCOMPARE(times(), 1);
        writeFile("unrelated.txt", "");
        const qsizetype before = builds();
        QCOMPARE(times(), 1);
        QCOMPARE(builds(), before);
        writeFile("settings.json", R"({"times": 2})");
        QCOMPARE(times(), 2);
        writeFile("more", "");
        QCOMPARE(times(), 3);
        writeFile("parts/a", "");
        QCOMPARE(times(), 4);
        const ScopedVariable more("MORE_TIMES", "1");
        QCOMPARE(times(), 5);
        writeFile("local_settings.py", "");
        QCOMPARE(times(), 6);
        VERIFY_CONTAINS(
            profile("own.ckpt", {"--model", "configured.py:Configured", "--input", "1x3", "--output", "settings.json"})
                .err,
            "being read");
    }

    void aCutOffEntryIsBuiltAgainAndDraftsAreSweptUp() {
        const ScopedVariable noRoom("LAYERSCOPE_CACHE_MIB", "0");
        const QStringList options{"--model", fixture("built/users_code.py:Net(6)"), "--input", "7x3"};
        QProcess killed;
        killed.start(program(), QStringList{"profile", fixture("built/own.ckpt")} + options);
        const QDir cache(m_folder.filePath("cache/layerscope/exports"));
        QTRY_VERIFY_WITH_TIMEOUT(!cache.entryList({"draft*"}, QDir::Dirs).isEmpty(), 60'000);
        killed.kill();
        QVERIFY(killed.waitForFinished());
        VERIFY_SUCCEEDED(profile("own.ckpt", options));
        QCOMPARE(cache.entryList({"draft*"}, QDir::AllEntries), QStringList());

        QVERIFY(QFile::resize(cached().value(0).filePath() + "/own.ckpt", 1000));
        QCOMPARE(profile("own.ckpt", options).json()["macs"], 7 * (3 * 6 + 6 * 2));
    }

    void aCacheThatCannotBeWrittenIsNamed() {
        const QString code = fixture("built/users_code.py:Net(6)");
        // A limit on the size of files fails a write as a full disk does, and holds for root too.
        QProcess limited;
        limited.start("sh", {"-c", "trap '' XFSZ; ulimit -f 4; exec \"$@\"", "sh", program(), "profile",
                             fixture("built/own.ckpt"), "--model", code, "--input", "9x3"});
        QVERIFY(limited.waitForFinished(120'000));
        const QString said = limited.readAllStandardError();
        VERIFY_CONTAINS(said, "cannot be written to the cache");
        VERIFY_CONTAINS(said, "File too large");

        const ScopedVariable readOnly("XDG_CACHE_HOME", "/proc/self");
        VERIFY_CONTAINS(profile("own.ckpt", {"--model", code}).err, "cannot be written to the cache in /proc/self");
    }

    void aCheckpointLargerThanMemoryIsRefusedAndRunsDry() {
        // 4 TiB of weights, in a sparse file.
        constexpr qint64 side = 1 << 20;
        const QByteArray header = QString(R"({"weight":{"dtype":"F32","shape":[%1,%1],"data_offsets":[0,%2]}})")
                                      .arg(side)
                                      .arg(4 * side * side)
                                      .toUtf8();
        writeFile("vast.safetensors", QByteArray(1, static_cast<char>(header.size())) + QByteArray(7, '\0') + header);
        if (!QFile::resize("vast.safetensors", 8 + header.size() + 4 * side * side))
            QSKIP("This file system has no sparse files of that size");
        const QStringList command{"profile",  "vast.safetensors",
                                  "--model",  "torch.nn:Linear(1048576, 1048576, bias=False)",
                                  "--format", "json"};
        const Result refused = cli(command);
        QCOMPARE(refused.status, 1);
        VERIFY_CONTAINS(refused.err, "4.00 TiB of weights");
        VERIFY_CONTAINS(refused.err, "--dry");
        QCOMPARE(cli(command + QStringList{"--dry"}).json()["macs"].toInteger(), side * side);
    }

    void tracesWhatCannotBeExportedAndTrainsIt() {
        const Result result =
            cli({"train", fixture("built/own.ckpt"), "--model", fixture("built/users_code.py:Branching(6)"), "--batch",
                 "8", "--epochs", "1", "--freeze", "net.body", "--format", "json"});
        VERIFY_SUCCEEDED(result);
        VERIFY_CONTAINS(result.err, "traced");
        QVERIFY(!result.err.contains("eval mode"));
        QCOMPARE(result.json()["trainable_params"], 6 * 2 + 2);
        QCOMPARE(layerOf(result.json(), "net.head")["macs"], 8 * 6 * 2);
    }

    void loadsAPickledModuleOnlyWithTrust() {
        const Result refused = profile("whole.pt");
        QCOMPARE(refused.status, 1);
        VERIFY_CONTAINS(refused.err, "os.makedirs");
        VERIFY_CONTAINS(refused.err, "--trust");
        QVERIFY(!QFile::exists("unpickled"));
        const Result trusted = profile("whole.pt", {"--trust"});
        VERIFY_SUCCEEDED(trusted);
        QCOMPARE(trusted.json()["macs"], 3 * 6 + 6 * 2);
        QCOMPARE(trusted.json()["dtype"], "float32");
        QVERIFY(QFile::exists("unpickled")); // so the tripwire does work
    }

    void namesWhatIsMissing() {
        VERIFY_CONTAINS(profile("own.ckpt", {"--python", "/bin/false"}).err, "does not run as Python");
        VERIFY_CONTAINS(profile("own.ckpt", {"--model", "absent_package.models:Net"}).err,
                        "pip install absent_package");
        VERIFY_CONTAINS(profile("own.ckpt", {"--model", fixture("built/users_code.py:Nte")}).err,
                        "Its modules are: Net, Branching");
        QCOMPARE(profile("own.ckpt", {"--model", "Net"}).status, 2);
    }
};

QTEST_GUILESS_MAIN(TestBuilding)
#include "test_building.moc"
