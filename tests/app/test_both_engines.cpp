// One table of models, tasks and precisions, which the worker and the Python engine must answer alike.
#include "tests/support/command_line.h"
#include "tests/support/files.h"
#include "tests/support/recorded_script.h"

#include <QCoreApplication>
#include <QDir>
#include <QTemporaryDir>
#include <QTest>

#include <cmath>

using namespace layerscope::test;

class TestBothEngines : public QObject {
    Q_OBJECT

    static QStringList onTestDevice() { return {"--load-library", testDeviceLibrary(), "--device", "testdevice:0"}; }

    /// `macs` is PyTorch's count, where the fixtures have one for these inputs.
    static void addRow(const QString& name, const QStringList& command, const QJsonValue& macs = {}) {
        QTest::newRow(qPrintable(name)) << command << macs;
    }

    /// Every model runs in float32. One of each kind also runs in 16 bits, both cast and under autocast.
    static void addWellKnownModels() {
        const QStringList profile{"profile", "--warmup", "0", "--repeat", "1"};
        const QStringList train{"train", "--epochs", "1", "--steps", "1"};
        const QStringList oneOfEachKind{"resnet18", "gpt2", "lstm", "reused"};
        const QDir folder(qEnvironmentVariable("LAYERSCOPE_MODELS_DIR", fixture("well_known")));
        const QStringList files = folder.entryList({"*.pt2", "*.script.pt"});
        QVERIFY(files.size() >= 2 * 13 - 1); // the real YOLO cannot be traced
        for (const QString& file : files) {
            const QString model = file.section('.', 0, 0);
            const auto add = [&](const QStringList& task, const QStringList& precision = {}) {
                addRow((QStringList{task.first(), file} + precision).join(' '),
                       task + precision << folder.filePath(file),
                       readJson(folder.filePath(model + ".expected.json")).value("macs"));
            };
            add(profile);
            if (file.endsWith(".pt2") || oneOfEachKind.contains(model))
                add(train);
            if (oneOfEachKind.contains(model))
                add(profile, {"--dtype", "bfloat16"});
            if (oneOfEachKind.contains(model) && model != "lstm") { // PyTorch's own fails on a CPU without bfloat16
                add(profile, {"--autocast", "bf16"});
                add(train, {"--amp", "bf16"});
            }
        }
    }

    static void addOtherSettings() {
        const QString sample = QCoreApplication::applicationDirPath() + "/../share/layerscope/sample.pt";
        addRow("sub-graphs", {"profile", fixture("dynamic.pt2"), "--repeat", "1"});
        addRow("a guess that fails", {"profile", fixture("needs_32.pt"), "--repeat", "1"});
        addRow("microbatches and a sweep",
               {"profile", sample, "--batch", "5", "--microbatch", "2", "--sweep", "1,4", "--repeat", "1"});
        addRow("bfloat16 on a device",
               QStringList{"profile", fixture("language.script.pt"), "--dtype", "bfloat16", "--repeat", "2"} +
                   onTestDevice());
        addRow("training on a device",
               QStringList{"train", fixture("convnet.pt2"), "--epochs", "1", "--steps", "2", "--amp", "bf16"} +
                   onTestDevice());
        addRow("training on data",
               {"train", fixture("engine/classifier.pt"), "--input", "file:" + fixture("engine/data.pt"), "--batch",
                "4", "--epochs", "1", "--steps", "3", "--optimizer", "sgd", "--freeze", "bias"});
        addRow("a checkpoint", {"profile", fixture("built/own.ckpt"), "--model",
                                fixture("built/users_code.py") + ":Net(6)", "--input", "5x3", "--repeat", "1"});
    }

    /// "" if they are within a thousandth. Python's optimizers keep a scalar for each parameter.
    static QString gapInBytes(const QString& key, const QJsonValue& python, const QJsonValue& worker) {
        const qint64 gap = python[key].toInteger() - worker[key].toInteger();
        return std::abs(gap) < 128 + worker[key].toInteger() / 1000
                   ? ""
                   : QString("%1 is %2 in Python and %3 in the worker. ")
                         .arg(key)
                         .arg(python[key].toInteger())
                         .arg(worker[key].toInteger());
    }

    QTemporaryDir m_folder;
    const ScopedVariable m_cache{"XDG_CACHE_HOME", m_folder.filePath("cache")};

private slots:
    void initTestCase() { QVERIFY(QDir::setCurrent(m_folder.path())); }

    void theyAgree_data() {
        QTest::addColumn<QStringList>("command");
        QTest::addColumn<QJsonValue>("macs");
        addWellKnownModels();
        addOtherSettings();
    }

    void theyAgree() {
        QFETCH(QStringList, command);
        QFETCH(const QJsonValue, macs);
        command << "--format"
                << "json"
                << "--threads"
                << "1"
                << "--python" << scriptPython() << "--engine";
        const auto [inPython, inWorker] = cliTwice(command + QStringList{"python"}, command + QStringList{"libtorch"});
        VERIFY_SUCCEEDED(inPython);
        VERIFY_SUCCEEDED(inWorker);
        const QJsonObject python = inPython.json();
        const QJsonObject worker = inWorker.json();
        QCOMPARE(python["engine"], "python");
        QCOMPARE(worker["engine"], "libtorch");
        if (!macs.isNull())
            QCOMPARE(python["macs"], macs);
        QCOMPARE(layerCounts(python), layerCounts(worker));
        for (const char* key : {"inputs", "device", "dtype", "microbatch", "trainable_params", "loss", "weight_bytes"})
            QCOMPARE(python[key], worker[key]);
        QCOMPARE(figuresOf(python["sweep"], "batch"), figuresOf(worker["sweep"], "batch"));
        QVERIFY(python["latency_ms"].toDouble() > 0 && python["layers"][0]["time_ms"].toDouble() > 0);
        QCOMPARE(gapInBytes("peak_bytes", python, worker) + gapInBytes("saved_bytes", python, worker) +
                     gapInBytes("peak_allocated_bytes", python["epochs"][0], worker["epochs"][0]),
                 "");
        const double loss = worker["epochs"][0]["mean_loss"].toDouble();
        const bool isRandom = inWorker.out.contains("dropout"); // the engines draw other masks
        QVERIFY(std::abs(python["epochs"][0]["mean_loss"].toDouble() - loss) < 1e-3 + (isRandom ? 0.05 * loss : 0));
        QVERIFY(!QFile::exists("unpickled"));
    }
};

QTEST_GUILESS_MAIN(TestBothEngines)
#include "test_both_engines.moc"
