// What sets a candidate apart from its reference, and how far that may move a healthy model's output.
#pragma once

#include "core/model/layers/model.h"
#include "core/model/recording/operator_log.h"
#include "core/model/settings/run_settings.h"

namespace layerscope {

enum class Arithmetic { Float32, Tf32, Float16, BFloat16, Int8 };

struct Candidate {
    /// `conditions` are the candidate's own.
    Candidate(const Model& model, const RunSettings& settings, const Conditions& conditions);

    VerifyTask task;
    Arithmetic arithmetic = Arithmetic::Float32;
    bool usesAutocast = false;
    Device device;

    bool isOther() const { return !task.other.empty(); }
    bool isOnCpu() const { return device.kind == DeviceKind::Cpu; }
    /// Whether some of its layers could be kept in float32.
    bool isCurable() const { return !isOther() && arithmetic > Arithmetic::Tf32; }
    /// The user's, or else the default for its arithmetic.
    double tolerance() const;
    /// The most that rounding moves the result of one operator.
    double roundingOfOperator() const;
    /// "float16", "int8".
    std::string_view typeName() const;
    /// "bfloat16 autocast on cuda:0, compiled".
    std::string text() const;

private:
    bool m_isDouble = false;
};

/// The largest finite value; unset for a type that is no float.
std::optional<double> largestValueOf(DType type);

} // namespace layerscope
