// Models as people really save them: pruned, normalised, quantized, sharded, sparse, complex, or from an older PyTorch.
#include "core/formats/read_model.h"
#include "core/formats/values/tensor_values.h"
#include "core/jobs/launch/python_query.h"
#include "tests/support/command_line.h"
#include "tests/support/profiling.h"
#include "tests/support/recorded_script.h"

#include <QTemporaryDir>

#include <filesystem>

using namespace layerscope;
using namespace layerscope::test;

namespace {

QString everyday(const QString& name) {
    return fixture("everyday/" + name);
}

qint64 truth(const QString& model, const QString& key) {
    return readJson(everyday("truth.json"))[model].toObject()[key].toInteger(-1);
}

QStringList counting(const QString& file, const QStringList& more = {}) {
    return QStringList{"profile", everyday(file), "--repeat", "0", "--format", "json"} + more;
}

} // namespace

class TestEverydayModels : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;
    const ScopedVariable m_cache{"XDG_CACHE_HOME", m_folder.filePath("cache")};
    const ScopedVariable m_python{"LAYERSCOPE_PYTHON", fixturePython()};

private slots:
    void masksAndVectorsAreNoParameters() {
        const Sizes normed = inspect(everyday("normed.pth")).sizes();
        QCOMPARE(normed.params, truth("normed", "params"));
        QCOMPARE(normed.buffers, truth("normed", "buffers"));
        const Outcome pruned = inspect(everyday("pruned.pth"));
        QCOMPARE(pruned.sizes().params, truth("pruned", "params"));
        QCOMPARE(pruned.sizes().pruned, truth("pruned", "zeros"));
        QCOMPARE(pruned.sizes("features.0").pruned, 64 * 27 / 2);
    }

    void architecturesAreRecognisedThroughPruningAndQuantization() {
        const auto [pruned, quantized] =
            cliTwice(counting("pruned.pth"), counting("int8.pth", {"--input", "1x3x64x64"}));
        VERIFY_SUCCEEDED(pruned);
        QCOMPARE(pruned.json()["params"].toInteger(), truth("pruned", "params"));
        QCOMPARE(pruned.json()["macs"].toInteger(), truth("pruned", "macs")); // at the size that it has saved
        VERIFY_CONTAINS(pruned.err, "in its args.img_size");
        QVERIFY(std::abs(pruned.json()["sparsity_percent"].toDouble() - 49.4) < 0.1);
        QVERIFY(pruned.json()["missing_keys"].toArray().isEmpty() &&
                pruned.json()["unexpected_keys"].toArray().isEmpty());
        VERIFY_SUCCEEDED(quantized);
        QCOMPARE(quantized.json()["params"].toInteger(), truth("int8", "params"));
        QCOMPARE(quantized.json()["macs"].toInteger(), truth("int8", "macs"));
        QCOMPARE(quantized.json()["dtype"], "int8");
    }

    void quantizedGraphsAreCountedInBothEngines() {
        const QList<std::pair<QString, qint64>> models{{"int8.pt", truth("int8", "macs")},
                                                       {"tagger_int8.pt", 10 * (64 * (8 + 16) + 16 * 4)}};
        for (const auto& [file, macs] : models) {
            const auto [worker, python] = cliTwice(counting(file), counting(file, {"--engine", "python"}));
            for (const Result& result : {worker, python}) {
                VERIFY_SUCCEEDED(result);
                const QJsonObject report = result.json();
                QCOMPARE(report["macs"].toInteger(), macs);
                QVERIFY2(report["uncounted"].toArray().isEmpty(), qPrintable(result.err));
                QVERIFY(report["peak_bytes"].toInteger() > report["weight_bytes"].toInteger());
            }
        }
        for (const QString name : {"float", "int8"})
            VERIFY_SUCCEEDED(cli(counting(name + ".pt", {"--save", m_folder.filePath(name + ".lsrun")})));
        const QString compared =
            cli({"compare", m_folder.filePath("float.lsrun"), m_folder.filePath("int8.lsrun")}).out;
        QVERIFY2(compared.contains(QRegularExpression("precision.*float32.*int8")), qPrintable(compared));
    }

    void aDistributedCheckpointOpensWhole() {
        for (const QString part : {"", "/__0_0.distcp", "/.metadata"})
            QCOMPARE(inspect(everyday("distributed" + part)).sizes().params, truth("distributed", "params"));
        const auto contents = readModel(everyday("distributed").toStdString()).contents;
        QVERIFY(contents->shares.optimizer > 2 * 4 * truth("distributed", "params"));
        const auto halves =
            std::ranges::find_if(contents->tensors, [](const auto& it) { return it.parts.size() == 2; });
        QVERIFY(halves != contents->tensors.end());
        const auto statistics = tensorStatistics(*contents, *halves, [](double) { return true; });
        QVERIFY(statistics && statistics->mean == (64 * 27 - 1) / 2.0); // it counts up from 0

        const Result built = cli(counting("distributed", {"--input", "1x3x64x64"}));
        VERIFY_SUCCEEDED(built);
        QCOMPARE(built.json()["macs"].toInteger(), truth("pruned", "macs"));

        QVERIFY(QDir().mkpath(m_folder.filePath("partial")));
        QVERIFY(QFile::copy(everyday("distributed/.metadata"), m_folder.filePath("partial/.metadata")));
        VERIFY_CONTAINS(inspect(m_folder.filePath("partial/.metadata")).error, "__0_0.distcp is missing");
    }

    void onlyTheStoredValuesOfSparseTensorsCount() {
        constexpr qint64 macs = 200 * 16 * 8 + 400 * 8;
        const QList<std::pair<QString, QString>> runs{{"graph.pt", "file:" + everyday("coo.pt")},
                                                      {"graph.pt", "file:" + everyday("csr.pt")},
                                                      {"graph_of_edges.pt", "file:" + everyday("edges.pt")},
                                                      {"fixed_graph.pt", "200x16"}};
        for (const auto& [file, inputs] : runs) {
            for (const bool dry : {false, true}) {
                const Outcome outcome = profile(everyday(file), {.inputs = inputs, .dry = dry});
                VERIFY_RAN(outcome);
                QCOMPARE(outcome.costs().macs, macs);
                QVERIFY2(outcome.costs().uncounted.empty(), qPrintable(outcome.warnings()));
            }
        }
        QCOMPARE(
            cli(counting("graph.pt", {"--input", runs[0].second, "--engine", "python"})).json()["macs"].toInteger(),
            macs);
    }

    void aComplexMacIsEightFlops() {
        const Costs costs = profile(everyday("spectral.pt2")).costs();
        QCOMPARE(costs.macs, 4 * 6 * 16 * 9);
        QCOMPARE(costs.flops, 8 * costs.macs + (4 + 6) * 256 * 8 * 5 / 2); // and ten real transforms of 256 points
    }

    void olderExportsPutCostsOnRealLayers() {
        const auto older = [](const QString& name) { return profile(testData("exports/torch-2.5-" + name + ".pt2")); };
        const Outcome sequential = older("sequential");
        VERIFY_RAN(sequential);
        QCOMPARE(sequential.run->layers.size(), 5U);
        QCOMPARE(sequential.costs("0").macs, 5 * 8 * 16);
        QCOMPARE(sequential.costs("2.0").macs, 5 * 16 * 4);

        const Outcome encoder = older("encoder");
        VERIFY_RAN(encoder);
        QCOMPARE(encoder.costs("layers.1.self_attn").macs, 4 * 5 * 8 * 8 + 2 * 5 * 5 * 8);
        QCOMPARE(encoder.costs("layers.1.linear2").macs, 5 * 16 * 8);
        QVERIFY(!encoder.layer("layers.0.dropout").costs);

        const Outcome nested = older("nested");
        VERIFY_RAN(nested);
        for (const char* path : {"blocks.1.0", "d.a b", "seq.0"})
            QCOMPARE(nested.costs(path).macs, 5 * 8 * 8);
        QCOMPARE(nested.costs("enc.layers.0.linear1").macs, 5 * 8 * 16);
    }

    void theNearestPyTorchIsPreferredUnlessOneIsActivated() {
        const QString ours = cli({"devices", "--format", "json"}).json()["libtorch"].toString();
        const QList<Interpreter> found{{"/stray/bin/python", "3.11", {{"torch", "2.5.1"}}},
                                       {"/near/bin/python", "3.12", {{"torch", ours + "+cpu"}}}};
        QCOMPARE(rankedByModules(found, {}).first().path, "/near/bin/python");
        const ScopedVariable activated("CONDA_PREFIX", "/stray");
        QCOMPARE(rankedByModules(found, {}).first().path, "/stray/bin/python");
    }

    void aNameThatIsNotUtf8IsRefusedWithItsCause() {
        std::filesystem::copy(everyday("spectral.pt2").toStdString(), m_folder.path().toStdString() + "/caf\xe9.pt2");
        // As Qt hands it on, from a drop or a dialog.
        const Result replaced = cli({"profile", m_folder.filePath("caf\ufffd.pt2"), "--dry"});
        const Result raw = runProgram({"sh", "-c", R"("$0" profile "$1"/caf*.pt2 --dry)", program(), m_folder.path()});
        const Result written = runProgram({"sh", "-c", R"sh("$0" inspect "$2" -o "$1/$(printf 'caf\351.txt')")sh",
                                           program(), m_folder.path(), everyday("spectral.pt2")});
        for (const Result& result : {replaced, raw, written}) {
            QCOMPARE(result.status, 1);
            VERIFY_CONTAINS(result.err, "is not UTF-8");
        }
        QVERIFY(QFile::copy(everyday("spectral.pt2"), m_folder.filePath("caf\u00e9 \ufffd.pt2")));
        const Result valid = cli({"profile", m_folder.filePath("caf\u00e9 \ufffd.pt2"), "--dry", "--format", "json"});
        QCOMPARE(valid.json()["macs"].toInteger(), 4 * 6 * 16 * 9);
    }
};

QTEST_GUILESS_MAIN(TestEverydayModels)
#include "test_everyday_models.moc"
