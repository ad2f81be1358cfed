// The text form of inputs, and how they are matched to a model's signature.
#include "core/base/error.h"
#include "core/model/layers/input_binding.h"
#include "tests/support/files.h"

#include <QTest>

#include <rapidcheck.h>

using namespace layerscope;

namespace {

/// The result as text, or the error's message.
template <typename Function>
QString attempt(Function function) {
    try {
        return QString::fromStdString(inputsText(function()));
    } catch (const Error& error) {
        return QString("error: ") + error.what();
    }
}

QString bind(const Model& model, const char* given) {
    return attempt([&] { return bindInputs(model, parseInputs(given)); });
}

Model modelTaking(std::vector<std::string> arguments, const char* inputs, FileKind kind = FileKind::TorchScript) {
    return {
        .file = "m.pt", .kind = kind, .signature = {.arguments = std::move(arguments), .inputs = parseInputs(inputs)}};
}

} // namespace

class TestInputs : public QObject {
    Q_OBJECT

private slots:
    void readsEverySpelling_data() {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("meaning");
        for (const char* text : {"1x3x224x224", "[1, 3, 224, 224]", "(1,3,224,224)", "1×3×224×224",
                                 " 1 X 3 x224 X 224 ", "torch.Size([1, 3, 224, 224])", "1,3,224,224", "1*3*224*224"})
            QTest::newRow(text) << text << "1x3x224x224";
        QTest::newRow("one-tuple") << "(5,)"
                                   << "5";
        QTest::newRow("scalar") << "torch.Size([]):long"
                                << "scalar:int64";
        QTest::newRow("named") << "ids = 1x128 : torch.int64"
                               << "ids=1x128:int64";
        QTest::newRow("several") << "a.0=2:bf16; int:-3;float:1e-3; b=Bool:1; none;"
                                 << "a.0=2:bfloat16; int:-3; float:1e-3; b=bool:true; none";
        QTest::newRow("path") << "file:lr=0.1/x.pt"
                              << "file:lr=0.1/x.pt";
    }
    void readsEverySpelling() {
        QFETCH(const QString, text);
        QTEST(attempt([&] { return parseInputs(text.toStdString()); }), "meaning");
    }

    void rejectsWithTheCause_data() {
        QTest::addColumn<QString>("text");
        QTest::addColumn<QString>("cause");
        QTest::newRow("word") << "Bx3"
                              << "'b' is not a size";
        QTest::newRow("negative") << "-1x3"
                                  << "'-1' is not a size";
        QTest::newRow("dangling") << "1x3x"
                                  << "'' is not a size";
        QTest::newRow("two with a comma") << "1x3, 1x4"
                                          << "is not a size";
        QTest::newRow("dtype") << "1x3:flaot"
                               << "'flaot' is not a dtype";
        QTest::newRow("decimal comma") << "float:0,5"
                                       << "decimal point";
        QTest::newRow("no name") << "=1x3"
                                 << "a name is missing";
        QTest::newRow("overflow") << "9999999999x9999999999"
                                  << "No tensor can have";
    }
    void rejectsWithTheCause() {
        QFETCH(const QString, text);
        QFETCH(const QString, cause);
        VERIFY_CONTAINS(attempt([&] { return parseInputs(text.toStdString()); }), cause);
    }

    void textOfAnInputParsesBack() {
        QVERIFY(rc::check([] {
            const auto rank = *rc::gen::inRange<std::size_t>(0, 5);
            const InputSpec input{.name = *rc::gen::element<std::string>("", "x", "int", "batch.0.image"),
                                  .shape = *rc::gen::container<Shape>(rank, rc::gen::inRange<std::int64_t>(0, 2000)),
                                  .dtype = static_cast<DType>(*rc::gen::inRange(1, static_cast<int>(DType::QInt32)))};
            return parseInput(inputText(input)) == input;
        }));
    }

    void bindsByNameThenByPosition() {
        const Model model =
            modelTaking({"ids", "batch", "scale"}, "ids=1x8:int64; batch.a=1x4:float32; batch.b=2:bool");
        QCOMPARE(bind(model, "2x9"), "ids=2x9:int64; batch.a=1x4:float32; batch.b=2:bool");
        QCOMPARE(bind(model, "b=7; tokens=3x3"), "batch.b=7:bool; ids=3x3:int64; batch.a=1x4:float32");
        QCOMPARE(bind(model, "1; 2; 3; float:2"), "ids=1:int64; batch.a=2:float32; batch.b=3:bool; scale=float:2");
        QCOMPARE(bind(model, "ids=1; data.a=5"), "ids=1:int64; batch.a=5:float32; batch.b=2:bool");
        VERIFY_CONTAINS(bind(model, "1; 2; 3; 4; 5"), "no place for the input 5");
        VERIFY_CONTAINS(bind(model, "ids=1; ids=2"), "given twice");
    }

    void aGivenDictReplacesAGuessedOne() {
        Model model = modelTaking({"batch", "n"}, "batch.input=1x4; n=int:1");
        model.signature.source = InputSource::Guess;
        QCOMPARE(bind(model, "batch.image=2x4"), "batch.image=2x4:float32; n=int:1");
    }

    void anExportKeepsToItsRanges() {
        Model model = modelTaking({"x", "y", "n"}, "x=4x3:float32; y=9:float32; n=int:2", FileKind::ExportedProgram);
        model.signature.fixedBecause = "of the test";
        model.signature.dynamicSizes = {{.input = 0, .symbol = "s", .min = 3, .max = 10},
                                        {.input = 1, .symbol = "s", .scale = 2, .offset = 1, .min = 3, .max = 10}};
        QCOMPARE(bind(model, "5x3; 11"), "x=5x3:float32; y=11:float32; n=int:2");
        VERIFY_CONTAINS(bind(model, "11x3; 23"), "at most 10");
        VERIFY_CONTAINS(bind(model, "2x3; 5"), "at least 3");
        VERIFY_CONTAINS(bind(model, "5x3; 10"), "a multiple of 2, plus 1");
        VERIFY_CONTAINS(bind(model, "5x3"), "must be 11");
        VERIFY_CONTAINS(bind(model, "4x5"), "dynamic_shapes");
        VERIFY_CONTAINS(bind(model, "4"), "exported for x=4x3");
        VERIFY_CONTAINS(bind(model, "n=int:3"), "plain value");
    }
};

QTEST_GUILESS_MAIN(TestInputs)
#include "test_inputs.moc"
