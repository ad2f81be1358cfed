// Hybrids, mixtures, quantized folders, vision-language and diffusion models, against their own libraries and plain
// arithmetic. tests/language/todays_models.py writes them.
#include "tests/support/command_line.h"

#include <QtCore>

#include <cmath>

using namespace layerscope::test;

class TestTodaysModels : public QObject {
    Q_OBJECT

    static QString file(const QString& name) {
        return QDir::isAbsolutePath(name) ? name : fixture("../todays/" + name);
    }
    static QJsonObject expected(const QString& key) { return readJson(file("expected.json"))[key].toObject(); }

    static Result run(const QString& command, const QString& model, const QString& options) {
        return cli(QStringList{command, file(model), "--format", "json"} + options.split(' ', Qt::SkipEmptyParts));
    }

    static QJsonObject report(const QString& command, const QString& model, const QString& options) {
        const Result result = run(command, model, options);
        if (result.status != 0)
            qWarning("%s", qPrintable(result.err));
        return result.json();
    }

    static QJsonObject layer(const QJsonObject& report, const QString& path) {
        for (const auto& each : report["layers"].toArray()) {
            if (each.toObject()["path"] == path)
                return each.toObject();
        }
        return {};
    }

    static QString warnings(const QJsonObject& report) {
        return report["warnings"].toVariant().toStringList().join(' ');
    }

    /// FlopCounterMode and Layerscope differ in the few products that make rotary angles.
    static bool isNear(const QJsonValue& ours, const QJsonValue& theirs) {
        return std::abs(ours.toDouble() / theirs.toDouble() - 1) < 0.001;
    }

    /// A folder whose config has 2 blocks, 256 features in 4 heads, 512 in its MLP, 1,024 words, and those settings.
    QString folderWith(const QByteArray& settings) {
        const QString folder = m_home.filePath("own");
        QDir(folder).removeRecursively();
        QDir().mkpath(folder);
        writeFile(folder + "/config.json", R"({"vocab_size": 1024, "hidden_size": 256, "intermediate_size": 512,
            "num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 64,
            "max_position_embeddings": 4096, )" +
                                               settings + "}");
        return folder;
    }

    QTemporaryDir m_home;
    const ScopedVariable m_cache{"XDG_CACHE_HOME", m_home.filePath("cache")};
    const ScopedVariable m_config{"XDG_CONFIG_HOME", m_home.filePath("config")};
    // The helper sets these two before it imports transformers, and here that is imported ahead.
    const ScopedVariable m_offline{"HF_HUB_OFFLINE", "1"};
    const ScopedVariable m_noHubKernels{"USE_HUB_KERNELS", "NO"};
    const ScopedVariable m_warm{"WARM_PYTHON_MODULES", "torch.export._trace transformers.models.llama.modeling_llama"};
    const ScopedVariable m_path{"PATH", QFileInfo(fixturePython()).path() + ":" + qEnvironmentVariable("PATH")};

private slots:
    void cachesAreThoseOfTransformers_data() {
        QTest::addColumn<qint64>("tokens");
        QTest::newRow("nemotron_h") << qint64{272}; // two chunks and a part of one
        QTest::newRow("mamba2") << qint64{128};
        QTest::newRow("qwen3_5_text") << qint64{64};
        QTest::newRow("deepseek_v32") << qint64{256};
    }

    void cachesAreThoseOfTransformers() {
        QFETCH(qint64, tokens);
        const QJsonObject theirs = expected(QTest::currentDataTag());
        const QJsonObject ours =
            report("forecast", QTest::currentDataTag(), QString("--serve --gpu H100 --tokens %1").arg(tokens));
        for (const char* key : {"params", "kv_bytes_per_token", "state_bytes"})
            QCOMPARE(ours[key], theirs[key]);
        const qint64 state = theirs["state_bytes"].toInteger();
        QCOMPARE(ours["kv_bytes_per_sequence"], tokens * theirs["kv_bytes_per_token"].toInteger() + state);
        QCOMPARE(ours["left_out"].toString().contains("recurrent state"), state > 0);
        QCOMPARE(ours["left_out"].toString().contains("indexers"), state == 0);
    }

    void expertsThatAreAllMultipliedCountAsRouted() {
        const QJsonObject theirs = expected("llama4_text");
        const qint64 idle = qint64{2} * 15 * 3 * 64 * 128;
        const QJsonObject served = report("forecast", "llama4_text", "--serve --tokens 128");
        QCOMPARE(served["active_params"], theirs["params"].toInteger() - idle);
        QVERIFY(isNear(served["macs"], theirs["dense_macs"].toInteger() - 128 * idle));
        const QJsonObject trained = report("forecast", "llama4_text", "--tokens 128");
        QVERIFY(trained["backward_macs"].toDouble() < 2.2 * served["macs"].toDouble());
        VERIFY_CONTAINS(warnings(trained), "multiplies every token by every expert");
    }

    void expertsInALoopCountAsRouted() {
        const QString folder = folderWith(R"("model_type": "jetmoe", "kv_channels": 64, "num_local_experts": 8,
                                             "num_experts_per_tok": 2)");
        QCOMPARE(layer(report("profile", folder, "--dry"), "model.layers.0.mlp")["macs"],
                 128 * (2 * 3 * 256 * 512 + 256 * 8));
    }

    void quantizationIsReadWhereverItIsStated_data() {
        QTest::addColumn<QByteArray>("inConfig");
        QTest::addColumn<QString>("name");
        QTest::addColumn<QByteArray>("beside");
        QTest::addColumn<double>("bitsInAttention");
        QTest::addColumn<double>("bitsInMlp");
        QTest::addColumn<int>("cacheWidth");
        const auto row = [](const char* tag, const char* inConfig, const char* name, const char* beside) -> auto& {
            return QTest::newRow(tag) << QByteArray(inConfig) << name << QByteArray(beside);
        };
        row("Model Optimizer", "", "hf_quant_config.json",
            R"({"quantization": {"quant_algo": "FP8", "kv_cache_quant_algo": "FP8"}})")
            << 8.0 << 8.0 << 1;
        row("nvfp4", "", "hf_quant_config.json",
            R"({"quantization": {"quant_algo": "NVFP4", "exclude_modules": ["model.layers.*.self_attn*"]}})")
            << 16.0 << 4 + 8.0 / 16 << 2;
        row("AutoGPTQ", "", "quantize_config.json", R"({"bits": 4, "group_size": 32})")
            << 4 + 20.0 / 32 << 4 + 20.0 / 32 << 2;
        row("compressed-tensors", R"(, "compression_config": {"ignore": ["re:.*mlp.*_proj$"],
            "config_groups": {"group_0": {"weights": {"num_bits": 8, "type": "float", "strategy": "tensor"}}}})",
            "unread.json", "")
            << 8.0 << 16.0 << 2;
    }

    void quantizationIsReadWhereverItIsStated() {
        QFETCH(QByteArray, inConfig);
        QFETCH(QString, name);
        QFETCH(QByteArray, beside);
        QFETCH(double, bitsInAttention);
        QFETCH(double, bitsInMlp);
        QFETCH(int, cacheWidth);
        const QString folder = folderWith(R"("model_type": "llama")" + inConfig); // with no precision
        writeFile(folder + "/" + name, beside);
        const double bytes = 2 * (2 * 256 * 256 + 2 * 128 * 256) * bitsInAttention / 8 +
                             2 * 3 * 256 * 512 * bitsInMlp / 8 + 2 * (2 * 1024 * 256 + 5 * 256);
        const QJsonObject ours = report("forecast", folder, "--serve");
        QVERIFY(std::abs(ours["weight_bytes"].toDouble() - bytes) < 400); // its rotary frequencies, and single scales
        QCOMPARE(ours["kv_bytes_per_token"], 2 * 2 * 128 * cacheWidth);
    }

    void mxfp4IsForExpertsWhichAServerPads() {
        const QString folder = folderWith(R"("model_type": "gpt_oss", "num_local_experts": 4, "num_experts_per_tok": 2,
            "intermediate_size": 320, "quantization_config": {"quant_method": "mxfp4"})");
        const QJsonObject ours = report("forecast", folder, "--serve --tokens 256");
        QCOMPARE(ours["kv_bytes_per_token"], 2 * 2 * 128 * 2);
        const qint64 rest = ours["params"].toInteger() - qint64{2} * 4 * 3 * 256 * 320;
        const qint64 padded = qint64{2} * 4 * 3 * 256 * 384;
        QVERIFY(std::abs(ours["weight_bytes"].toInteger() - (2 * rest + padded * 17 / 32)) < 400);
    }

    void aServerHoldsRotaryTablesForAllPositions() {
        const QString folder = folderWith(R"("model_type": "gemma3_text", "dtype": "bfloat16", "sliding_window": 128,
            "num_hidden_layers": 5, "sliding_window_pattern": 2,
            "rope_scaling": {"rope_type": "linear", "factor": 8.0})");
        const QJsonObject ours = report("forecast", folder, "--serve --gpu L4 --memory-fraction 0.5");
        const qint64 tables = qint64{1 + 8} * 4096 * 64 * 2;
        QCOMPARE(ours["rotary_bytes"], tables);
        QCOMPARE(ours["loaded_bytes"], ours["weight_bytes"].toInteger() + tables);
        QCOMPARE(ours["loaded_bytes"].toInteger() + ours["split"]["working_bytes"].toInteger() +
                     ours["kv_bytes"].toInteger(),
                 ours["capacity_bytes"].toInteger() / 2);
        VERIFY_CONTAINS(ours["left_out"].toString(), "vLLM adds unused layers");
    }

    void aVisionLanguageModelGetsAnImage_data() {
        QTest::addColumn<QString>("command");
        QTest::addColumn<QString>("options");
        QTest::newRow("llava") << "profile"
                               << "--input input_ids=1x144:int64 --input pixel_values=1x3x56x56 --repeat 1";
        QTest::newRow("gemma3") << "forecast"
                                << "--optimizer sgd";
        QTest::newRow("qwen2_5_vl") << "profile"
                                    << "--dry";
    }

    void aVisionLanguageModelGetsAnImage() {
        QFETCH(QString, command);
        QFETCH(QString, options);
        const QJsonObject theirs = expected(QTest::currentDataTag());
        const QJsonObject ours = report(command, QTest::currentDataTag(), options);
        QCOMPARE(ours["params"], theirs["params"]);
        QVERIFY(isNear(ours["macs"], theirs["macs"]));
        QVERIFY(isNear(layer(ours, theirs["tower"].toString())["macs"], theirs["tower_macs"]));
    }

    void aPartThatDidNotRunHasNoCosts() {
        const QJsonObject ours = report("profile", "llava", "--dry --input input_ids=1x32");
        const QJsonObject tower = layer(ours, "model.vision_tower");
        QVERIFY(tower["params"].toInteger() > 0 && !tower["macs"].isDouble());
        VERIFY_CONTAINS(warnings(ours), "model.vision_tower, model.multi_modal_projector did not run");
    }

    void aWrongInputNamesItsLayer() {
        VERIFY_CONTAINS(run("forecast", "vit/config.json", "--input 1x3x70x70").err,
                        "Its layer vit.embeddings (ViTEmbeddings) does not take the input 1x3x70x70");
    }

    void aShapeRuleHoldsForLargeTensors() {
        // Its std is over 4,096 by 16,384 values.
        QCOMPARE(report("forecast", "gemma3n_text", "--serve --tokens 4096")["params"],
                 expected("gemma3n_text")["params"]);
    }

    void layersHaveThePathsOfTheLiveModel() {
        const QJsonObject ours = report("profile", "vit", "--dry");
        for (const auto& path : expected("vit")["linear_layers"].toArray())
            QVERIFY2(layer(ours, path.toString())["macs"].toInteger() > 0, qPrintable(path.toString()));
    }

    void aPipelineOpensItsDenoiser() {
        const ScopedVariable packages("PYTHONPATH", file("packages") + ":" + qEnvironmentVariable("PYTHONPATH"));
        const QJsonObject unet = report("profile", "pipeline", "--dry");
        VERIFY_CONTAINS(warnings(unet), "leave out its vae");
        const QJsonObject vae = report("profile", "pipeline/model_index.json", "--dry --part vae");
        for (const char* key : {"params", "macs"}) {
            QCOMPARE(unet[key], expected("unet")[key]);
            QCOMPARE(vae[key], expected("vae")[key]);
        }
        VERIFY_CONTAINS(run("profile", "pipeline", "--dry --part text").err, "It has: unet, vae.");
    }
};

QTEST_GUILESS_MAIN(TestTodaysModels)
#include "test_todays_models.moc"
