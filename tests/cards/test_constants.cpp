// The constants in resources/cards, as the programs read them, against a sample of the published times.
#include "core/workspace/preferences/card_table.h"
#include "tests/cards/samples.h"
#include "tests/support/files.h"
#include "tests/support/recorded_script.h"

#include <QCoreApplication>
#include <QTemporaryDir>
#include <QTest>

#include <cmath>
#include <functional>
#include <map>

using namespace layerscope;
using namespace layerscope::test;

class TestConstants : public QObject {
    Q_OBJECT

    using Change = std::function<void(CardTuning&)>;

    /// The median errors that are above their limits, after `change` has been made to each card's tuning.
    QString misses(const Change& change) const {
        // In percent. docs/benchmarks.md has the errors themselves.
        std::map<std::string, double> limits{
            {"image", 7}, {"transformers", 10}, {"training", 12}, {"operators", 10}, {"datasheets alone", 15}};
        std::map<std::string, std::vector<double>> errors;
        for (std::size_t place = 0; place < commonCards().size(); ++place) {
            Card card = commonCards()[place];
            change(card.tuning);
            if (card.isCalibrated())
                limits[card.name] = 16;
            Card neverMeasured = card;
            neverMeasured.tuning.own.clear();
            const Constants constants = measuredConstantsOf(card.tuning);
            for (const Sample& sample : m_samples) {
                if (sample.observation.card != place)
                    continue;
                const auto errorOn = [&](const Card& it) {
                    return 100 * std::abs(1 / ratioOf(sample, it, constants) - 1);
                };
                errors[sample.group].push_back(errors[card.name].emplace_back(errorOn(card)));
                if (sample.isModel())
                    errors["datasheets alone"].push_back(errorOn(neverMeasured));
            }
        }
        QStringList found;
        for (const auto& [name, limit] : limits) {
            const double median = quantile(errors[name], 0.5);
            if (median > limit)
                found << QString("%1: %2%").arg(name.c_str()).arg(median, 0, 'f', 1);
        }
        return found.join(", ");
    }

    Samples m_samples;

private slots:
    void initTestCase() {
        if (qEnvironmentVariableIsEmpty("LAYERSCOPE_REFERENCE_DIR"))
            QSKIP("LAYERSCOPE_REFERENCE_DIR is not set");
        const QTemporaryDir folder;
        const QString file = folder.filePath("measurements.jsonl");
        const Result written = runProgram(
            {fixturePython(), script("../cards/sample.py"), QCoreApplication::applicationDirPath() + "/..", file});
        VERIFY_SUCCEEDED(written);
        QVERIFY2(!written.err.contains("Left out"), qPrintable(written.err));
        m_samples = readSamples(file.toStdString(), commonCards());
    }

    void forecastsAreNearThePublishedTimes() {
        QCOMPARE(misses([](CardTuning&) {}), "");
    }

    void spoiledConstantsAreNoticed() {
        const QString withoutOwn = misses([](CardTuning& tuning) { tuning.own.clear(); });
        VERIFY_CONTAINS(withoutOwn, "RTX 4090");
        // This one constant makes the arithmetic of products 22% slower on every card.
        const QString withSlowProducts =
            misses([](CardTuning& tuning) { tuning.constants["product, arithmetic, base"] += 0.2; });
        VERIFY_CONTAINS(withSlowProducts, "transformers");
    }
};

QTEST_GUILESS_MAIN(TestConstants)
#include "test_constants.moc"
