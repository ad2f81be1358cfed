// The loss, the epochs, the phases and the leaks of many forms of training loop, and that recording changes none.
#include "tests/support/files.h"
#include "tests/support/recorded_script.h"

#include <QTemporaryDir>
#include <QTest>

using namespace layerscope::test;

class TestRecordedLoops : public QObject {
    Q_OBJECT

    static void addForms(const QStringList& names) {
        QTest::addColumn<QString>("form");
        for (const QString& name : names)
            QTest::newRow(qPrintable(name)) << name;
    }

    QJsonObject reportOf(const QString& form) const {
        return cli({"show", m_folder.filePath(form + ".lsrec"), "--format", "json"}).json();
    }

    QJsonObject truthOf(const QString& form) const { return readJson(m_folder.filePath(form + ".json")); }

    static QString noticesOf(const QJsonObject& report) {
        return report["warnings"].toVariant().toStringList().join('\n');
    }

    QTemporaryDir m_folder;

private slots:
    void initTestCase() {
        const ScopedVariable path("PYTHONPATH", script("../../resources/python"));
        const Result result = runProgram({scriptPython(), script("loop_forms.py"), m_folder.path()});
        VERIFY_SUCCEEDED(result);
        QVERIFY2(!result.err.contains("Layerscope"), qPrintable(result.err));
    }

    void lossIsThatOfTheUpdate_data() {
        addForms({"skipped_steps", "scaled_penalty", "several_roots", "line_search", "inner_passes",
                  "inner_passes_zeroed_in_place", "inner_passes_for_the_input", "another_optimizer_takes_over"});
    }

    void lossIsThatOfTheUpdate() {
        QFETCH(QString, form);
        const QJsonObject report = reportOf(form);
        const QJsonArray losses = truthOf(form)["losses"].toArray();
        QCOMPARE(report["total_steps"], 10);
        for (int step = 0; step < 10; ++step)
            QCOMPARE(report["by_step"][step]["mean_loss"].toDouble(), losses[step].toDouble());
    }

    void lossThatCannotBeKnownIsNotShown() {
        const QJsonObject report = reportOf("unknown_loss");
        QCOMPARE(report["total_steps"], 10);
        QVERIFY(report["epochs"][0]["mean_loss"].isNull());
    }

    void mainLoaderMakesTheEpochs_data() {
        addForms({"second_loader_zipped", "second_loader_first", "second_loader_drawn", "second_loader_after_backward",
                  "second_loader_cycled", "no_garbage_collection"});
    }

    void mainLoaderMakesTheEpochs() {
        QFETCH(QString, form);
        const QJsonObject report = reportOf(form);
        QCOMPARE(figuresOf(report["epochs"], "steps"), QList<double>(3, 10));
        QCOMPARE(report["validations"].toArray().size(), 0);
        const QJsonValue epoch = report["epochs"][1];
        const auto samples = qRound(epoch["samples_per_second"].toDouble() * epoch["seconds"].toDouble());
        QVERIFY2(samples == 160 || samples == 200, qPrintable(QString::number(samples)));
    }

    void validationWithBackwardPassesIsNoEpoch() {
        const QJsonObject report = reportOf("validation_with_backward");
        QCOMPARE(figuresOf(report["epochs"], "steps"), QList<double>(3, 10));
        QCOMPARE(figuresOf(report["validations"], "batches"), QList<double>(3, 3));
    }

    void loadersOwnIteratorIsDataWait_data() { addForms({"loader_Yielding", "loader_Mapping", "loader_OwnIterator"}); }

    void loadersOwnIteratorIsDataWait() {
        QFETCH(QString, form);
        const QJsonObject report = reportOf(form);
        QCOMPARE(figuresOf(report["epochs"], "steps"), QList<double>(3, 10));
        for (const double seconds : figuresOf(report["epochs"], "data_wait_seconds"))
            QVERIFY(seconds >= 10 * 0.02); // a sleep lasts at least as long as was asked
    }

    void validationAndSavingAreNoForwardPass_data() {
        addForms({"no_loader", "no_loader_with_gradients", "no_loader_but_for_validation"});
    }

    void validationAndSavingAreNoForwardPass() {
        QFETCH(QString, form);
        const QJsonObject report = reportOf(form);
        QCOMPARE(report["total_steps"], 12);
        QCOMPARE(report["epochs"].toArray().size(), 0);
        QVERIFY(report["by_step"][0]["forward_ms"].toDouble() >= 20);
        // Validation and saving take 200 ms each before the ninth step. A loader's validation is a pass of its own.
        QVERIFY(report["by_step"][8]["other_ms"].toDouble() >= (form.endsWith("validation") ? 200 : 400));
    }

    void leakHasItsLineAndRate_data() {
        addForms({"late_leak", "leak_every_25_steps", "leak_through_numpy", "leak_of_sparse_tensors", "leak_in_bursts",
                  "leak_in_frequent_validation", "leak_of_losses", "leak_on_the_line_of_the_step"});
    }

    void leakHasItsLineAndRate() {
        QFETCH(QString, form);
        const QJsonObject report = reportOf(form);
        const QJsonObject truth = truthOf(form);
        QCOMPARE(figuresOf(report["leaks"], "line"), {truth["line"].toDouble()});
        QCOMPARE(report["leaks"][0]["bytes_per_step"], truth["bytes_per_step"]);
    }

    void boundedMemoryIsNoLeak_data() {
        addForms({"filling_deque", "list_of_older_tensors", "list_that_stops_growing"});
    }

    void boundedMemoryIsNoLeak() {
        QFETCH(QString, form);
        const QJsonObject report = reportOf(form);
        QCOMPARE(report["total_steps"], 60);
        QCOMPARE(report["leaks"], QJsonArray());
    }

    void unusualTensorsCount_data() { addForms({"sparse_coo", "sparse_csr", "nested", "partitioned_weights"}); }

    void unusualTensorsCount() {
        QFETCH(QString, form);
        const QJsonObject report = reportOf(form);
        QCOMPARE(report["params"], truthOf(form)["params"]);
        QCOMPARE(report["macs"], truthOf(form)["macs"]);
    }

    void stepThatIsNotSampledHasNoCosts_data() {
        QTest::addColumn<QString>("form");
        QTest::addColumn<QString>("cause");
        const QString tooLarge = "cut short, because a step has too many operators";
        QTest::newRow("many nodes") << "long_unroll" << tooLarge;
        QTest::newRow("many operators") << "long_loop_without_gradients" << tooLarge;
        QTest::newRow("another thread") << "forward_on_a_thread" << QString("runs on other threads");
        QTest::newRow("turned off") << "not_sampled" << QString("Sampling is turned off");
    }

    void stepThatIsNotSampledHasNoCosts() {
        QFETCH(QString, form);
        QFETCH(QString, cause);
        const QJsonObject report = reportOf(form);
        QVERIFY(report["macs"].isNull() && report["params"].toInt() > 0 && report["total_steps"].toInt() >= 3);
        VERIFY_CONTAINS(noticesOf(report), cause);
    }

    void generatedScriptsPrintTheSame() {
        constexpr int count = 24;
        const RecordedScript run({script("generated.py"), "0", QString::number(count)});
        QVERIFY2(run.harm().isEmpty(), qPrintable(run.harm()));
        QCOMPARE(run.plain.out.count("status 0\n"), count);
        QVERIFY2(run.plain.out.count("finished\n") >= count * 3 / 4, qPrintable(run.plain.out));
        QVERIFY(run.report["runs_in_recording"].toInt() >= run.plain.out.count("finished\n")); // each was recorded
    }
};

QTEST_GUILESS_MAIN(TestRecordedLoops)
#include "test_recorded_loops.moc"
