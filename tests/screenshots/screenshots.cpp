// Works the real window through real runs, and saves the manual's pictures: screenshots FILES_DIR IMAGES_DIR [SCENE...]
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

QString givenFile(const QString& name) {
    return QDir(QApplication::arguments().value(1)).absoluteFilePath(name);
}

void save(QWidget& widget, const char* name) {
    if (!widget.grab().save(QDir(QApplication::arguments().value(2)).filePath(name)))
        qFatal("Cannot write %s.", name);
}

void save(WindowDriver& driver, const char* name) {
    QTest::qWait(1000);
    if (!driver.notices("error").isEmpty())
        qFatal("No picture %s: %s", name, qPrintable(driver.notices("error")));
    save(driver.window(), name);
}

/// The top of an exported file, as a spreadsheet shows it.
void saveSheet(const QString& file, const char* name) {
    const QList<Record> rows = records(QString::fromUtf8(readFile(file))).mid(0, 18);
    const QStringList columns{"path", "type", "output_shapes", "params", "flops", "peak_bytes", "time_ms"};
    QTableWidget sheet(static_cast<int>(rows.size()), static_cast<int>(columns.size()));
    sheet.setHorizontalHeaderLabels(columns);
    for (int row = 0; row < sheet.rowCount(); ++row)
        for (int column = 0; column < sheet.columnCount(); ++column)
            sheet.setItem(row, column, new QTableWidgetItem(rows[row].value(columns[column])));
    sheet.horizontalHeader()->setSectionResizeMode(QHeaderView::Stretch);
    sheet.verticalHeader()->setSectionResizeMode(QHeaderView::Stretch);
    sheet.resize(1020, 615);
    save(sheet, name);
}

void basics(WindowDriver& driver) {
    driver.dropAndSettle(givenFile("resnet50.pth"));
    driver.type("input", "1x3x224x224");
    driver.find<QAction>("run")->trigger();
    driver.settle();
    driver.rows()->expand(driver.cell("layer2", "path"));
    driver.rows()->setCurrentIndex(driver.cell("conv1", "path"));
    save(driver, "layers.png");

    const QTemporaryDir folder;
    driver.click("exportCsv");
    driver.answerFileDialog(folder.filePath("layers.csv"));
    saveSheet(folder.filePath("layers.csv"), "csv.png");

    // Like for like: both sides are the wall time of one pass in float32, at the same batch size.
    driver.showTab("Compare");
    driver.settle();
    save(driver, "compare.png");
    if (driver.findings().contains("under load"))
        qWarning(
            "Other programs slowed the CPU, so the comparison flatters the GPU. Run this again on a quiet machine.");

    driver.setNumber("batch", 64);
    driver.click("settings");
    driver.showTab("Memory");
    driver.settle();
    save(driver, "memory.png");
    driver.showTab("GPUs");
    driver.settle();
    save(driver, "cards.png");
}

void graph(WindowDriver& driver) {
    driver.dropAndSettle(QDir::cleanPath(testData("../../examples/llama-8b")));
    driver.click("Graph");
    QTest::qWait(2000);
    driver.type("filter", "layers.0.mlp");
    driver.press(Qt::Key_Return);
    driver.type("filter", "");
    save(driver, "graph.png");
}

void values(WindowDriver& driver) {
    cli({"verify", givenFile("flan-t5-small"), "--dtype", "float16", "--save", givenFile("values.lsrun")});
    driver.dropAndSettle(givenFile("values.lsrun"));
    save(driver, "values.png");
}

void tuning(WindowDriver& driver) {
    driver.dropAndSettle(givenFile("resnet50.pth"));
    driver.type("input", "1x3x224x224");
    driver.find<QAction>("makeItFaster")->trigger();
    if (!QTest::qWaitFor([&] { return !driver.window().workspace().busy(); }, 200'000))
        qFatal("The tuning has not ended.");
    save(driver, "faster.png");
}

void leak(WindowDriver& driver) {
    driver.drop({testData("../screenshots/train.py")});
    driver.find<QComboBox>("scriptPython")->setEditText(fixturePython());
    driver.click("startRecording");
    if (!QTest::qWaitFor([&] { return driver.find<QLabel>("scriptState")->text().startsWith("Ended"); }, 300'000))
        qFatal("The script has not ended.");
    driver.find<QComboBox>("chartedBy")->setFocus();
    save(driver, "training.png");
}

} // namespace

int main(int argc, char** argv) {
    const QApplication application(argc, argv);
    const QStringList wanted = QApplication::arguments().mid(3);
    for (const auto& [name, scene] :
         {std::pair("basics", &basics), {"graph", &graph}, {"values", &values}, {"tuning", &tuning}, {"leak", &leak}}) {
        if (!wanted.isEmpty() && !wanted.contains(name))
            continue;
        const FreshPreferences preferences;
        WindowDriver driver;
        applyTheme(Theme::Light);
        driver.window().resize(1360, 820);
        scene(driver);
    }
}
