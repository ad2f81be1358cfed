#include "core/workspace/preferences/card_table.h"

#include "core/analysis/timing/roofline.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/imports/logs/values/quantity.h"
#include "core/jobs/launch/diagnostic_log.h"
#include "core/jobs/launch/launcher.h"
#include "core/protocol/value_fields.h"
#include "core/store/own_folders.h"
#include "core/workspace/preferences/preferences.h"

#include <QFile>
#include <QSettings>

namespace layerscope {

namespace {

constexpr const char* ownCardsKey = "forecast/ownCards";
/// Version 0.1 kept the whole table here, as lines of BYTES;CAPABILITY;NAME. It is read until the other is written.
constexpr const char* wholeTableKey = "forecast/cards";

/// The MiB of that version's own cards. A line that still has them is not the user's.
const std::map<QString, qint64> firstMebibytes{
    {"RTX 4090", 24564},  {"RTX 5090", 32607},  {"RTX 4080", 16376},  {"RTX 4070", 12282},  {"RTX 4060", 8188},
    {"RTX 3090", 24576},  {"RTX 3080", 10240},  {"RTX 3070", 8192},   {"RTX 3060", 12288},  {"RTX 2080 Ti", 11264},
    {"RTX A6000", 49140}, {"T4", 15360},        {"L4", 23034},        {"A10G", 23028},      {"L40S", 46068},
    {"V100 16GB", 16384}, {"V100 32GB", 32768}, {"A100 40GB", 40960}, {"A100 80GB", 81920}, {"H100 80GB", 81559},
    {"H200", 143771},     {"B200", 183359}};

struct Shipped {
    CardTuning general;
    std::vector<Card> cards;
};

nlohmann::json readCardFile(const char* name) {
    QFile file(resourcePath(QStringLiteral("cards/") + name));
    if (!file.open(QIODevice::ReadOnly))
        throw Error("Cannot read " + file.fileName().toStdString() + ". Install Layerscope again.");
    return parseJson(file.readAll().toStdString());
}

Shipped readShipped() {
    Shipped shipped;
    std::map<std::string, CardTuning> fitted;
    const nlohmann::json constants = readCardFile("fitted.json");
    fromJson(readCardFile("datasheets.json"), shipped.cards);
    fromJson(constants.value("any_card", nlohmann::json::object()), shipped.general);
    fromJson(constants.value("cards", nlohmann::json::object()), fitted);
    for (Card& card : shipped.cards) {
        card.tuning = shipped.general;
        card.tuning.measured = fitted[card.name].measured;
        card.tuning.own = fitted[card.name].own;
    }
    return shipped;
}

const Shipped& shipped() {
    static const Shipped once = readShipped();
    return once;
}

const Card* commonCard(const std::string& name) {
    const auto& cards = commonCards();
    const auto found = std::find_if(cards.begin(), cards.end(), [&](const Card& it) { return it.name == name; });
    return found == cards.end() ? nullptr : &*found;
}

/// As they are stored: what is 0 or empty is that of the common card of the same name.
std::vector<Card> ownCards() {
    std::vector<Card> cards;
    if (const QVariant stored = QSettings().value(ownCardsKey); stored.isValid()) {
        try {
            fromJson(parseJson(stored.toString().toStdString()), cards);
        } catch (const std::exception& error) {
            logDiagnostic("Your own cards cannot be read", error.what());
        }
        return cards;
    }
    for (const QString& line : QSettings().value(wholeTableKey).toStringList()) {
        Card card{line.section(';', 2).toStdString(), line.section(';', 0, 0).toLongLong(),
                  line.section(';', 1, 1).toDouble()};
        const auto first = firstMebibytes.find(line.section(';', 2));
        const bool isUnedited = first != firstMebibytes.end() && first->second << 20 == card.bytes;
        if (card.bytes <= 0)
            continue;
        card.bytes = isUnedited ? 0 : card.bytes;
        cards.push_back(card);
    }
    return cards;
}

Card completed(Card own) {
    const Card common = commonCard(own.name) ? *commonCard(own.name) : Card{.tuning = generalTuning()};
    own.bytes = own.bytes > 0 ? own.bytes : common.bytes;
    own.computeCapability = own.computeCapability > 0 ? own.computeCapability : common.computeCapability;
    if (own.tuning.constants.empty()) // what was fitted to other rates does not hold for these
        own.tuning = own.datasheet ? generalTuning() : common.tuning;
    own.datasheet = own.datasheet ? own.datasheet : common.datasheet;
    own.otherNames = own.otherNames.empty() ? common.otherNames : own.otherNames;
    return own;
}

std::string plainName(std::string_view name) {
    std::string plain = lowercase(name);
    std::erase_if(plain, [](char c) { return c == ' ' || c == '-' || c == '_'; });
    for (const std::string_view word : {"nvidia", "geforce", "tesla"})
        plain.erase(0, plain.starts_with(word) ? word.size() : 0);
    return plain;
}

} // namespace

const std::vector<Card>& commonCards() {
    return shipped().cards;
}

const CardTuning& generalTuning() {
    return shipped().general;
}

std::vector<Card> cardTable() {
    std::vector<Card> added;
    std::vector<Card> cards = commonCards();
    for (const Card& own : ownCards()) {
        if (const Card* common = commonCard(own.name))
            cards[common - commonCards().data()] = completed(own);
        else
            added.push_back(completed(own));
    }
    cards.insert(cards.begin(), added.begin(), added.end());
    return cards;
}

void setCardTable(const std::vector<Card>& cards) {
    std::vector<Card> stored;
    for (Card card : cards) {
        const Card common = commonCard(card.name) ? *commonCard(card.name) : Card();
        if (card == common)
            continue;
        card.bytes = card.bytes == common.bytes ? 0 : card.bytes;
        if (card.datasheet == common.datasheet && (card.tuning == common.tuning || !card.isCalibrated()))
            card.datasheet.reset();
        if (card.tuning == common.tuning || !card.isCalibrated())
            card.tuning = {};
        stored.push_back(card);
    }
    makePreferencesPrivate();
    QSettings().setValue(ownCardsKey, QString::fromStdString(jsonText(toJson(stored))));
}

void keepCard(const Card& card) {
    std::vector<Card> cards = cardTable();
    std::erase_if(cards, [&](const Card& other) { return other.name == card.name; });
    cards.insert(cards.begin(), card);
    setCardTable(cards);
}

std::optional<std::int64_t> parseMemorySize(std::string_view text) {
    text = trimmed(text);
    const auto end = std::min(text.find_first_not_of("0123456789."), text.size());
    const auto number = parseReal(text.substr(0, end));
    const std::string word = lowercase(trimmed(text.substr(end)));
    const bool binary = isOneOf(word, "k m g t kb mb gb tb");
    const auto unit = bytesPerUnit(binary ? word.substr(0, 1) + "ib" : word);
    if (!number || !unit || *number * static_cast<double>(*unit) > 1e15)
        return std::nullopt;
    return std::llround(*number * static_cast<double>(*unit));
}

std::optional<Card> cardNamed(std::string_view name) {
    const auto isWanted = [wanted = plainName(name)](const std::string& other) { return plainName(other) == wanted; };
    for (const Card& card : cardTable()) {
        if (isWanted(card.name) || std::any_of(card.otherNames.begin(), card.otherNames.end(), isWanted))
            return card;
    }
    return std::nullopt;
}

Card findCard(std::string_view name) {
    if (const auto card = cardNamed(name))
        return *card;
    const std::string wanted = plainName(name);
    std::vector<std::string> names;
    std::vector<std::string> candidates;
    for (const Card& card : cardTable()) {
        // "A100" is not an A10G, nor "A10" an A100.
        const auto words = split(card.name, ' ');
        if (std::any_of(words.begin(), words.end(), [&](auto word) { return plainName(word) == wanted; }))
            candidates.push_back(card.name);
        names.push_back(card.name);
    }
    const std::string quoted = "'" + std::string(name) + "'";
    if (parseMemorySize(name))
        throw Error(quoted + " is a size of memory, and names no card. Forecast for that memory, which gives no " +
                    "time, or choose one of: " + join(candidates.empty() ? names : candidates, ", ") + ".");
    if (candidates.empty())
        throw Error("There is no card " + quoted + ". Give a size such as 8GiB, or one of: " + join(names, ", ") + ".");
    if (candidates.size() > 1)
        throw Error(quoted + " could be any of several cards. Choose one of: " + join(candidates, ", ") + ".");
    return cardNamed(candidates[0]).value();
}

QString cardTitle(const Card& card) {
    return card.name.empty() ? QStringLiteral("%1 GiB").arg(static_cast<double>(card.bytes) / (1 << 30), 0, 'g', 8)
                             : QString::fromStdString(card.name);
}

Card cardTitled(const QString& title) {
    const auto bytes = parseMemorySize(title.toStdString());
    return bytes > 0 ? Card{.bytes = *bytes} : findCard(title.toStdString());
}

std::vector<Card> recentCards() {
    constexpr std::size_t most = 4;
    QStringList titles =
        QStringList(preferences::card.get().section(" \u00b7 ", 0, 0)) + preferences::recentCards.get();
    titles.removeDuplicates();
    std::vector<Card> cards;
    for (const QString& title : titles) {
        if (cards.size() < most && (cardNamed(title.toStdString()) || parseMemorySize(title.toStdString()) > 0))
            cards.push_back(cardTitled(title));
    }
    return cards;
}

void noteChosenCard(const Card& card) {
    QStringList titles;
    for (const Card& each : recentCards())
        titles << cardTitle(each);
    preferences::recentCards.set(titles);
    preferences::card.set(cardTitle(card));
}

Card usualCard() {
    const auto last = cardNamed(preferences::card.get().section(" \u00b7 ", 0, 0).toStdString());
    return last && last->hasSpeed() ? *last : findCard(commonCards().at(0).name);
}

std::shared_ptr<const Run> withRoof(const std::shared_ptr<const Run>& run) {
    const Device device = run->trace ? run->trace->device : run->execution.value_or(Execution()).conditions.device;
    const auto card = device.kind == DeviceKind::Gpu && run->passTime() ? cardNamed(device.name) : std::nullopt;
    if (!card || !card->hasSpeed())
        return run;
    Run roofed = *run;
    addRoof(roofed, *card);
    return std::make_shared<const Run>(std::move(roofed));
}

} // namespace layerscope
