#include "app/cli/forecast_options.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/workspace/preferences/card_table.h"

#include <CLI/CLI.hpp>

#include <cmath>

namespace layerscope::cli {
namespace {

std::int64_t memorySize(const std::string& option, const std::string& text) {
    const auto bytes = text == "0" ? 0 : parseMemorySize(text);
    if (!bytes || (bytes == 0 && option == "--memory"))
        throw Error(option + ": '" + text + "' is not a size. Write it with its unit, like 8GiB or 600MiB.");
    return *bytes;
}

Card cardOfOption(const std::string& name) try { return findCard(name); } catch (const Error& error) {
    throw Error("--gpu: " + std::string(error.what()) + (parseMemorySize(name) ? " A size goes with --memory." : ""));
}

void addPrice(const std::string& text, Prices& prices) {
    const auto equals = text.rfind('=');
    const auto price = equals == std::string::npos ? std::nullopt : parseReal(trimmed(text.substr(equals + 1)));
    if (!price || *price < 0 || !std::isfinite(*price))
        throw Error("--price: '" + text + "' is not a card and a number. Write it like T4=0.35, with a decimal point.");
    prices.hourly[findCard(text.substr(0, equals)).name] = *price;
}

} // namespace

void addCardOptions(CLI::App& command, ForecastTask& forecast, Prices& prices) {
    const auto addText = [&](const char* name, const std::function<void(const std::string&)>& take, const char* help) {
        return command.add_option_function<std::string>(name, take, help);
    };
    const auto chooseCard = [&](const std::string& name) {
        if (lowercase(name) == "all")
            forecast.cards = cardTable();
        else
            forecast.card = cardOfOption(name);
    };
    CLI::Option* gpu =
        addText("--gpu", chooseCard, "A card, such as T4, 'RTX 4090' or 'A100 80GB'; or all")->type_name("NAME");
    addText(
        "--memory", [&](const std::string& text) { forecast.card = Card{.bytes = memorySize("--memory", text)}; },
        "Or its size, such as 8GiB, which gives no time")
        ->excludes(gpu)
        ->type_name("SIZE");
    addText(
        "--context", [&](const std::string& text) { forecast.contextBytes = memorySize("--context", text); },
        "The allowance for the CUDA context. Default: 512MiB")
        ->type_name("SIZE");
    addText(
        "--price", [&](const std::string& text) { addPrice(text, prices); },
        "With --gpu all: what a card costs an hour; repeat it for several")
        ->trigger_on_parse()
        ->type_name("CARD=PRICE");
    command.add_option("--epoch-samples", prices.samplesInEpoch, "For the cost of an epoch. Default: 1000000")
        ->check(CLI::PositiveNumber.description(""))
        ->type_name("N");
}

} // namespace layerscope::cli
