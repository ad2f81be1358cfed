// Fine-tuning and serving, against PyTorch, transformers and peft on tiny models. tests/language writes those.
#include "tests/support/command_line.h"

#include <QtCore>

#include <cmath>

using namespace layerscope::test;

class TestLanguage : public QObject {
    Q_OBJECT

    static QString file(const QString& name) {
        return QDir::isAbsolutePath(name) ? name : fixture("../language/" + name);
    }
    static QJsonObject expected(const char* key) { return readJson(file("expected.json"))[key].toObject(); }

    static QJsonObject report(const QString& command, const QString& model, const QString& options) {
        const Result result =
            cli(QStringList{command, file(model), "--format", "json"} + options.split(' ', Qt::SkipEmptyParts));
        if (result.status != 0)
            qWarning("%s", qPrintable(result.err));
        return result.json();
    }

    static QJsonObject training(const QString& options, const QString& model = "llama") {
        return report("forecast", model, "--batch 4 --tokens 128 --attention eager " + options);
    }

    /// Without cuBLAS's two workspaces, which a CPU does not have.
    static double tensorPeakOf(const QJsonObject& forecast) {
        return forecast["peak_allocated_bytes"].toDouble() - 2 * 8'519'680;
    }
    static qint64 part(const QJsonObject& forecast, const char* key) { return forecast["split"][key].toInteger(); }

    /// A copy of that model's config, with these settings.
    QString changed(const QString& model, const QJsonObject& settings) {
        QJsonObject config = readJson(file(model + "/config.json"));
        for (const QString& key : settings.keys())
            config[key] = settings[key];
        const QString folder = m_home.filePath(QString::number(++m_copies));
        QDir().mkpath(folder);
        writeFile(folder + "/config.json", QJsonDocument(config).toJson());
        return folder;
    }

    int m_copies = 0;
    QTemporaryDir m_home;
    const ScopedVariable m_cache{"XDG_CACHE_HOME", m_home.filePath("cache")};
    const ScopedVariable m_config{"XDG_CONFIG_HOME", m_home.filePath("config")};
    const ScopedVariable m_hub{"HF_HUB_CACHE", m_home.filePath("hub")};
    // The helper sets these two before it imports transformers, and here that is imported ahead.
    const ScopedVariable m_offline{"HF_HUB_OFFLINE", "1"};
    const ScopedVariable m_noHubKernels{"USE_HUB_KERNELS", "NO"};
    const ScopedVariable m_warm{"WARM_PYTHON_MODULES", "torch.export._trace transformers.models.llama.modeling_llama"};
    const ScopedVariable m_path{"PATH", QFileInfo(fixturePython()).path() + ":" + qEnvironmentVariable("PATH")};

private slots:
    void tensorsAreThoseOfPyTorch_data() {
        QTest::addColumn<QString>("options");
        QTest::newRow("plain") << "";
        QTest::newRow("recompute") << "--recompute";
        QTest::newRow("lora") << "--lora 8 --lora-targets q_proj,v,mlp.down_proj";
        QTest::newRow("fsdp") << "--gpus 2 --shard fsdp";
    }

    void tensorsAreThoseOfPyTorch() {
        QFETCH(QString, options);
        const QJsonObject ours = training(options);
        const QJsonObject theirs = expected(QTest::currentDataTag());
        QCOMPARE(ours["trainable_params"], theirs["trainable_params"]);
        QCOMPARE(part(ours, "weight_bytes"), theirs["weight_bytes"].toInteger());
        QCOMPARE(part(ours, "optimizer_bytes"), theirs["optimizer_bytes"].toInteger());
        const double ratio = tensorPeakOf(ours) / theirs["peak_bytes"].toDouble();
        qInfo("Our peak over PyTorch's: %.3f", ratio);
        QVERIFY(std::abs(ratio - 1) < 0.02);
    }

    void eachOptionChangesItsOwnPart() {
        const qint64 params = expected("llama")["params"].toInteger();
        const qint64 inLinear = 6 * (2 * 128 * 128 + 2 * 64 * 128 + 3 * 384 * 128);
        const qint64 wide = 13 * 128 + 1000 * 128; // norms are too small for 8 bits, and the Trainer spares embeddings
        const qint64 eightBit = part(training("--optimizer adamw8bit"), "optimizer_bytes");
        QCOMPARE(eightBit, 2 * (params - wide) + 8 * (params - wide) / 256 + 8 * wide);
        QCOMPARE(part(training("--gpus 4 --shard zero1"), "optimizer_bytes"), 8 * params / 4);
        const double plain = tensorPeakOf(training(""));
        QVERIFY(std::abs((tensorPeakOf(training("--gpus 4")) - plain) / static_cast<double>(4 * params) - 1) <
                0.1); // DDP's buckets
        QCOMPARE(part(training("--accumulate 8"), "gradient_bytes"), 4 * params);
        QCOMPARE(part(training("--accumulate 8 --gpus 4 --shard zero2"), "gradient_bytes"), params);
        const qint64 unquantized = part(training("--lora 8"), "weight_bytes");
        for (const auto& [option, bits] : {std::pair{"", 4.5}, {"--double-quant", 4.127}}) { // as in QLoRA's paper
            const qint64 saved =
                unquantized - part(training(QString("--lora 8 --quantize nf4 ") + option), "weight_bytes");
            QVERIFY(std::abs(static_cast<double>(saved) / inLinear - (4 - bits / 8)) < 0.001);
        }
    }

    void bitsAndBytesLeavesExpertsAloneAndPeftWidensTheRest() {
        const qint64 inAttention = 6 * (2 * 128 * 128 + 2 * 64 * 128);
        const qint64 inExperts = 6 * 8 * 3 * 384 * 128;
        const qint64 rest = expected("mixtral")["params"].toInteger() - inAttention - inExperts;
        const qint64 adapters = 4 * 6 * 8 * (128 + 128 + 128 + 64);
        const auto isNear = [](const QJsonValue& ours, qint64 bytes) { // but for its rotary frequencies
            return std::abs(ours.toInteger() - bytes) <= 128;
        };
        const QString options = "--dtype bfloat16 --quantize nf4 ";
        const QJsonObject trained = report("forecast", "mixtral", options + "--lora 8");
        QVERIFY(isNear(trained["weight_bytes"], inAttention * 9 / 16 + 2 * inExperts + 4 * rest));
        QVERIFY(
            isNear(trained.value("split")["weight_bytes"], inAttention * 9 / 16 + 2 * inExperts + 4 * rest + adapters));
        QVERIFY(isNear(report("forecast", "mixtral", options + "--inference").value("split")["weight_bytes"],
                       inAttention * 9 / 16 + 2 * inExperts + 2 * rest));
        QVERIFY(isNear(report("forecast", "mixtral", options + "--serve")["weight_bytes"],
                       (inAttention + inExperts) * 9 / 16 + 2 * rest));
    }

    void whatIsOfferedReallyFits() {
        const auto at = [](qint64 tokens) {
            return report("forecast", "llama",
                          QString("--batch 8 --memory 200MiB --context 0 --tokens %1").arg(tokens));
        };
        const qint64 longest = at(1000)["largest_tokens"].toInteger();
        QVERIFY(at(longest)["fits"] == true && at(longest + 64)["fits"] == false);
        const QJsonArray offered =
            report("forecast", "llama", "--batch 256 --tokens 4096 --gpu T4")["combinations"].toArray();
        double before = 0;
        for (const auto& each : offered) {
            QVERIFY(each.toObject()["latency_ms"].toDouble() >= before);
            before = each.toObject()["latency_ms"].toDouble();
            QVERIFY(each.toObject()["peak_reserved_bytes"].toDouble() < 14.56 * (1 << 30));
        }
        QVERIFY(before > 0);
    }

    void checkpointingInTheUsersCodeIsHonoured() {
        const double theirs = expected("own code")["peak_bytes"].toDouble();
        const QString input = "--input 4x128:int64 --epochs 1 --steps 2";
        const QJsonObject own = report("train", "net.py:Net(True)", input);
        QVERIFY(own["recompute"] == true && std::abs(own["step_peak"]["total_bytes"].toDouble() / theirs - 1) < 0.1);

        // As an option, on a trace of the same model without it. The loss shows that the gradients are the same.
        const QJsonObject plain = report("train", "net.script.pt", input);
        const QJsonObject ours = report("train", "net.script.pt", input + " --recompute");
        QVERIFY(std::abs(ours["step_peak"]["total_bytes"].toDouble() / theirs - 1) < 0.1);
        QCOMPARE(ours["epochs"][0]["mean_loss"], plain["epochs"][0]["mean_loss"]);
        QCOMPARE(ours["layers"][3]["calls"], 1);
        QCOMPARE(ours["macs"], plain["macs"]);
        QCOMPARE(ours["backward_macs"].toInteger() - plain["backward_macs"].toInteger(), 4 * 128 * 8 * 2 * 64 * 512);
    }

    void countsAndCachesAreThoseOfTransformers_data() {
        QTest::addColumn<qint64>("idleParams");
        QTest::newRow("llama") << qint64{0};
        QTest::newRow("gemma") << qint64{0};
        QTest::newRow("mixtral") << qint64{6 * (8 - 2) * 3 * 128 * 384};
    }

    void countsAndCachesAreThoseOfTransformers() {
        QFETCH(qint64, idleParams);
        const QJsonObject theirs = expected(QTest::currentDataTag());
        const QJsonObject ours = report("forecast", QTest::currentDataTag(), "--serve --tokens 128");
        for (const char* key : {"params", "macs", "kv_bytes_per_token"})
            QCOMPARE(ours[key], theirs[key]);
        QCOMPARE(ours["params"].toInteger() - ours["active_params"].toInteger(ours["params"].toInteger()), idleParams);
    }

    void repeatedHeadsAreCachedOnce() {
        // Each has 2 layers, and keys and values of 2 heads of 16 in float32.
        for (const char* model : {"falcon", "repeats.py:Net"})
            QCOMPARE(report("forecast", model, "--serve --tokens 64")["kv_bytes_per_token"], 2 * 2 * 2 * 16 * 4);
    }

    void recurrentLayersKeepAStateForEachSequence_data() {
        QTest::addColumn<QString>("options");
        QTest::newRow("linear_attention") << "--serve --tokens 64"; // as long as one of its chunks
        QTest::newRow("mamba") << "--serve";                        // two chunks, where the first export has one
    }

    void recurrentLayersKeepAStateForEachSequence() {
        QFETCH(QString, options);
        const QJsonObject theirs = expected(QTest::currentDataTag());
        const QJsonObject ours = report("forecast", QTest::currentDataTag(), options);
        QVERIFY(ours["tokens"] == 64 || ours["tokens"] == 256);
        QCOMPARE(ours["kv_bytes_per_token"], theirs["kv_bytes_per_token"]);
        QCOMPARE(ours["kv_bytes_per_sequence"], ours["tokens"].toInteger() * theirs["kv_bytes_per_token"].toInteger() +
                                                    theirs["state_bytes"].toInteger());
    }

    void aServerSetsLessAsideOnASmallCardOrAnA100() {
        const QString model = changed("llama", {{"vocab_size", 100'000}});
        for (const auto& [card, sequences] : {std::pair{"H100", 1024}, {"L40S", 256}, {"A100-80GB", 256}})
            QCOMPARE(part(report("forecast", model, QString("--serve --gpu ") + card), "working_bytes"),
                     std::llround(15.2 * sequences * 100'000) + (256 << 20));
    }

    void aTextBeyondItsPositionsIsRefused() {
        for (const char* options : {"--serve --tokens 8193", "--tokens 8193", "--inference --input 1x8193"}) {
            const Result result = cli(QStringList{"forecast", file("llama")} + QString(options).split(' '));
            QVERIFY(result.status != 0);
            VERIFY_CONTAINS(result.err, "only 8,192 positions, so it cannot take 8,193 tokens");
        }
        const QJsonObject yarn{
            {"rope_type", "yarn"}, {"factor", 4.0}, {"original_max_position_embeddings", 8192}, {"rope_theta", 1e4}};
        const QString stretched = changed("llama", {{"rope_parameters", yarn}});
        QCOMPARE(report("forecast", stretched, "--serve --tokens 32768")["tokens"], 32768);
        VERIFY_CONTAINS(cli({"forecast", stretched, "--serve", "--tokens", "32769"}).err, "only 32,768 positions");
    }

    void aMillionLayersAreRefused() {
        const QString model = changed("llama", {{"num_hidden_layers", 1'000'000}});
        for (const char* command : {"forecast", "profile", "train"})
            VERIFY_CONTAINS(cli({command, model}).err, "1000000 as num_hidden_layers. The limit is 2,000 layers.");
        writeFile(m_home.filePath("deep.py"), "from torch import nn\n"
                                              "def net(): return nn.Sequential(*[nn.ReLU()] * 1_000_000)\n");
        VERIFY_CONTAINS(cli({"forecast", m_home.filePath("deep.py:net")}).err, "more than 50,000 modules");
    }

    void aClassThatTransformersLacksKeepsItsHead() {
        const qint64 params = expected("llama")["params"].toInteger();
        const auto named = [this](const char* name) {
            return report("profile", changed("llama", {{"architectures", QJsonArray{name}}}), "--dry");
        };
        const QJsonObject causal = named("LLaMAForCausalLM");
        QCOMPARE(causal["params"], params);
        VERIFY_CONTAINS(causal["warnings"].toVariant().toStringList().join(' '), "so LlamaForCausalLM stands for it");
        QCOMPARE(named("LLaMAForSequenceClassification")["params"], params - 1000 * 128 + 2 * 128);
    }

    void aDtypeMayBeGivenOnlyForTheText() {
        QCOMPARE(report("forecast", "llava", "--serve --tokens 128")["kv_bytes_per_token"],
                 expected("llama")["kv_bytes_per_token"].toInteger() / 2);
    }

    void aLongTextIsTracedWithoutWeights() {
        const ScopedVariable cache("XDG_CACHE_HOME", m_home.filePath("other"));
        QCOMPARE(report("forecast", "with_weights", "--tokens 8192")["params"], expected("llama")["params"]);
        qint64 cached = 0;
        for (QDirIterator files(m_home.filePath("other"), QDir::Files, QDirIterator::Subdirectories); files.hasNext();)
            cached += files.nextFileInfo().size();
        QVERIFY(cached > 0 && cached < expected("plain")["weight_bytes"].toInteger() / 2);
    }

    void blocksThatHandOnMoreThanOneTensorAreAllTraced() {
        const QJsonObject ours = report("profile", "t5", "--dry");
        QVERIFY(ours["macs"].toInteger() > 0 && ours["uncounted"].toArray().isEmpty());
    }

    void windowsAndGpusShrinkTheCache() {
        // Half of its layers keep 256 tokens. Its two heads of keys go to two GPUs, and are copied for four.
        const qint64 perToken = expected("gemma")["kv_bytes_per_token"].toInteger();
        const QJsonObject one = report("forecast", "gemma", "--serve --tokens 4096 --gpu L4 --memory-fraction 0.5");
        QCOMPARE(one["kv_bytes_per_sequence"], perToken / 2 * (4096 + 256));
        QCOMPARE(one["sequences"], one["kv_bytes"].toInteger() / (perToken / 2 * (4096 + 256)));
        QCOMPARE(part(one, "weight_bytes") + part(one, "working_bytes") + part(one, "kv_bytes"),
                 one["capacity_bytes"].toInteger() / 2);
        QCOMPARE(report("forecast", "gemma", "--serve --gpus 4 --kv-dtype fp8")["kv_bytes_per_token"],
                 perToken / 2 / 4);
        VERIFY_CONTAINS(report("forecast", "llama", "--inference")["left_out"].toString(), "no key-value cache");
    }

    void servingAgreesWithVllm() {
        // vLLM 0.19 reported 29.43 GiB of weights and 1,505,552 tokens in 43.61 GiB, for DeepSeek-V2-Lite on an H100.
        writeFile(m_home.filePath("config.json"),
                  R"({"architectures": ["DeepseekV2ForCausalLM"], "model_type": "deepseek_v2", "dtype": "bfloat16",
                      "hidden_size": 2048, "intermediate_size": 10944, "moe_intermediate_size": 1408,
                      "num_hidden_layers": 27, "num_attention_heads": 16, "num_key_value_heads": 16,
                      "n_shared_experts": 2, "n_routed_experts": 64, "num_experts_per_tok": 6, "n_group": 1,
                      "topk_group": 1, "first_k_dense_replace": 1, "kv_lora_rank": 512, "q_lora_rank": null,
                      "qk_rope_head_dim": 64, "v_head_dim": 128, "qk_nope_head_dim": 128, "vocab_size": 102400})");
        const QString saved = m_home.filePath("served.lsrun");
        VERIFY_SUCCEEDED(
            cli({"forecast", m_home.filePath("config.json"), "--serve", "--memory-fraction", "0.95", "--save", saved}));
        const ScopedVariable noWorker("LAYERSCOPE_WORKER", "/nonexistent");
        const QJsonObject ours = cli({"forecast", saved, "--gpu", "H100", "--format", "json"}).json();
        QCOMPARE(ours["kv_bytes_per_token"], 27 * (512 + 64) * 2);
        QVERIFY(std::abs(ours["weight_bytes"].toDouble() / (29.43 * (1 << 30)) - 1) < 0.01);
        QVERIFY(std::abs(ours["kv_tokens"].toDouble() / 1'505'552 - 1) < 0.05);
        // No card reads its active weights faster than its 3.35 TB a second.
        QVERIFY(ours["tokens_per_second"].toDouble() < 3.35e12 / (2 * ours["active_params"].toDouble()));
    }

    void quantizedFoldersHaveTheirTrueSizes() {
        const QJsonObject bytes = expected("quantized");
        for (const QString& method : bytes.keys()) {
            const QJsonObject ours = report("inspect", method, "");
            QCOMPARE(ours["params"], expected("llama")["params"]);
            QCOMPARE(ours["weight_bytes"], bytes[method]);
        }
        const QJsonObject served = report("forecast", "nf4", "--serve");
        QVERIFY(served["quantize"] == "nf4" && served["params"] == expected("llama")["params"]);
        QVERIFY(std::abs(served["weight_bytes"].toDouble() - bytes["nf4"].toDouble()) <= 128); // its rotary frequencies
        VERIFY_CONTAINS(cli({"forecast", file("gptq")}).err, "Quantized weights cannot be trained");
        VERIFY_CONTAINS(cli({"profile", file("awq")}).err, "counted but not timed");
    }

    void aQuantizedFolderSaysWhenItsConfigIsOfNoUse() {
        const QString folder = m_home.filePath("copy");
        QVERIFY(QDir().mkpath(folder) && QFile::copy(file("gptq/model.safetensors"), folder + "/model.safetensors"));
        VERIFY_CONTAINS(cli({"inspect", folder}).err, "look quantized");
        writeFile(folder + "/config.json",
                  readFile(file("gptq/config.json")).insert(1, R"("limit": [-Infinity, NaN],)"));
        QCOMPARE(cli({"inspect", folder, "--format", "json"}).json()["params"], expected("llama")["params"]);
    }

    void aConfigSaysWhenItsQuantizationIsUnknown() {
        const QTemporaryDir folder;
        const auto serveWith = [&](const QByteArray& settings) {
            QJsonObject config = readJson(file("llama/config.json"));
            config["quantization_config"] = QJsonDocument::fromJson(settings).object();
            writeFile(folder.filePath("config.json"), QJsonDocument(config).toJson());
            return cli({"forecast", folder.path(), "--serve"});
        };
        VERIFY_CONTAINS(serveWith(R"({"quant_method": "hqq"})").err, "weights count at full size");
        const Result known = serveWith(R"({"quant_method": "awq"})");
        VERIFY_CONTAINS(known.out, "int4 weights");
        QVERIFY(!known.err.contains("full size"));
    }

    void aConfigThatNamesNoClassKeepsItsLanguageHead() {
        const QTemporaryDir folder;
        QJsonObject config = readJson(file("llama/config.json"));
        config.remove("architectures");
        writeFile(folder.filePath("config.json"), QJsonDocument(config).toJson());
        const Result result = cli({"profile", folder.path(), "--dry"});
        VERIFY_CONTAINS(result.out, "lm_head");
        VERIFY_CONTAINS(result.err, "names no class, so this one is a guess");
    }

    void aMistypedConfigSaysWhere() {
        const QTemporaryDir folder;
        writeFile(folder.filePath("config.json"), "{\n\"model_type\": \"gpt2\",\n}");
        for (const QString& path : {folder.filePath("config.json"), folder.path()})
            VERIFY_CONTAINS(cli({"forecast", path}).err, "config is not valid JSON: parse error at line 3");
    }

    void anAdapterOpensOnItsBase() {
        VERIFY_CONTAINS(cli({"forecast", file("adapter")}).err, "nobody/tiny, was not found");
        const QString snapshot = m_home.filePath("hub/models--nobody--tiny/snapshots/abc");
        QVERIFY(QDir().mkpath(snapshot) && QFile::copy(file("llama/config.json"), snapshot + "/config.json"));
        const QJsonObject ours = training("", "adapter");
        QCOMPARE(ours["trainable_params"], expected("lora")["trainable_params"]);
        QCOMPARE(ours["weight_bytes"], expected("lora")["weight_bytes"]);
        VERIFY_CONTAINS(cli({"forecast", file("adapter"), "--base", file("adapter")}).err, "no config.json");
    }

    void whatCannotBeIsRefusedWithItsReason_data() {
        QTest::addColumn<QString>("reason");
        QTest::newRow("--serve --lora 8")
            << "--lora cannot be used here. It is for a forecast of training, not for serving";
        QTest::newRow("--serve --gpus 3") << "4 heads of attention cannot be shared evenly among 3";
        QTest::newRow("--serve --gpus 2 --shard fsdp") << "'fsdp' is for a forecast of training";
        QTest::newRow("--gpus 2 --shard tensor") << "'tensor' is for serving (--serve)";
        QTest::newRow("--gpus 1 --shard zero2") << "two or more";
        QTest::newRow("--lora 8 --lora-targets query") << "no linear layer 'query' for LoRA. It has: down_proj";
        QTest::newRow("--kv-dtype fp8") << "It is for serving (--serve)";
    }

    void whatCannotBeIsRefusedWithItsReason() {
        QFETCH(QString, reason);
        const Result result = cli(QStringList{"forecast", file("llama")} + QString(QTest::currentDataTag()).split(' '));
        QVERIFY(result.status != 0);
        VERIFY_CONTAINS(result.err, reason);
    }
};

QTEST_GUILESS_MAIN(TestLanguage)
#include "test_language.moc"
