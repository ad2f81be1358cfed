// An option either has its effect, or is refused as wrong usage before anything is written.
#include "tests/support/command_line.h"

#include <QDir>
#include <QTemporaryDir>

using namespace layerscope::test;

class TestUnusedOptions : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;

private slots:
    void initTestCase() {
        QDir::setCurrent(m_folder.path());
        QFile::copy(fixture("two_linear.pt2"), "model.pt2");
        QFile::copy(fixture("recordings/small/gpu.json"), "trace.json");
        QFile::copy(fixture("recordings/small/full.pickle"), "snapshot.pickle");
        writeFile("log.csv", "epoch,gpu_memory_mib\n1,100\n2,110\n");
        VERIFY_SUCCEEDED(cli({"profile", "model.pt2", "--repeat", "1", "--save", "timed.lsrun"}));
        VERIFY_SUCCEEDED(cli({"forecast", "model.pt2", "--gpu", "T4", "--save", "forecast.lsrun"}));
        VERIFY_SUCCEEDED(
            cli(QString("forecast model.pt2 --inference --amp bf16 --batch 4 --save bf16.lsrun").split(' ')));
    }

    void refused_data() {
        QTest::addColumn<QString>("cause");
        const auto add = [](const char* command, const char* cause) { QTest::newRow(command) << cause; };
        add("forecast timed.lsrun --gpu H100", "--gpu cannot be used here. timed.lsrun is a saved run");
        add("profile timed.lsrun --device cuda:0 --save new.lsrun", "--device");
        add("train timed.lsrun --epochs 9", "--epochs");
        add("graph timed.lsrun --input 9x3", "--input");
        add("forecast forecast.lsrun --gpu H100 --batch 64", "--batch cannot be used here. forecast.lsrun is a saved");
        add("forecast forecast.lsrun --inference", "--inference");
        add("forecast forecast.lsrun --price T4=1", "--gpu all");
        add("forecast trace.json --gpu H100", "trace.json is no model");
        add("profile snapshot.pickle --dtype bf16", "--dtype");
        add("show log.csv --part 1", "no parts");
        add("show model.pt2 --column memory", "for a log");
        add("log timed.lsrun --unit MiB", "for a log");
        add("show timed.lsrun --match model.pt2", "for a trace");
        add("show model.pt2 --base .", "LoRA adapter");
        add("profile model.pt2 --model code.py:Net", "graph of its own");
        add("profile model.pt2 --architecture timm:resnet18", "graph of its own");
        add("profile model.pt2 --output new.docx", "cannot write .docx");
        add("compare timed.lsrun timed.lsrun -o new.PDF", "cannot write .pdf");
        add("log log.csv --output new.xlsx", "cannot write .xlsx");
        add("graph model.pt2 --output new.png", "svg, dot or json");
        add("devices --output new.svg", "cannot write .svg");
        add("calibrate --output new.yaml", "cannot write .yaml");
        add("profile model.pt2 --output new.lsrun", "--save");
        add("record --output new.pdf -- touch new.txt", "cannot write .pdf");
        add("show trace.json --timeline new.html", "Chrome trace");
        add("profile model.pt2 --dry --timeline new.json", "has a timeline");
        add("profile model.pt2 --dry --repeat 5", "--repeat");
        add("profile model.pt2 --dry --device cuda:0", "--device");
        add("profile model.pt2 --repeat 0 --warmup 2", "--warmup");
        add("profile model.pt2 --depth 1 --format csv", "--depth");
        add("train model.pt2 --depth 1", "--by tree");
        add("compare timed.lsrun timed.lsrun --by batch --depth 1", "--depth");
        add("record --depth 1 -- touch new.txt", "--depth");
        add("profile model.pt2 --by kernel --format json", "no kernels");
        add("profile model.pt2 --by step --save new.lsrun", "recorded script");
        add("show log.csv --by operator", "no layers");
        add("show snapshot.pickle --by tree", "no layers");
        add("show timed.lsrun --by value --format json", "no model file");
        add("inspect model.pt2 --check-weights --save new.lsrun", "--save");
        add("profile model.pt2 --by value --batch 4", "--batch");
        add("forecast model.pt2 --gpu T4 --price T4=1", "--gpu all");
        add("forecast model.pt2 --memory 8GiB --sweep 1,2", "--sweep");
        add("forecast model.pt2 --inference --amp bf16 --dtype float32", "--amp");
        add("profile timed.lsrun --repeat 2", "--repeat cannot be used here");
        add("train timed.lsrun --epochs 3", "--epochs cannot be used here");
        add("profile trace.json --device cpu", "trace.json is no model");
        add("forecast bf16.lsrun --inference --amp fp16", "--amp cannot be used here");
        add("forecast forecast.lsrun --autocast bf16", "--autocast cannot be used here");
        add("train model.pt2 --optimizer adamw8bit", "'adamw8bit' is for a forecast of training, not for training");
        add("train model.pt2 --epochs 0", "--epochs: '0' is not a whole number from 1 to 1,000,000");
        add("forecast model.pt2 --gpu T4 --memory 8GiB", "--memory excludes --gpu");
        add("forecast model.pt2 --lora-dropout 0.1", "--lora-dropout requires --lora");
        add("devices --engine libtorch --python python3", "--python");
    }

    void refused() {
        QFETCH(const QString, cause);
        const Result result = cli(QString(QTest::currentDataTag()).split(' '));
        VERIFY_CONTAINS(result.err, cause);
        QCOMPARE(result.status, 2);
        QCOMPARE(result.out, "");
        QCOMPARE(QDir().entryList({"new.*"}), QStringList());
    }

    void honoured_data() {
        QTest::addColumn<QString>("shown");
        const auto add = [](const char* command, const char* shown) { QTest::newRow(command) << shown; };
        add("profile timed.lsrun --name again", "again");
        add("forecast forecast.lsrun --gpu H100 --context 1GiB", "H100");
        add("forecast forecast.lsrun --gpu all --price T4=1 --epoch-samples 777", "777 samples");
        add("profile timed.lsrun --repeat 1 --device cpu --attention fused", "Sequential");
        add("forecast forecast.lsrun --gpu H100 --optimizer adam --amp off", "H100");
        add("forecast bf16.lsrun --inference --amp bf16 --batch 4 --gpu L4", "L4");
        add("forecast bf16.lsrun --dtype bfloat16 --gpu L4", "L4");
        add("forecast forecast.lsrun --by tree --depth 0", "Sequential");
        add("show timed.lsrun --by operator --format json", "\"linear\"");
        add("train model.pt2 --steps 1 --by epoch --format csv", "epoch,peak_allocated_bytes");
        add("show snapshot.pickle --by memory --format csv", "event,action");
        add("show log.csv --column gpu_memory_mib --unit GiB", "110 GiB");
    }

    void honoured() {
        QFETCH(const QString, shown);
        const Result result = cli(QString(QTest::currentDataTag()).split(' '));
        VERIFY_SUCCEEDED(result);
        VERIFY_CONTAINS(result.out, shown);
    }

    void everyCommandWritesAPageAndMarkdown_data() {
        QTest::addColumn<QString>("shown");
        QTest::addColumn<bool>("hasCharts");
        const auto add = [](const char* command, const char* shown, bool hasCharts) {
            QTest::newRow(command) << shown << hasCharts;
        };
        add("show timed.lsrun", "Operators", true);
        add("show forecast.lsrun", "fits in T4", true);
        add("show log.csv", "110 MiB", true);
        add("show trace.json", "Where the wall time", true);
        add("show snapshot.pickle", "Alive at the peak", true);
        add("compare timed.lsrun forecast.lsrun", "are a forecast, not a measurement", true);
        add("graph timed.lsrun", "Tensors", true);
        add("inspect model.pt2 --by value", "Path", false);
        add("inspect model.pt2 --tensor 0.weight", "Zeros", false);
        add("inspect model.pt2 --check-weights", "No NaN or Inf", false);
        add("devices --engine libtorch", "CPU threads by default", false);
        add("diagnostics", "Diagnostic log", false);
    }

    void everyCommandWritesAPageAndMarkdown() {
        QFETCH(const QString, shown);
        QFETCH(const bool, hasCharts);
        for (const char* name : {"report.html", "report.md"}) {
            VERIFY_SUCCEEDED(cli(QString(QTest::currentDataTag()).split(' ') << "--output" << name));
            VERIFY_CONTAINS(readFile(name), shown);
        }
        QVERIFY(readFile("report.html").startsWith("<!DOCTYPE html>") && readFile("report.md").startsWith("# "));
        QCOMPARE(readFile("report.html").contains("<img"), hasCharts);
    }

    void aFormatThatIsNamedOverridesTheExtension() {
        VERIFY_SUCCEEDED(cli({"inspect", "model.pt2", "--format", "csv", "--output", "layers.xls"}));
        QVERIFY(readFile("layers.xls").startsWith("path,type"));
        VERIFY_SUCCEEDED(cli({"inspect", "model.pt2", "--output", "layers.v2"}));
        VERIFY_CONTAINS(readFile("layers.v2"), "Layer");
    }
};

QTEST_GUILESS_MAIN(TestUnusedOptions)
#include "test_unused_options.moc"
