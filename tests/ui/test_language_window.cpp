// The Fit page on a language model: fine-tuning, serving, and an adapter that needs its base.
#include "tests/support/window_driver.h"

#include <QtWidgets>
#include <qcustomplot.h>

using namespace layerscope;
using namespace layerscope::test;

class TestLanguageWindow : public QObject {
    Q_OBJECT

    static QString file(const QString& name) { return fixture("../language/" + name); }
    static const Run& shown(WindowDriver& driver) { return *driver.window().workspace().library().current()->run; }

    const FreshPreferences m_preferences;

private slots:
    void anImageModelIsOfferedNothingOfText() {
        WindowDriver driver;
        driver.window().openFiles({"torchvision:resnet18"}); // only building it tells
        QVERIFY(driver.settle());
        driver.showTab("Fit");
        QVERIFY(!driver.find<QSpinBox>("forecast tokens")->isVisible() &&
                !driver.find<QSpinBox>("forecast gpus")->isVisible());
        QCOMPARE(driver.find<QComboBox>("task")->findText("Serve"), -1);
        driver.click("moreOptions");
        QVERIFY(driver.find<QSpinBox>("forecast gpus")->isVisible() &&
                !driver.find<QSpinBox>("forecast lora")->isVisible());
    }

    void anAdapterIsFineTunedAndThenServed() {
        WindowDriver driver;
        QVERIFY(driver.dropAndSettle(file("adapter")));
        const auto buttons = driver.window().findChildren<QAbstractButton*>();
        const auto choose =
            std::find_if(buttons.begin(), buttons.end(), [](auto* it) { return it->text().startsWith("Choose Base"); });
        QVERIFY(choose != buttons.end());
        QTest::mouseClick(*choose, Qt::LeftButton);
        driver.answerFileDialog(QDir(file("llama")).canonicalPath());
        driver.returnFromDialog();
        QVERIFY(driver.settle() && shown(driver).origin == Origin::Dry);

        driver.showTab("Fit");
        QCOMPARE(driver.find<QSpinBox>("forecast lora")->value(), 8);
        driver.choose("card", "T4");
        driver.setNumber("forecast batch", 256);
        driver.setNumber("forecast tokens", 4096);
        driver.click("forecastButton");
        QVERIFY(driver.settle());
        VERIFY_CONTAINS(driver.find<QLabel>("verdict")->text(), "batch 256 of 4,096 tokens does not fit");
        auto* answers = driver.find<QTreeView>("answers");
        QVERIFY(answers->isVisible());
        VERIFY_CONTAINS(answers->model()->index(0, 0).data().toString(), "microbatches of");

        driver.choose("task", "Serve");
        QVERIFY(!driver.find<QSpinBox>("forecast lora")->isVisible() &&
                !driver.find<QComboBox>("forecast optimizer")->isVisible());
        driver.choose("forecast kv-dtype", "fp8");
        driver.click("forecastButton");
        QVERIFY(driver.settle());
        VERIFY_CONTAINS(driver.find<QLabel>("verdict")->text(), "Serving fits in T4");
        QCOMPARE(answers->model()->index(1, 1).data().toString(), "768 B"); // 6 layers, keys and values, 2 heads of 32
        const QCPGraph* limit = driver.find<QCustomPlot>("fitChart")->graph(0);
        QCOMPARE(limit->data()->at(limit->dataCount() - 1)->key, 8192.0);
        VERIFY_CONTAINS(driver.find<QLabel>("leftOut")->text(), "not checked against a server");
    }
};

QTEST_MAIN(TestLanguageWindow)
#include "test_language_window.moc"
