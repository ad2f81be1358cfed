// The table of settings: what given texts become, and what the window remembers.
#include "core/base/error.h"
#include "core/workspace/settings/given_settings.h"
#include "core/workspace/settings/remembered.h"
#include "core/workspace/settings/setting_table.h"
#include "tests/support/fresh_preferences.h"

#include <QTest>

using namespace layerscope;
using namespace layerscope::test;

class TestSettings : public QObject {
    Q_OBJECT

    const FreshPreferences m_preferences;

private slots:
    void aDefaultIsAcceptedAndChangesNothing() {
        for (const Setting& setting : settingTable()) {
            RunSettings settings{ForecastTask{TrainSettings{.lora = Lora()}}};
            for (const Activity other : {ForTiming, ForTraining, ForServing, ForVerifying, ForTuning}) {
                if (!setting.isTakenBy(settings))
                    settings.task = taskFor(other);
            }
            if (setting.defaultText().empty())
                continue;
            RunSettings changed = settings;
            setting.setIn(changed, setting.defaultText());
            QVERIFY2(changed == settings, setting.flag().c_str());
        }
    }

    void aSettingReachesThePartThatItsTaskHas() {
        const GivenSettings given{{"gpus", "4"}, {"amp", "bf16"}};
        const RunSettings training = valuesFor(ForTrainingForecast, given).settings;
        QCOMPARE(training.training()->gpus, 4);
        QVERIFY(training.mixedPrecision() == MixedPrecision::BFloat16 && !training.precision);
        const RunSettings serving = valuesFor(ForServing, given).settings;
        QCOMPARE(serving.serving()->gpus, 4);
        QVERIFY(serving.mixedPrecision() == MixedPrecision::Off && serving.precision == DType::BFloat16);
    }

    void aSweepIsSortedAndHasEachSizeOnce() {
        const RunSettings settings = valuesFor(ForTiming, {{"sweep", "8,2"}, {"sweep", "4,2"}}).settings;
        QCOMPARE(settings.as<ProfileTask>()->sweep, (std::vector{2, 4, 8}));
    }

    void aListMayHaveSpaces() {
        using Names = std::vector<std::string>;
        for (const char* typed : {"q_proj, v_proj", " q_proj ,v_proj, ", "q_proj v_proj", "q_proj,\u00a0v_proj",
                                  "q_proj;\tv_proj", "['q_proj', 'v_proj']"}) {
            const auto values = valuesFor(ForTrainingForecast, {{"lora", "8"}, {"lora-targets", typed}});
            QVERIFY2(values.settings.training()->lora->targets == Names({"q_proj", "v_proj"}), typed);
        }
        QCOMPARE(valuesFor(ForTiming, {{"sweep", "[1, 2 , 4]"}}).settings.as<ProfileTask>()->sweep,
                 (std::vector{1, 2, 4}));
        QVERIFY(valuesFor(ForTraining, {{"freeze", "stem , first block"}}).settings.training()->frozen ==
                Names({"stem", "first block"}));
        QCOMPARE(inputsText(valuesFor(ForTiming, {{"input", "1 3  8 ; 2, 4"}}).settings.inputs),
                 inputsText(valuesFor(ForTiming, {{"input", "1x3x8;2x4"}}).settings.inputs));
    }

    void pricesMayBeOneListButHaveNoDecimalComma() {
        const auto pricesOf = [](const char* typed) {
            return valuesFor(ForTrainingForecast, {{"price", typed}}).prices.hourly;
        };
        const auto prices = pricesOf("T4 = 0.35, L4=1,4090=2");
        QCOMPARE(prices.size(), 3U);
        QVERIFY(prices.at("T4") == 0.35 && prices.at("L4") == 1 && prices.at("RTX 4090") == 2);
        QVERIFY_THROWS_EXCEPTION(Error, pricesOf("T4=0,35, L4=1"));
    }

    void storedPreferencesKeepTheirKeysAndForms() {
        QSettings stored;
        stored.setValue("run/engine", "python");
        stored.setValue("run/eagerAttention", true);
        stored.setValue("run/timeLimitSeconds", 60);
        stored.setValue("run/libraries", QStringList{"a,b.so", "c.py"});
        stored.setValue("run/python", "/opt/python");
        stored.setValue("forecast/contextMebibytes", 640);
        const SettingValues values = rememberedValues();
        QVERIFY(values.settings.engine == Engine::Python && values.settings.eagerAttention);
        QCOMPARE(values.job.timeout.count(), 60);
        QCOMPARE(values.job.libraries, (std::vector<std::string>{"a,b.so", "c.py"}));
        QCOMPARE(values.job.build.python, "/opt/python");
        QCOMPARE(remembered("context"), "640MiB");

        remember("attention", "fused");
        remember("context", "128MiB");
        QCOMPARE(stored.value("run/eagerAttention"), QVariant(false));
        QCOMPARE(stored.value("forecast/contextMebibytes"), QVariant(128));
    }
};

QTEST_GUILESS_MAIN(TestSettings)
#include "test_settings.moc"
