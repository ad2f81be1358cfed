// Works the real window through real runs, and saves the manual's pictures: screenshots FILES_DIR IMAGES_DIR
#include "tests/support/command_line.h"
#include "tests/support/files.h"
#include "tests/support/window_driver.h"
#include "ui/style/theme.h"

#include <QComboBox>
#include <QLabel>
#include <QtWidgets>

using namespace layerscope;
using namespace layerscope::test;

namespace {

/// The host is this machine, with the test device for a card.
void saveHostDialog(const QString& file) {
    const FreshPreferences preferences;
    const ScopedVariable ssh("LAYERSCOPE_SSH", "sh -c 'exec sh' --");
    const QString shown = "/tmp/venv"; // in place of the path that this machine has
    QFile::link(QFileInfo(fixturePython()).dir().filePath(".."), shown);
    WindowDriver driver({testDeviceLibrary()});
    driver.choose("device", "Add Host");
    QTest::keyClicks(driver.find<QComboBox>("hostName"), "gpu1");
    QTest::keyClicks(driver.find<QComboBox>("hostPython"), shown + "/bin/python");
    driver.click("connectHost");
    const bool connected = QTest::qWaitFor([&] { return driver.find<QPushButton>("keepHost")->isEnabled(); }, 60'000);
    QFile::remove(shown);
    if (!connected || !driver.find<QDialog>("hostDialog")->grab().save(file))
        qFatal("No picture of a host.");
}

void saveLanguagePages(const QString& model, const QDir& images) {
    const FreshPreferences preferences;
    WindowDriver driver;
    applyTheme(Theme::Light);
    driver.window().resize(1360, 820);
    driver.dropAndSettle(model);
    driver.click("Graph");
    QTest::qWait(2000);
    driver.type("filter", "layers.0.mlp");
    driver.press(Qt::Key_Return);
    driver.type("filter", "");
    QTest::qWait(1000);
    driver.window().grab().save(images.filePath("graph.png"));
    driver.setNumber("batch", 4);
    driver.setNumber("tokens", 2048);
    driver.press(Qt::Key_G, Qt::ControlModifier);
    for (const auto& [task, name] : {std::pair("Training", "fine-tuning.png"), {"Serving", "serving.png"}}) {
        driver.choose("task", task);
        driver.settle();
        QTest::qWait(500);
        if (!driver.notices("error").isEmpty() || !driver.window().grab().save(images.filePath(name)))
            qFatal("No picture %s.", name);
    }
}

void saveValuesAndTuning(const QDir& files, const QDir& images) {
    const FreshPreferences preferences;
    WindowDriver driver;
    applyTheme(Theme::Light);
    driver.window().resize(1360, 820);
    const auto save = [&](const char* name) {
        QTest::qWait(1000);
        if (!driver.notices("error").isEmpty() || !driver.window().grab().save(images.filePath(name)))
            qFatal("No picture %s: %s", name, qPrintable(driver.notices("error")));
    };
    cli({"verify", files.filePath("flan-t5-small"), "--dtype", "float16", "--save", files.filePath("values.lsrun")});
    driver.dropAndSettle(files.filePath("values.lsrun"));
    save("values.png");
    driver.dropAndSettle(files.filePath("resnet50.pth"));
    driver.type("input", "1x3x224x224");
    driver.find<QAction>("makeItFaster")->trigger();
    if (QTest::qWaitFor([&] { return !driver.window().workspace().busy(); }, 200'000))
        save("faster.png");
}

void zoomToAttentionKernel(WindowDriver& driver) {
    driver.showTab("Timeline");
    QTest::qWait(500);
    driver.type("timelineSearch", "flash_fwd");
    QTest::keyClick(driver.find<QWidget>("timelineSearch"), Qt::Key_Return);
    driver.type("timelineSearch", "");
    driver.click("timelineZoomButton");
    for (int step = 0; step < 8; ++step)
        QTest::keyClick(driver.find<QWidget>("timeline"), Qt::Key_Minus);
}

void recordScript(WindowDriver& driver) {
    driver.showTab("Layers");
    driver.drop({testData("../screenshots/train.py")});
    driver.find<QComboBox>("scriptPython")->setEditText(fixturePython());
    driver.click("startRecording");
    if (!QTest::qWaitFor([&] { return driver.find<QLabel>("scriptState")->text().startsWith("Ended"); }, 300'000))
        qFatal("The script has not ended.");
    driver.find<QComboBox>("chartedBy")->setFocus();
}

void forecastScript(WindowDriver& driver) {
    driver.drop({testData("../scripts/forecast/plain.py")});
    driver.type("scriptCommand", "python plain.py Mlp 4096 leak");
    driver.find<QComboBox>("scriptPython")->setEditText(fixturePython());
    driver.choose("scriptDevice", "RTX 4080");
    driver.click("startRecording");
    driver.settle();
}

} // namespace

int main(int argc, char** argv) {
    const QApplication application(argc, argv);
    const QDir files(QApplication::arguments().value(1));
    const QDir images(QApplication::arguments().value(2));
    saveValuesAndTuning(files, images);
    saveHostDialog(images.filePath("host.png"));
    saveLanguagePages(files.filePath("llama-8b"), images);
    const FreshPreferences preferences;
    WindowDriver driver;
    applyTheme(Theme::Light);
    driver.window().resize(1360, 820);
    const auto start = [&](const char* action) {
        driver.find<QAction>(action)->trigger();
        driver.settle();
    };
    const auto save = [&](const char* name) {
        QTest::qWait(500);
        if (!driver.notices("error").isEmpty() || !driver.window().grab().save(images.filePath(name)))
            qFatal("No picture %s: %s", name, qPrintable(driver.notices("error")));
    };

    driver.dropAndSettle(files.filePath("resnet50.pth"));
    driver.type("input", "1x3x224x224");
    start("run");
    driver.rows()->expand(driver.cell("layer2", "path"));
    driver.rows()->setCurrentIndex(driver.cell("conv1", "path"));
    save("layers.png");
    applyTheme(Theme::Dark);
    driver.click("By operator");
    save("layers-dark.png");
    applyTheme(Theme::Light);

    driver.click("Tree");
    driver.showTab("Compare");
    driver.settle();
    save("compare.png");
    driver.setNumber("batch", 64);
    driver.click("settings");
    driver.showTab("Memory");
    driver.settle();
    save("memory.png");
    driver.showTab("GPUs");
    driver.settle();
    save("cards.png");
    driver.chooseCard("4060");
    driver.settle();
    driver.click("settings");
    save("fit.png");
    driver.click("settings");
    driver.showTab("Layers");
    driver.choose("task", "Inference");
    driver.choose("device", "RTX 4090");
    driver.settle();
    driver.showTab("Roofline", "layerCharts");
    save("roofline.png");
    driver.showTab("Icicle", "layerCharts");

    driver.dropAndSettle(files.filePath("resnet18.ckpt"));
    driver.showTab("File");
    auto* values = driver.find<QTreeView>("values");
    values->setCurrentIndex(
        values->model()
            ->match(values->model()->index(0, 0), Qt::DisplayRole, "conv1.weight", 1, Qt::MatchRecursive)
            .value(0));
    save("file.png");

    const QDir reference(qEnvironmentVariable("LAYERSCOPE_REFERENCE_DIR"));
    if (!reference.exists("traces"))
        qFatal("The remaining pictures need the real recordings in LAYERSCOPE_REFERENCE_DIR.");
    driver.dropAndSettle(reference.filePath("snapshots/lm_ctx128_training.pickle"));
    save("snapshot.png");
    driver.dropAndSettle(reference.filePath("traces/h100_vit_modules.json.gz"));
    zoomToAttentionKernel(driver);
    save("timeline.png");

    recordScript(driver);
    save("training.png");
    QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete); // the first dialog
    forecastScript(driver);
    save("script-forecast.png");
}
