// torchvision's detectors and operators, and images as inputs.
#include "core/jobs/images/image_file.h"
#include "tests/support/command_line.h"

#include <QTemporaryDir>

using namespace layerscope;
using namespace layerscope::test;

namespace {

const QString twoStage = "fasterrcnn_mobilenet_v3_large_320_fpn";

QString everyday(const QString& name) {
    return fixture("everyday/" + name);
}

QJsonValue truth(const QString& model, const QString& key) {
    return readJson(everyday("truth.json"))[model].toObject().value(key);
}

QStringList command(const QString& name, const QString& file, const QStringList& more = {}) {
    return QStringList{name, everyday(file), "--format", "json"} + more;
}

} // namespace

class TestDetectors : public QObject {
    Q_OBJECT

    QTemporaryDir m_folder;
    const ScopedVariable m_cache{"XDG_CACHE_HOME", m_folder.filePath("cache")};
    const ScopedVariable m_python{"LAYERSCOPE_PYTHON", fixturePython()};

private slots:
    void torchvisionsOperatorsAreFoundUnasked() {
        const auto [run, forecast] =
            cliTwice(command("profile", "deformable.pt2", {"--repeat", "0"}), command("forecast", "deformable.pt2"));
        for (const Result& result : {run, forecast}) {
            VERIFY_SUCCEEDED(result);
            QCOMPARE(result.json()["macs"].toInteger(), 16 * 16 * 27 * (18 + 32));
            QVERIFY(result.json()["uncounted"].toArray().isEmpty());
        }
    }

    void aDetectorRunsOnAnImageAndIsForecastAlike() {
        const auto [run, forecast] =
            cliTwice(command("profile", twoStage + ".pth", {"--repeat", "0", "--input", everyday("picture.png")}),
                     command("forecast", twoStage + ".pth", {"--inference", "--input", "images.0=3x120x160"}));
        for (const Result& result : {run, forecast}) {
            VERIFY_SUCCEEDED(result);
            QCOMPARE(result.json()["params"], truth(twoStage, "params"));
            QCOMPARE(result.json()["batch"], 1);
            QVERIFY2(result.json()["uncounted"].toArray().isEmpty(), qPrintable(result.err));
        }
        QCOMPARE(run.json()["macs"], truth(twoStage, "macs"));
        // It may keep fewer proposals than the 150 that the forecast takes, each of which costs this much.
        constexpr qint64 regionMacs = 256 * 7 * 7 * 1024 + 1024 * 1024 + 1024 * (3 + 12);
        const qint64 more = forecast.json()["macs"].toInteger() - truth(twoStage, "macs").toInteger();
        QVERIFY(more >= 0 && more < 150 * regionMacs && more % regionMacs == 0);
        VERIFY_CONTAINS(forecast.err, "150 regions");
    }

    void aDetectorTrainsOnMadeUpTargets() {
        const auto [trained, forecast] = cliTwice(command("train", "ssdlite.pth", {"--epochs", "1", "--steps", "1"}),
                                                  command("forecast", "ssdlite.pth"));
        for (const Result& result : {trained, forecast}) {
            VERIFY_SUCCEEDED(result);
            VERIFY_CONTAINS(result.err, "with 5 classes");
            VERIFY_CONTAINS(result.err, "targets are made up");
            QCOMPARE(result.json()["macs"].toInteger(), 2 * truth("ssdlite", "macs").toInteger()); // of two images
        }
        QCOMPARE(trained.json()["backward_macs"], forecast.json()["backward_macs"]);
        const double ratio = forecast.json()["saved_bytes"].toDouble() / trained.json()["saved_bytes"].toDouble();
        QVERIFY2(ratio > 0.95 && ratio < 1.05, qPrintable(QString::number(ratio)));
    }

    void anImageBecomesPlanesOfItsColours() {
        const QString file = m_folder.filePath("red_and_blue.ppm");
        writeFile(file, "P3\n2 1\n255\n255 0 0  0 0 255\n");
        QCOMPARE(planesOf(readImage(file.toStdString(), {}), 3), (std::vector<float>{1, 0, 0, 0, 0, 1}));
        QCOMPARE(planesOf(readImage(file.toStdString(), {2, 2}), 1), (std::vector{0.299F, 0.114F, 0.299F, 0.114F}));
    }

    void anImageIsScaledToTheModelsInput() {
        const Result result =
            cli(command("profile", "float.pt", {"--repeat", "0", "--input", "file:" + everyday("picture.jpg")}));
        VERIFY_SUCCEEDED(result);
        QCOMPARE(result.json()["macs"], truth("int8", "macs"));
        VERIFY_CONTAINS(result.json()["inputs"][0].toString(), "1x3x64x64");

        writeFile(m_folder.filePath("fake.png"), "GIF89a");
        VERIFY_CONTAINS(cli(command("profile", "float.pt", {"--input", m_folder.filePath("fake.png")})).err,
                        "cannot be read as a JPEG or PNG");
        VERIFY_CONTAINS(cli(command("profile", "tagger_int8.pt", {"--input", everyday("picture.png")})).err,
                        "which is no image");
    }
};

QTEST_GUILESS_MAIN(TestDetectors)
#include "test_detectors.moc"
