// The command line of layerscope-cli, parsed.
#pragma once

#include "core/report/formats/formats.h"
#include "core/report/kinds/kind.h"
#include "core/report/limits.h"
#include "core/workspace/settings/setting_values.h"

namespace layerscope::cli {

enum class Command {
    Devices,
    Pythons,
    Diagnostics,
    Show,
    Inspect,
    Profile,
    Train,
    Forecast,
    Log,
    Compare,
    Record,
    SelfCheck,
    Calibrate,
    Graph,
    Verify,
    Tune
};

/// Exit statuses.
constexpr int wrongUsage = 2;
constexpr int limitPassed = 3;

/// The settings, and the options that only the command line has: what to open, what to show of it, and where to put it.
struct Options : SettingValues {
    Command command = Command::Devices;
    std::string file;
    /// What to compare, the baseline first, and the key of the cost to show; "" for one that all have.
    std::vector<std::string> runs;
    std::string cost;
    std::vector<Limit> limits;
    /// For `tune`: where to write its Python; "" for nowhere.
    std::string code;
    /// For `record` and `forecast`: the user's command. For `record`, `file` is then where to keep the recording; ""
    /// for the store.
    std::vector<std::string> usersCommand;
    /// Where that command runs on a host; "" for the home folder.
    std::string folder;
    /// Whether the collector samples steps in it.
    bool samples = true;
    bool watchesValues = false;
    /// For `verify`: the candidate's file, if that is another.
    std::string other;
    /// The name of one of reportFormats, or for a graph also "svg" or "dot".
    std::string format{reportFormats.front().name};
    /// "" for standard output.
    std::string output;
    /// Unset for the rows that suit the run.
    std::optional<View> by;
    /// The key of the model in a checkpoint; unset for the main one.
    std::optional<std::string> part;
    /// For `inspect`: the tensor whose values to read, or "", and whether to read all of them.
    std::string tensor;
    bool checkWeights = false;
    std::optional<int> depth;
    /// Where to save the run, and under which name; "" for nowhere and none.
    std::string save;
    std::string name;
    /// Where to write its timeline as a Chrome trace; "" for nowhere.
    std::string timeline;
    /// For a trace: the model, or its saved run, whose layers name its modules; "" for none.
    std::string match;
};

/// The options, or the exit status where there is nothing more to do: 0 after --help, 2 after wrong usage.
std::variant<Options, int> parseOptions(int argc, const char* const* argv);

} // namespace layerscope::cli
