// Profiles a file through the real worker, as the window and the command line do.
#pragma once

#include "core/model/run.h"
#include "core/protocol/messages.h"
#include "tests/support/files.h"

#include <QTest>

namespace layerscope::test {

inline const QString testDevice = "testdevice:0";
inline const QStringList bothDevices{"cpu", testDevice};

struct Trial {
    /// With semicolons between several.
    QString inputs;
    QString device = "cpu";
    std::optional<DType> precision;
    int repeat = 0;
    bool customOperators = false;
    int timeoutSeconds = 120;
    std::optional<int> batch;
    std::optional<int> microbatch;
    std::optional<TrainSettings> training;
    bool dry = false;
};

struct Outcome {
    /// Null if it failed before its counts.
    std::shared_ptr<const Run> run;
    QString error;
    Remedy remedy = Remedy::None;

    /// Throws if there is no such layer.
    const Row& layer(const std::string& path) const;
    Costs costs(const std::string& path = "") const { return layer(path).costs.value_or(Costs{.macs = -1}); }
    Sizes sizes(const std::string& path = "") const { return layer(path).sizes.value_or(Sizes{.params = -1}); }
    Execution execution() const { return run->execution.value_or(Execution()); }
    MemoryHistory history() const { return run->history.value_or(MemoryHistory()); }
    BackwardCosts backward(const std::string& path = "") const {
        return layer(path).backward.value_or(BackwardCosts{.macs = -1});
    }
    QString warnings() const;
};

Outcome inspect(const QString& path);
/// Or trains it, if the trial says so.
Outcome profile(const QString& path, const Trial& trial = {});

/// How a run differs from an .expected.json in params, total MACs, each layer's MACs and `uncounted`; "" if it does
/// not. Layers whose weights are one tensor under several names are compared by their sum.
QString differences(const Outcome& outcome, const QJsonObject& expected);

} // namespace layerscope::test

#define VERIFY_RAN(outcome) QVERIFY2((outcome).run && (outcome).error.isEmpty(), qPrintable((outcome).error))
