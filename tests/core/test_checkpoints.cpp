// Checkpoints in every container and wrapping, and the values of their tensors.
#include "core/formats/pickle/safe_imports.h"
#include "core/formats/read_model.h"
#include "core/report/file_report.h"
#include "tests/support/command_line.h"
#include "tests/support/profiling.h"

#include <QJsonArray>
#include <QTemporaryDir>

using namespace layerscope;
using namespace layerscope::test;

class TestCheckpoints : public QObject {
    Q_OBJECT

private slots:
    /// Conv2d(1, 2, 3) and BatchNorm2d(2).
    void findsTheSameModel_data() {
        QTest::addColumn<QString>("file");
        for (const char* file : {"zip2.pt",
                                 "zip3.pt",
                                 "zip4.pt",
                                 "zip5.pt",
                                 "legacy1.pt",
                                 "legacy2.pt",
                                 "legacy4.pt",
                                 "plain.pkl",
                                 "model.safetensors",
                                 "rezipped.zip",
                                 "flat.zip",
                                 "wrapped.zip",
                                 "shards",
                                 "shards/model.safetensors.index.json",
                                 "bin_shards/",
                                 "several.pt",
                                 "any_key.pt",
                                 "prefixed.pt",
                                 "nested_dicts.pt",
                                 "best.pt",
                                 "parallel.pt",
                                 "graph_module.pt",
                                 "meta.pt",
                                 "calls.pt"})
            QTest::newRow(file) << fixture("kinds/") + file;
    }

    void findsTheSameModel() {
        QFETCH(const QString, file);
        const Outcome outcome = inspect(file);
        VERIFY_RAN(outcome);
        QCOMPARE(outcome.sizes("conv").params, 2 * 9 + 2);
        QCOMPARE(outcome.sizes().params, 20 + 4);
        QCOMPARE(outcome.sizes().buffers, 2 + 2 + 1);
        const QJsonObject check = cli({"inspect", file, "--check-weights", "--format", "json"}).json();
        QVERIFY(check["checked"].toInt() + check["skipped"].toInt() >= 7);
        QCOMPARE(check["skipped"].toInt() > 0, file.endsWith("meta.pt") || file.endsWith(".pkl"));
    }

    void switchesBetweenParts() {
        const QStringList command{"inspect", fixture("kinds/several.pt"), "--format", "json"};
        const QJsonObject main = cli(command).json();
        QCOMPARE(main["part"], "model");
        QCOMPARE(main["parts"].toArray().size(), 3);
        QCOMPARE(main["bytes"]["weight_bytes"], 28 * 4 + 8);
        QCOMPARE(main["bytes"]["optimizer_bytes"], (2 * 24 + 4) * 4); // two moments, and a step for each tensor
        QCOMPARE(main["bytes"]["file_bytes"], QFileInfo(command[1]).size());
        QCOMPARE(cli(command + QStringList{"--part", "head"}).json()["params"], 2 * 3 + 3);
        VERIFY_CONTAINS(cli(command + QStringList{"--part", "optimizer"}).err, "Its models are: model, head, ema");
        const auto values = records(cli({"inspect", command[1], "--by", "value", "--format", "csv"}).out);
        QCOMPARE(recordFor(values, "epoch")["value"], "7");
        QCOMPARE(recordFor(values, "best")["value"], "0.75");
        QCOMPARE(recordFor(values, "args.lr")["value"], "0.01");
        QCOMPARE(inspect(fixture("kinds/optimizer.pt")).sizes().params, 0);
    }

    void readsPickledModules() {
        const Model model = readModel(fixture("kinds/best.pt").toStdString());
        QCOMPARE(model.tree.layers().at(1).type, "Conv2d");
        VERIFY_CONTAINS(QString::fromStdString(model.tree.layers()[1].settings), "out_channels=2, kernel_size=(3, 3)");
        QCOMPARE(model.savedPrecision(), DType::Float16);
        const Outcome looped = inspect(fixture("kinds/looped.pt"));
        QCOMPARE(looped.sizes().params, 6);
        QCOMPARE(looped.run->layers.size(), 5U);
    }

    void countsPackedWeights() {
        for (const char* file : {"kinds/quantized_state.pt", "kinds/quantized_module.pt"})
            QCOMPARE(inspect(fixture(file)).sizes("0").params, 8 * 4 + 4);
    }

    void sortsNumbersNaturally() {
        const Outcome outcome = inspect(fixture("kinds/unsorted.pt"));
        QCOMPARE(outcome.run->layers.at(3).path + outcome.run->layers.at(4).path, "blocks.2blocks.10");
    }

    /// Conv2d(1, 2, 3), BatchNorm2d(2) and Linear(2, 3) on 1×1×6×6, saved by those versions of PyTorch.
    void opensOldExports() {
        for (const QString version : {"2.3", "2.7", "2.8"}) {
            const Outcome outcome = profile(testData("exports/torch-" + version + ".pt2"));
            VERIFY_RAN(outcome);
            QCOMPARE(outcome.sizes().params, 20 + 4 + 9);
            QCOMPARE(outcome.costs("conv").macs, 2 * 4 * 4 * 9);
        }
        QCOMPARE(inspect(testData("exports/torch-2.1.pt2")).sizes("L__self___fc").params, 9);
    }

    void statisticsAreThoseOfPyTorch() {
        const QJsonObject all = readJson(fixture("tensors.json"));
        QVERIFY(all.size() > 25);
        for (const QString& name : all.keys()) {
            const bool inLegacy = QStringList{"stepped", "faulty", "coo", "int16"}.contains(name);
            for (const QString& file : QStringList{"tensors.pt", "tensors_legacy.pt"}.mid(0, inLegacy ? 2 : 1)) {
                const QJsonObject ours = cli({"inspect", fixture(file), "--tensor", name, "--format", "json"}).json();
                const QJsonObject expected = all[name].toObject();
                for (const char* key : {"count", "zeros", "nan", "inf", "min", "max", "mean"}) {
                    const double value = expected[key].toDouble();
                    QVERIFY2(std::abs(ours[key].toDouble(-7) - value) <= 1e-6 * std::abs(value) + 1e-8,
                             qPrintable(name + " " + key));
                }
                QVERIFY(!expected.contains("histogram") || ours["histogram"] == expected["histogram"]);
            }
        }
    }

    void theSafeListIsPyTorchs() {
        const QStringList names = readJson(fixture("safe_imports.json")).keys();
        QVERIFY(names.size() > 100);
        for (const QString& name : names)
            QVERIFY2(isSafeImport(name.toStdString()), qPrintable(name));
        QVERIFY(!isSafeImport("torch.load") && !isSafeImport("builtins.getattr") &&
                !isSafeImport("torch.storage._load_from_bytes"));
    }

    void aPickleThatCallsAFunctionIsFlaggedAndHasNoEffect() {
        const QTemporaryDir folder;
        const QString before = QDir::currentPath();
        QDir::setCurrent(folder.path());
        const Result result = cli({"inspect", fixture("kinds/calls.pt"), "--format", "json"});
        QDir::setCurrent(before);
        QCOMPARE(result.json()["imports"][0], QJsonValue(QJsonObject{{"name", "posix.mkdir"}, {"safe", false}}));
        VERIFY_CONTAINS(result.err, "posix.mkdir");
        QVERIFY(QDir(folder.path()).isEmpty());
    }

    void namesWhatIsWrongWithShards() {
        const QTemporaryDir folder;
        const QString second = "model-00002-of-00002.safetensors";
        const auto copy = [&](const QString& name) {
            writeFile(folder.filePath(name), readFile(fixture("kinds/shards/" + name)));
        };
        copy("model-00001-of-00002.safetensors");
        VERIFY_CONTAINS(inspect(folder.path()).error, "index");
        copy("model.safetensors.index.json");
        VERIFY_CONTAINS(inspect(folder.path()).error, "missing: " + second);
        writeFile(folder.filePath(second), "version https://git-lfs.github.com/spec/v1\n");
        VERIFY_CONTAINS(inspect(folder.path()).error, second + " does not open. It is a Git LFS pointer");
        VERIFY_CONTAINS(inspect(fixture("kinds/shards/" + second)).warnings(), "one shard");
    }
};

QTEST_GUILESS_MAIN(TestCheckpoints)
#include "test_checkpoints.moc"
