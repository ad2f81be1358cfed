// The cost rules, on operations laid out by LibTorch's real schemas. So kernels that only a GPU runs are covered too.
#include "core/analysis/costs/cost_rules.h"
#include "core/base/text.h"
#include "tests/support/files.h"

#include <QJsonArray>
#include <QTest>

using namespace layerscope;
using namespace layerscope::test;

namespace {

/// From "1x2 3x4": tensors. From "#2 #3": numbers. "-" is None.
Argument argumentFrom(const QString& name, const QString& text) {
    Argument argument{.name = name.toStdString()};
    for (const QString& word : text.split(' ', Qt::SkipEmptyParts)) {
        if (word.startsWith('#'))
            argument.numbers.push_back(word.mid(1).toDouble());
        else if (word != "-")
            argument.tensors.push_back({{parseInput(word.toStdString()).shape}});
    }
    return argument;
}

} // namespace

class TestCostRules : public QObject {
    Q_OBJECT

    /// `arguments` are by position, with commas between them; their names come from the schema.
    std::optional<Work> workOf(const QString& overload, const QString& arguments, const QString& output) const {
        const QJsonArray names = m_schemas["aten::" + overload].toArray();
        const QStringList values = arguments.split(',');
        if (values.size() > names.size())
            qFatal("%s takes fewer arguments", qPrintable(overload));
        Operation operation{.name = "aten::" + overload.section('.', 0, 0).toStdString(),
                            .outputs = argumentFrom("", output).tensors};
        for (qsizetype i = 0; i < values.size(); ++i) {
            if (values[i].trimmed() != "-")
                operation.arguments.push_back(argumentFrom(names[i].toString(), values[i]));
        }
        try {
            const CostRule* rule = findCostRule(operation);
            return rule ? std::optional(rule->work(Operands(operation))) : std::nullopt;
        } catch (const std::out_of_range&) {
            return std::nullopt;
        }
    }

    const QJsonObject m_schemas = readJson(fixture("schemas.json"));

private slots:
    void counts_data() {
        QTest::addColumn<QString>("arguments");
        QTest::addColumn<QString>("output");
        QTest::addColumn<int>("macs");
        QTest::addColumn<int>("otherFlops");

        // 2 × 4 heads, 10 queries, 30 keys, 8 key features and 16 value features.
        const QString qkv = "2x4x10x8, 2x4x30x8, 2x4x30x16";
        const int scores = 2 * 4 * 10 * 30;
        for (const char* name : {"scaled_dot_product_attention", "_scaled_dot_product_flash_attention",
                                 "_scaled_dot_product_flash_attention_for_cpu", "_scaled_dot_product_attention_math"})
            QTest::newRow(name) << qkv << "2x4x10x16" << scores * (8 + 16) << scores * 6;
        for (const char* name : {"_scaled_dot_product_efficient_attention", "_scaled_dot_product_cudnn_attention",
                                 "_scaled_dot_product_fused_attention_overrideable", "_cudnn_attention_forward"})
            QTest::newRow(name) << qkv + ", 2x4x10x30"
                                << "2x4x10x16" << scores * (8 + 16) << scores * 7;
        for (const char* name : {"_flash_attention_forward", "_efficient_attention_forward"})
            QTest::newRow(name) << "2x10x4x8, 2x30x4x8, 2x30x4x16"
                                << "2x10x4x16" << scores * (8 + 16) << scores * 6;
        QTest::newRow("scaled_dot_product_attention grouped and causal")
            << "2x4x10x8, 2x1x30x8, 2x1x30x16, -, #0, #1"
            << "2x4x10x16" << scores * (8 + 16) << scores * 6;

        const int projections = 4 * 20 * 16 * 16;
        const int selfScores = 2 * 4 * 10 * 10;
        QTest::newRow("_native_multi_head_attention")
            << "2x10x16, 2x10x16, 2x10x16, #16, #4, 48x16, 48, 16x16, 16"
            << "2x10x16" << projections + selfScores * 8 << 4 * 320 + selfScores * 6;
        QTest::newRow("_transformer_encoder_layer_fwd")
            << "2x10x16, #16, #4, 48x16, 48, 16x16, 16, #0, #0, #0, 16, 16, 16, 16, 32x16, 32, 16x32, 16"
            << "2x10x16" << projections + selfScores * 8 + 2 * 20 * 16 * 32
            << 4 * 320 + selfScores * 6 + (640 + 320) + 640 + 2 * 320 * 8;

        // An LSTM from 6 to 8 features on 21 tokens: four gates make 32 rows.
        const int lstmMacs = 21 * 32 * (6 + 8);
        const int lstmOther = 21 * (2 * 64 + 64);
        for (const char* name : {"_cudnn_rnn", "miopen_rnn"})
            QTest::newRow(name) << "7x3x6, 32x6 32x8 32 32, #4"
                                << "7x3x8" << lstmMacs << lstmOther;
        QTest::newRow("_cudnn_rnn packed") << "21x6, 32x6 32x8 32 32, #4, 512, 1x3x8, 1x3x8"
                                           << "21x8" << lstmMacs << lstmOther;
        QTest::newRow("lstm.input") << "3x7x6, 1x3x8 1x3x8, 32x6 32x8 32 32"
                                    << "3x7x8" << lstmMacs << lstmOther;
        QTest::newRow("lstm.data") << "21x6, 7, 1x3x8 1x3x8, 32x6 32x8 32 32"
                                   << "21x8" << lstmMacs << lstmOther;
        QTest::newRow("mkldnn_rnn_layer") << "7x3x6, 32x6, 32x8, 32, 32, 3x8, 3x8, #0, -, #2, #8, #1, #1"
                                          << "7x3x8" << lstmMacs << lstmOther;
        QTest::newRow("mkldnn_rnn_layer no bias") << "7x3x6, 32x6, 32x8, 32x6, 32x8, 3x8, 3x8, #0, -, #2, #8, #1, #0"
                                                  << "7x3x8" << lstmMacs << 21 * 2 * 64;
        QTest::newRow("_thnn_fused_lstm_cell") << "21x32, 21x32, 21x8, 32, 32"
                                               << "21x8" << 0 << lstmOther;
        QTest::newRow("gru_cell") << "3x6, 3x8, 24x6, 24x8"
                                  << "3x8" << 3 * 24 * (6 + 8) << 3 * 2 * 48;

        for (const char* name :
             {"_scaled_dot_product_flash_attention_backward", "_scaled_dot_product_efficient_attention_backward",
              "_scaled_dot_product_cudnn_attention_backward"})
            QTest::newRow(name) << "2x4x10x16, " + qkv << "2x4x10x8" << 2 * scores * (8 + 16) << scores * 5;
        QTest::newRow("_cudnn_rnn_backward") << "7x3x6, 32x6 32x8 32 32, #4"
                                             << "7x3x6" << 2 * lstmMacs << 2 * lstmOther;
        QTest::newRow("convolution_backward transposed, weight only")
            << "1x1x4x4, 1x3x2x2, 3x1x2x2, #1, #2, #0, #1, #1, #0, #1, #0 #1 #1"
            << "1" << 48 << 16;

        QTest::newRow("cudnn_convolution") << "1x8x5x5, 8x1x3x3"
                                           << "1x8x3x3" << 648 << 0;
        QTest::newRow("convolution transposed") << "1x3x2x2, 3x1x2x2, 1, #2, #0, #1, #1"
                                                << "1x1x4x4" << 48 << 16;
        QTest::newRow("baddbmm") << "2x1x5, 2x3x4, 2x4x5"
                                 << "2x3x5" << 120 << 30;
        QTest::newRow("addbmm") << "3x5, 2x3x4, 2x4x5"
                                << "3x5" << 120 << 15;
        QTest::newRow("matmul broadcast") << "3x4, 2x4x5"
                                          << "2x3x5" << 120 << 0;
        QTest::newRow("dot") << "7, 7"
                             << "scalar" << 7 << 0;
        QTest::newRow("batch_norm") << "2x3x4, 3, 3, 3, 3, #0"
                                    << "2x3x4" << 0 << 2 * 24;
        QTest::newRow("batch_norm training") << "2x3x4, 3, 3, 3, 3, #1"
                                             << "2x3x4" << 0 << 7 * 24;
        QTest::newRow("layer_norm no bias") << "2x4, #4, 4"
                                            << "2x4" << 0 << 6 * 8;
        QTest::newRow("max_pool2d") << "1x1x6x6, #3"
                                    << "1x1x2x2" << 0 << 4 * 9;
        QTest::newRow("dropout_ idle") << "10, #0.5, #0"
                                       << "10" << 0 << 0;
        QTest::newRow("_fft_r2c") << "3x8, #1"
                                  << "3x5" << 0 << 3 * 20 * 3;
    }
    void counts() {
        QFETCH(const QString, arguments);
        QFETCH(const QString, output);
        const Work work =
            workOf(QString(QTest::currentDataTag()).section(' ', 0, 0), arguments, output).value_or(Work{-1});
        QTEST(static_cast<int>(work.macs), "macs");
        QTEST(static_cast<int>(work.otherFlops), "otherFlops");
    }

    void declinesWhatShapesCannotTell() {
        QVERIFY(!workOf("_flash_attention_forward", "40x4x8, 40x4x8, 40x4x8, 3, 3", "40x4x8"));
        QVERIFY(!workOf("linalg_qr", "4x4", "4x4"));
    }

    void everyRuleNamesARealOperator() {
        QSet<QString> known{"cpu"};
        for (const QString& overload : m_schemas.keys()) {
            const QString name = overload.section('.', 0, 0).remove("aten::");
            known << name << name.chopped(name.endsWith('_') ? 1 : 0);
        }
        for (const auto& rule : costRules()) {
            for (const auto name : split(rule.names, ' '))
                QVERIFY2(known.contains(QString::fromStdString(std::string(name))), std::string(name).c_str());
        }
    }
};

QTEST_GUILESS_MAIN(TestCostRules)
#include "test_cost_rules.moc"
