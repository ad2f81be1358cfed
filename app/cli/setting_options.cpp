#include "app/cli/setting_options.h"

#include "core/base/text.h"
#include "core/workspace/settings/setting_table.h"

namespace layerscope::cli {
namespace {

std::string helpOf(const Setting& setting) {
    std::string help(setting.help);
    if (!setting.details.needs.empty())
        help += ". With --" + std::string(setting.details.needs);
    const std::string usual = setting.type.kind == SettingType::Kind::Switch ? "" : setting.defaultText();
    if (!usual.empty() || !setting.details.unset.empty())
        help += ". Default: " + (usual.empty() ? std::string(setting.details.unset) : usual);
    return help;
}

} // namespace

void addSettingOptions(CLI::App& command, Activity activity, GivenSettings& given) {
    const Activities activities = activity & forForecasts ? forForecasts : activity; // switches lead to the others
    for (const Setting& setting : settingTable()) {
        if (!(setting.activities & activities))
            continue;
        const auto take = [&](const std::string& text) { given.emplace(setting.name, text); };
        const std::string flags = (setting.name == "input" ? "-i," : "") + setting.flag();
        const std::string placeholder =
            setting.type.placeholder.empty() ? setting.type.keysText("|", activities) : setting.type.placeholder;
        CLI::Option* option =
            setting.type.kind == SettingType::Kind::Switch
                ? command.add_flag_callback(
                      flags, [take] { take("true"); }, helpOf(setting))
                : command.add_option_function<std::string>(flags, take, helpOf(setting))->type_name(placeholder);
        // A list takes one string each time, because CLI11 would split "[1, 3, 224, 224]".
        option->trigger_on_parse(setting.type.kind == SettingType::Kind::List);
        if (setting.subject == Setting::Subject::Build)
            option->group("For a checkpoint, whose model Python builds");
        else if (setting.subject == Setting::Subject::Host)
            option->group(hostGroup);
    }
}

std::vector<std::string> withListsJoined(const std::vector<std::string>& arguments) {
    // The other lists hold free text, which may end in a comma.
    const auto isListOption = [](std::string_view word) {
        return isOneOf(word.substr(0, word.find('=')), "--sweep --lora-targets --freeze --price");
    };
    std::vector<std::string> joined;
    bool isInList = false;
    for (const std::string& word : arguments) {
        if (isInList && !word.starts_with('-') && (joined.back().ends_with(',') || word.starts_with(','))) {
            joined.back() += " " + word;
            continue;
        }
        const bool followsFlag = !joined.empty() && !contains(joined.back(), "=") && isListOption(joined.back());
        isInList = followsFlag || (contains(word, "=") && isListOption(word));
        joined.push_back(word);
    }
    return joined;
}

} // namespace layerscope::cli
