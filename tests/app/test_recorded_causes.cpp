// Why a recorded script's memory grows or its steps are slow. causes.py plants each cause, and marks its line.
#include "tests/support/files.h"
#include "tests/support/recorded_script.h"

#include <QDir>
#include <QTemporaryDir>
#include <QTest>

using namespace layerscope::test;

class TestRecordedCauses : public QObject {
    Q_OBJECT

    static int lineOf(const QString& name) {
        const QByteArray text = readFile(script("causes.py"));
        return static_cast<int>(text.first(text.indexOf("  # " + name.toUtf8() + "\n")).count('\n')) + 1;
    }

    static QJsonObject reportOf(const QStringList& arguments) {
        QFile::remove("report.json");
        cli(QStringList{"record", "--output", "report.json", "--", scriptPython(), script("causes.py")} + arguments);
        return readJson("report.json");
    }

    /// A busy machine can starve any loader.
    static QJsonArray alarmsIn(const QJsonObject& report) {
        QJsonArray alarms;
        for (const QJsonValue finding : report["findings"].toArray()) {
            if (finding["severity"] != "info" && finding["code"] != "starved")
                alarms << finding;
        }
        return alarms;
    }

    QTemporaryDir m_folder;

private slots:
    void initTestCase() { QDir::setCurrent(m_folder.path()); }

    void aLeakHasItsHolder_data() {
        QTest::addColumn<QString>("holder");
        QTest::addColumn<QString>("kind");
        /// 0 where it cannot be worked out.
        QTest::addColumn<double>("bytes");
        const double model = 4 * (17 * 1000 + 1001 * 4);
        QTest::newRow("attribute") << "self.outputs"
                                   << "list" << 10'000.0;
        QTest::newRow("joined") << "self.seen"
                                << "attribute" << 4.0 * 8 * 1024;
        QTest::newRow("nested") << "history['loss']"
                                << "list" << 0.0;
        QTest::newRow("default_argument") << "log"
                                          << "list" << 10'000.0;
        QTest::newRow("buffer") << "self.spread"
                                << "buffer" << 4.0 * 8 * 512;
        QTest::newRow("running_total") << "epoch_loss"
                                       << "variable" << 0.0;
        QTest::newRow("cache") << "size_of"
                               << "lru_cache" << 2 * model / 25; // with its gradients
        QTest::newRow("sweep") << "results"
                               << "list" << 2 * model / 25;
        QTest::newRow("snapshots") << "kept"
                                   << "list" << model / 5;
        QTest::newRow("arrays") << "images"
                                << "list" << 400'000.0;
        QTest::newRow("package") << "plots.Figure.open"
                                 << "dict" << 4.0 * (1 << 20) / 5;
        QTest::newRow("hooks") << "model[0]._forward_hooks"
                               << "hooks" << 0.0;
    }

    void aLeakHasItsHolder() {
        QFETCH(QString, holder);
        QFETCH(QString, kind);
        QFETCH(double, bytes);
        const QString name = QTest::currentDataTag();
        const QJsonObject report = reportOf({name});
        QCOMPARE(figuresOf(report["leaks"], "line"), {static_cast<double>(lineOf(name))});
        const QJsonValue leak = report["leaks"][0];
        QCOMPARE(leak["holder"].toString() + " " + leak["holder_kind"].toString(), holder + " " + kind);
        QVERIFY2(bytes == 0 || std::abs(leak["bytes_per_step"].toDouble() / bytes - 1) < 0.15,
                 QByteArray::number(leak["bytes_per_step"].toDouble()));
        QVERIFY(report["findings"][0]["line"] == lineOf(name) &&
                report["findings"][0]["text"].toString().contains(holder));
    }

    void aCauseHasItsLineAndItsChange_data() {
        QTest::addColumn<QString>("code");
        QTest::addColumn<QString>("change");
        QTest::newRow("workers_read") << "worker memory"
                                      << "self.names has 150,000";
        QTest::newRow("workers_cache") << "worker memory"
                                       << "adds to self.decoded";
        QTest::newRow("validation") << "validation builds graphs"
                                    << "Validation peaks at";
        QTest::newRow("validation_without_loader") << "validation builds graphs"
                                                   << "torch.no_grad()";
        QTest::newRow("collecting") << "slow line"
                                    << "gc.collect() walks";
        QTest::newRow("augmenting") << "slow line"
                                    << "outside the model";
        QTest::newRow("loading") << "starved"
                                 << "more workers";
        QTest::newRow("restarting") << "epoch stall"
                                    << "persistent_workers=True";
        QTest::newRow("carried_state") << "leak"
                                       << "hidden";
        QTest::newRow("rescoring") << "slower steps"
                                   << "Other";
        QTest::newRow("anomaly") << "debug mode"
                                 << "Anomaly detection";
        QTest::newRow("profiler") << "debug mode"
                                  << "profiler";
        QTest::newRow("recompiling") << "recompiles"
                                     << "warmth";
        QTest::newRow("breaking") << "graph breaks"
                                  << "1 line";
    }

    void aCauseHasItsLineAndItsChange() {
        QFETCH(QString, code);
        QFETCH(QString, change);
        const QString name = QTest::currentDataTag();
        const QJsonObject report = reportOf({name});
        QJsonValue found;
        for (const QJsonValue finding : report["findings"].toArray())
            found = finding["code"] == code ? finding : found;
        QVERIFY2(found["line"] == lineOf(name) && found["text"].toString().contains(change),
                 QJsonDocument(report["findings"].toArray()).toJson());
    }

    void runningOutInValidationIsNotTheBatchSize() {
        const QJsonObject report = reportOf({"validation", "limited"});
        QVERIFY(report["out_of_memory"]["in_validation"] == true && report["out_of_memory"]["fitting_batch"].isNull());
        QCOMPARE(report["findings"][0]["line"], lineOf("validation"));
        VERIFY_CONTAINS(report["findings"][0]["text"].toString(), "torch.no_grad()");
    }

    void aHealthyScriptGetsNoAlarm_data() {
        QTest::addColumn<int>("batch");
        QTest::addColumn<int>("accumulation");
        for (const char* name : {"metrics", "folds", "ensemble", "compiled"})
            QTest::newRow(name) << 8 << 1;
        QTest::newRow("functional") << 0 << 1;
        QTest::newRow("workers") << 32 << 1;
        QTest::newRow("accumulation") << 8 << 4;
        QTest::newRow("replay") << 32 << 1;
    }

    void aHealthyScriptGetsNoAlarm() {
        QFETCH(int, batch);
        QFETCH(int, accumulation);
        const QJsonObject report = reportOf({QString("healthy_") + QTest::currentDataTag()});
        QVERIFY2(alarmsIn(report).isEmpty(), QJsonDocument(alarmsIn(report)).toJson());
        QCOMPARE(report["batch"].toInt(), batch);
        QCOMPARE(report["accumulation"], accumulation);
    }
};

QTEST_GUILESS_MAIN(TestRecordedCauses)
#include "test_recorded_causes.moc"
