// The one table of settings. The command line, its help, the window's forms and the stored preferences all read it.
#pragma once

#include "core/workspace/settings/activity.h"
#include "core/workspace/settings/setting_values.h"

#include <functional>

namespace layerscope {

struct SettingType {
    /// It decides which option the command line makes, and which field a form makes.
    enum class Kind { Switch, Number, Share, Size, Choice, Text, List };

    struct Choice {
        /// "" is the choice that leaves the setting unset.
        std::string_view key;
        std::string_view title = key;
        Activities activities = ~0U;
    };

    Kind kind = Kind::Text;
    /// Stands for the value in the help, as in `--batch N`; "" for the choices.
    std::string placeholder;
    /// The range of a number, of a share in percent, or of the field for a size in MiB.
    std::int64_t least = 0;
    std::int64_t most = 0;
    std::vector<Choice> choices;
    /// Adds to a list, and replaces any other value. Throws Error, which does not name the setting.
    std::function<void(SettingValues&, const std::string&)> set;
    /// "" while it is unset, and for cards and prices. A list has commas between its items, and a switch is "true" or
    /// "false".
    std::function<std::string(SettingValues)> get = [](const SettingValues& /*values*/) { return ""; };

    /// Of the choices that suit any of these activities.
    std::string keysText(std::string_view separator, Activities activities = ~0U) const;
};

struct Setting {
    /// What it is about. It decides whether it applies to a file that is no model, and where the help lists it.
    enum class Subject { Run, Card, Price, Worker, Build, Host, Log };

    struct Details {
        /// What holds while it is unset, in a word or two.
        std::string_view unset;
        /// The name of a setting without which it has no effect, and of one that it contradicts.
        std::string_view needs;
        std::string_view excludes;
        /// The key under which the window remembers it. Keys are a stored format: never change one.
        const char* storedAs = nullptr;
    };

    /// Its flag is this after two dashes.
    std::string_view name;
    Activities activities = 0;
    SettingType type;
    /// For --help, and for the tooltip of its field.
    std::string_view help;
    Details details;
    Subject subject = Subject::Run;

    std::string flag() const { return "--" + std::string(name); }
    bool isTakenBy(const RunSettings& settings) const { return (activities & activityOf(settings)) != 0; }
    /// For one that is a member of `settings`, whose task must take it. Throws Error.
    void setIn(RunSettings& settings, const std::string& text) const;
    /// Those that take it with this value. Some choices suit only some of them.
    Activities activitiesWith(std::string_view text) const;
    /// "" if it starts unset.
    std::string defaultText() const;
};

/// In the order in which they are applied, and listed in the help.
const std::vector<Setting>& settingTable();

/// Throws Error if there is none.
const Setting& settingNamed(std::string_view name);

} // namespace layerscope
