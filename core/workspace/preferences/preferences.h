// What the window remembers between starts, beside the settings of runs, which settings/remembered.h has. The keys are
// a stored format: add to them, never change them.
#pragma once

#include "core/model/layers/model.h"

#include <QSettings>

namespace layerscope::preferences {

/// A stored value with its default.
template <typename Value>
struct Preference {
    const char* key;
    Value fallback{};

    Value get() const { return QSettings().value(key, fallback).template value<Value>(); }
    void set(const Value& value) const { QSettings().setValue(key, value); }
};

inline const Preference<bool> runAutomatically{"run/automatically", true};
/// What Record a Script was last given, with the command's secrets masked.
inline const Preference<QString> scriptHost{"record/host"};
inline const Preference<QString> scriptCommand{"record/command"};
inline const Preference<QString> scriptFolder{"record/folder"};
inline const Preference<QString> scriptPython{"record/python"};
inline const Preference<bool> scriptSampling{"record/sampling", true};

/// The card that was last chosen, and those before it.
inline const Preference<QString> card{"forecast/card"};
inline const Preference<QStringList> recentCards{"forecast/recentCards", {"RTX 4090", "A100 80GB", "H100 80GB", "T4"}};
/// By the card's name.
inline const Preference<QVariantMap> hourlyPrices{"forecast/hourlyPrices"};
inline const Preference<QStringList> recentFiles{"files/recent"};
inline const Preference<QString> exportFolder{"files/exportFolder"};
/// Column keys; empty for the default ones.
inline const Preference<QStringList> shownColumns{"layers/columns"};
inline const Preference<QStringList> shownForecastColumns{"layers/forecastColumns"};
inline const Preference<QStringList> shownValueColumns{"layers/valueColumns"};
inline const Preference<QStringList> shownTraceColumns{"layers/traceColumns"};
inline const Preference<QStringList> shownTrainingColumns{"layers/trainingColumns"};
inline const Preference<QByteArray> windowGeometry{"window/geometry"};
/// Where the user was when the window closed: the ids of runs, and the object name of the page.
inline const Preference<QString> currentRun{"window/currentRun"};
inline const Preference<QStringList> comparedRuns{"window/comparedRuns"};
inline const Preference<QString> currentPage{"window/currentPage"};

inline const Preference<QString> theme{"window/theme", "system"};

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
