// Where a recorded script's values stop being finite, and what its gradients show. not_finite.py plants each fault.
#include "core/store/saved_run.h"
#include "tests/support/files.h"
#include "tests/support/recorded_script.h"

#include <QDir>
#include <QTemporaryDir>
#include <QTest>

using namespace layerscope::test;

class TestRecordedValues : public QObject {
    Q_OBJECT

    static QString codesOf(const QJsonObject& report) {
        QStringList codes;
        for (const QJsonValue finding : report["findings"].toArray()) {
            if (finding["severity"] != "info" && finding["code"] != "starved")
                codes << finding["code"].toString();
        }
        return codes.join(", ");
    }

    static QString placeOf(const QJsonValue& first) {
        return QString("%1 %2 %3 %4")
            .arg(first["step"].toInt())
            .arg(first["phase"].toString(), first["layer"].toString(), first["operator"].toString())
            .trimmed();
    }

    QTemporaryDir m_folder;

private slots:
    void initTestCase() { QDir::setCurrent(m_folder.path()); }

    void theStepAndThePhaseAreNamed_data() {
        QTest::addColumn<QString>("arguments");
        QTest::addColumn<QString>("place");
        QTest::addColumn<QString>("codes");
        const QString notFinite = "loss not finite";
        QTest::newRow("input") << "input"
                               << "7 input" << notFinite;
        QTest::newRow("no loader") << "input_without_loader"
                                   << "7 input" << notFinite;
        QTest::newRow("forward") << "forward"
                                 << "7 forward" << notFinite;
        QTest::newRow("compiled") << "compiled"
                                  << "7 forward" << notFinite;
        QTest::newRow("backward") << "backward"
                                  << "7 backward" << notFinite;
        QTest::newRow("between whole checks") << "late"
                                              << "500 backward" << notFinite;
        QTest::newRow("optimizer") << "optimizer"
                                   << "1 optimizer first" << notFinite;
        QTest::newRow("collapse") << "collapse"
                                  << "7 backward" << notFinite;
        QTest::newRow("on a device") << "backward testdevice"
                                     << "7 backward" << notFinite;
        QTest::newRow("skipped steps") << "scaled"
                                       << "0"
                                       << "";
        QTest::newRow("unused") << "unused"
                                << "0"
                                << "not optimized, no gradient";
        QTest::newRow("vanishing") << "vanishing"
                                   << "0"
                                   << "vanishing gradients";
        QTest::newRow("exploding") << "exploding"
                                   << "0"
                                   << "exploding gradients";
    }

    void theStepAndThePhaseAreNamed() {
        QFETCH(QString, arguments);
        QFETCH(QString, place);
        QFETCH(QString, codes);
        const RecordedScript run(QStringList(script("not_finite.py")) + arguments.split(' '));
        QVERIFY2(run.plain.status == 0 && run.harm().isEmpty(), qPrintable(run.plain.err + run.harm()));
        QCOMPARE(placeOf(run.report["first_nonfinite"]), place);
        QCOMPARE(codesOf(run.report), codes);
    }

    void watchingNamesTheLayerTheOperatorAndTheLine_data() {
        QTest::addColumn<QString>("fault");
        QTest::addColumn<QString>("place");
        QTest::newRow("healthy") << "healthy"
                                 << "0";
        QTest::newRow("forward") << "forward"
                                 << "7 forward middle log";
        QTest::newRow("backward") << "backward"
                                  << "7 backward middle sqrt";
        QTest::newRow("optimizer") << "optimizer"
                                   << "1 optimizer first addcdiv";
    }

    void watchingNamesTheLayerTheOperatorAndTheLine() {
        QFETCH(QString, fault);
        QFETCH(QString, place);
        const QStringList command{scriptPython(), script("not_finite.py"), fault};
        const Result recorded = cli(QStringList{"record", "--watch-values", "-o", "report.json", "--"} + command);
        QCOMPARE(recorded.out, runProgram(command).out);
        const QJsonValue first = readJson("report.json").value("first_nonfinite");
        QCOMPARE(placeOf(first), place);
        const QJsonDocument truth = QJsonDocument::fromJson(recorded.out.trimmed().section('\n', -1).toUtf8());
        QCOMPARE(first["line"].toInt(), truth["lines"][fault].toInt());
    }

    void theDefaultOffersToWatch() {
        const Result recorded = cli({"record", "--", scriptPython(), script("not_finite.py"), "forward"});
        VERIFY_CONTAINS(recorded.err, "Record it again with --watch-values");
    }

    void theNormsArePyTorchs() {
        const Result recorded =
            cli({"record", "--save", "norms.lsrun", "--", scriptPython(), script("not_finite.py"), "healthy"});
        const QJsonArray truth =
            QJsonDocument::fromJson(recorded.out.trimmed().section('\n', -1).toUtf8())["norms"].toArray();
        const layerscope::Norms norms =
            layerscope::readSavedRun("norms.lsrun").script.value_or(layerscope::Script()).norms;
        QCOMPARE(norms.layers, (std::vector<std::string>{"first", "last"}));
        QVERIFY(norms.rows.size() >= 2);
        for (const layerscope::NormRow& row : norms.rows) {
            QVERIFY(std::abs(row.gradients[0].value_or(0) / truth[row.step - 1][0].toDouble() - 1) < 1e-3);
            QVERIFY(std::abs(row.weights[0].value_or(0) / truth[row.step - 1][1].toDouble() - 1) < 1e-3);
        }
        VERIFY_CONTAINS(cli({"show", "norms.lsrun", "--format", "html"}).out, "Gradient norms");
    }
};

QTEST_GUILESS_MAIN(TestRecordedValues)
#include "test_recorded_values.moc"
