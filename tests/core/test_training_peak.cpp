// The peak of training against PyTorch's own figures, which are of its CPU kernels and hold on no other device.
#include "tests/support/profiling.h"

using namespace layerscope;
using namespace layerscope::test;

class TestTrainingPeak : public QObject {
    Q_OBJECT

private slots:
    void isWithinFivePercentOfPyTorchs() {
        for (const QString name : {"resnet18", "resnet18_small", "training_encoder"}) {
            const Outcome outcome =
                profile(fixture(name + ".pt2"), {.training = TrainSettings{.epochs = 1, .steps = 2}});
            VERIFY_RAN(outcome);
            const auto ours = static_cast<double>(outcome.history().epochs.at(0).peakAllocatedBytes.value_or(-1));
            const double ratio = ours / readJson(fixture("training.json"))[name + "_peak"].toDouble();
            qInfo("%s: %.2f MiB, %.4f of PyTorch's", qPrintable(name), ours / (1 << 20), ratio);
            QVERIFY(std::abs(ratio - 1) < 0.05);
            QCOMPARE(outcome.warnings(), "");
        }
    }
};

QTEST_GUILESS_MAIN(TestTrainingPeak)
#include "test_training_peak.moc"
