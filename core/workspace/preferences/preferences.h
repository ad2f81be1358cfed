// What the window remembers between starts. The keys are a stored format: add to them, never change them.
#pragma once

#include "core/model/layers/model.h"
#include "core/model/settings/run_settings.h"

#include <QSettings>

namespace layerscope::preferences {

/// A stored value with its default.
template <typename Value>
struct Setting {
    const char* key;
    Value fallback{};

    Value get() const { return QSettings().value(key, fallback).template value<Value>(); }
    void set(const Value& value) const { QSettings().setValue(key, value); }
};

inline const Setting<bool> runAutomatically{"run/automatically", true};
/// 0 for none; negative until the user sets one.
inline const Setting<int> timeLimitSeconds{"run/timeLimitSeconds", -1};
inline const Setting<QStringList> libraries{"run/libraries"};
/// "" for automatic.
inline const Setting<QString> python{"run/python"};
/// The name of an Engine.
inline const Setting<QString> engine{"run/engine", "auto"};
/// What Record a Script was last given, with the command's secrets masked.
inline const Setting<QString> scriptHost{"record/host"};
inline const Setting<QString> scriptCommand{"record/command"};
inline const Setting<QString> scriptFolder{"record/folder"};
inline const Setting<QString> scriptPython{"record/python"};
inline const Setting<bool> scriptSampling{"record/sampling", true};

inline const Setting<bool> eagerAttention{"run/eagerAttention"};
inline const Setting<QString> card{"forecast/card"};
/// By the card's name.
inline const Setting<QVariantMap> hourlyPrices{"forecast/hourlyPrices"};
inline const Setting<int> samplesInEpoch{"forecast/samplesInEpoch", 1'000'000};
inline const Setting<int> contextMebibytes{"forecast/contextMebibytes",
                                           static_cast<int>(ForecastTask().contextBytes >> 20)};
inline const Setting<QStringList> recentFiles{"files/recent"};
inline const Setting<QString> exportFolder{"files/exportFolder"};
/// Column keys; empty for the default ones.
inline const Setting<QStringList> shownColumns{"layers/columns"};
inline const Setting<QStringList> shownForecastColumns{"layers/forecastColumns"};
inline const Setting<QStringList> shownTraceColumns{"layers/traceColumns"};
inline const Setting<QStringList> shownTrainingColumns{"layers/trainingColumns"};
inline const Setting<QByteArray> windowGeometry{"window/geometry"};

inline const Setting<QString> theme{"window/theme", "system"};

void addRecentFile(const QString& path);

/// The inputs that the user last ran this file with, as typed; "" for none.
std::string inputsFor(const std::string& path);
void setInputsFor(const std::string& path, const std::string& inputs);

/// How to build the model of one checkpoint, as BuildOptions has it; "" for no choice.
enum BuildChoice { Code, Architecture, Base };
QString forModel(const Model& model, BuildChoice choice);
void setForModel(const Model& model, BuildChoice choice, const QString& value);

/// Entry::colour of each kept run, by the run's id.
std::map<std::string, int> runColours();
void setRunColour(const std::string& runId, std::optional<int> colour);

/// The state of the splitter with this object name.
QByteArray splitterState(const QString& name);
void setSplitterState(const QString& name, const QByteArray& state);

} // namespace layerscope::preferences
