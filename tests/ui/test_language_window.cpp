// The GPUs page on a language model: fine-tuning, serving, and an adapter that needs its base.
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
        driver.choose("task", "Training");
        driver.choose("device", "T4");
        driver.click("settings");
        QVERIFY(driver.find<QSpinBox>("gpus")->isVisible());
        QVERIFY(!driver.find<QSpinBox>("tokens")->isVisible() && !driver.find<QSpinBox>("lora")->isVisible());
        const auto* tasks = driver.find<QComboBox>("task");
        QVERIFY(!tasks->model()->index(tasks->findText("Serving"), 0).flags().testFlag(Qt::ItemIsEnabled));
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

        QCOMPARE(driver.find<QSpinBox>("lora")->value(), 8);
        driver.choose("task", "Training");
        driver.choose("device", "T4");
        QVERIFY(driver.settle());
        driver.setNumber("batch", 256);
        driver.setNumber("tokens", 4096);
        driver.press(Qt::Key_G, Qt::ControlModifier);
        QVERIFY(driver.settle());
        VERIFY_CONTAINS(driver.find<QLabel>("verdict")->text(), "batch 256 of 4,096 tokens does not fit");
        auto* answers = driver.find<QTreeView>("answers");
        QVERIFY(answers->isVisible());
        VERIFY_CONTAINS(answers->model()->index(0, 0).data().toString(), "microbatches of");

        driver.choose("task", "Serving");
        QVERIFY(!driver.find<QSpinBox>("lora")->isVisible() && !driver.find<QComboBox>("optimizer")->isVisible());
        QVERIFY(driver.settle());
        driver.choose("kv-dtype", "fp8");
        driver.click("run");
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
