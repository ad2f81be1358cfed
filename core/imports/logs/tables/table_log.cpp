#include "core/imports/logs/tables/table_log.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace layerscope {
namespace {

constexpr std::size_t mostColumns = 64;
constexpr std::size_t mostGpus = 16;

bool isPosition(ColumnRole role) {
    return role == ColumnRole::Epoch || role == ColumnRole::Step || role == ColumnRole::Time;
}

bool meansNoValue(std::string_view text) {
    return text.empty() || isOneOf(lowercase(text), "nan null none na n/a [n/a] #n/a - -- \u2013 \u2014 undefined");
}

/// Whether the last value of a file looks truncated: shorter than the value above in a way that matters. Many complete
/// files end without a line feed, and decimals lost from a large number change next to nothing.
bool looksCut(std::string_view value, std::string_view above) {
    const auto wholeDigits = [](std::string_view text) {
        return std::min(text.find_first_not_of("0123456789"), text.size());
    };
    const bool lostDecimals = wholeDigits(value) + 1 >= value.size() && wholeDigits(above) < above.size();
    const bool lostUnit = above.ends_with('B') && isDigit(value.empty() ? '0' : value.back());
    return lostUnit || wholeDigits(value) < wholeDigits(above) || (lostDecimals && wholeDigits(value) < 3) ||
           (contains(lowercase(above), "e") && value.size() < above.size());
}

std::string placeOf(std::string_view text, const Line& line) {
    return fmt::format("'{}' on line {}", text.substr(0, 40), line.number);
}

} // namespace

ColumnMeaning TableLog::meaningOf(std::string_view name, bool valuesHaveUnit) const {
    if (!m_options.column.empty() && lowercase(name) == lowercase(trimmed(m_options.column)))
        return memoryMeaning(name);
    const ColumnMeaning meaning = columnMeaning(name, valuesHaveUnit);
    return meaning.role == ColumnRole::Memory && !m_options.column.empty() ? ColumnMeaning() : meaning;
}

bool TableLog::isHeader(const std::vector<std::string>& names) const {
    bool memory = false;
    bool position = false;
    for (const auto& name : names) {
        const ColumnMeaning meaning = meaningOf(name);
        memory |= meaning.role == ColumnRole::Memory;
        position |= isPosition(meaning.role) || !meaning.tool.empty();
    }
    return memory && position;
}

std::optional<std::size_t> TableLog::column(std::string_view name, bool valuesHaveUnit) {
    if (const auto known = m_indexByName.find(name); known != m_indexByName.end())
        return known->second;
    if (const auto usual = usualName(name); usual != name && lowercase(name) != lowercase(trimmed(m_options.column)))
        return m_indexByName.emplace(name, column(usual, valuesHaveUnit)).first->second;
    return addColumn(name, meaningOf(name, valuesHaveUnit));
}

std::optional<std::size_t> TableLog::memoryColumn(std::string_view name, bool valuesHaveUnit) {
    if (const auto known = m_indexByName.find(name); known != m_indexByName.end())
        return known->second && m_columns[*known->second].meaning.role == ColumnRole::Memory ? known->second
                                                                                             : std::nullopt;
    const ColumnMeaning meaning = meaningOf(name, valuesHaveUnit);
    // A label that is no memory now may be so later, with a unit. And it must not take the place of a position.
    const bool mayBeOfUse = isPosition(meaning.role) || (m_kind == Kind::FreeForm && !valuesHaveUnit);
    return meaning.role == ColumnRole::Memory ? addColumn(name, meaning)
           : mayBeOfUse                       ? std::nullopt
                                              : addColumn(name, {});
}

void TableLog::declareColumn(std::string_view name, const ColumnMeaning& meaning) {
    if (!hasColumn(name) && meaningOf(name).role == meaning.role)
        addColumn(name, meaning);
}

std::optional<std::size_t> TableLog::addColumn(std::string_view name, const ColumnMeaning& meaning) {
    constexpr std::size_t mostNames = 10'000;
    if (m_indexByName.size() >= mostNames)
        return std::nullopt;
    auto& index = m_indexByName[std::string(name)];
    if (meaning.role == ColumnRole::Other ||
        (meaning.role == ColumnRole::Memory && m_columns.size() >= mostColumns && meaning.tool.empty()))
        return index;
    index = m_columns.size();
    const bool overridden = meaning.role == ColumnRole::Memory && !m_options.unit.empty();
    const std::string& unit = overridden ? m_options.unit : meaning.unit;
    m_columns.push_back({.name = std::string(name),
                         .meaning = meaning,
                         .bytesPerUnit = bytesPerUnit(unit),
                         .hasDecimalUnit = !overridden && unit.size() == 2 && meaning.tool.empty()});
    m_hasFreeColumn |= meaning.isFree;
    if (const auto [chosen, isNew] = m_chosen.emplace(meaning.role, *index);
        meaning.rank < m_columns[chosen->second].meaning.rank)
        chosen->second = *index;
    return index;
}

std::optional<Quantity> TableLog::readNumber(std::string_view text) {
    auto quantity = parseQuantity(text);
    if (quantity && m_decimalMark == 0)
        m_decimalMark = quantity->decimalMark;
    return quantity;
}

std::optional<double> TableLog::readBytes(Column& column, std::string_view text, const Line& line) {
    const auto quantity = readNumber(text);
    if (!quantity || quantity->unit == "%") {
        if (column.unreadable.empty() && !meansNoValue(text))
            column.unreadable = placeOf(text, line);
        return std::nullopt;
    }
    if (quantity->doubtful && column.doubtful.empty()) {
        column.doubtful = placeOf(text, line);
        column.doubtfulMark = contains(text, ",") ? ',' : '.';
    }
    // A value's own unit wins, unless the user says that its MB are really MiB.
    const bool usual = quantity->unit.empty() || quantity->unit == column.meaning.unit;
    const auto own = usual || !m_options.unit.empty() ? std::nullopt : bytesPerUnit(quantity->unit);
    column.hasDecimalUnit |= own && quantity->unit.size() == 2;
    const auto scale = own ? own : column.bytesPerUnit;
    if (!scale && column.lacksUnit.empty())
        column.lacksUnit = text.substr(0, 40);
    return quantity->number * scale.value_or(1);
}

/// `date` is the row's day, if that has a column of its own.
std::optional<double> TableLog::readPosition(Column& column, std::string_view text, std::string_view date,
                                             const Line& line) {
    const ColumnRole role = column.meaning.role;
    if (auto time = role == ColumnRole::Time && !parseReal(text) ? parseTimestamp(text) : std::nullopt) {
        const auto day = time->date ? std::nullopt : parseTimestamp(date);
        time->date = day ? day->date : time->date;
        return m_clock.reading(*time, day ? date : text);
    }
    const auto quantity = readNumber(text);
    if (!quantity || (role == ColumnRole::Time && !quantity->unit.empty() && quantity->unit != "s")) {
        if (column.unreadable.empty() && !meansNoValue(text))
            column.unreadable = placeOf(text, line);
        return std::nullopt;
    }
    if (role == ColumnRole::Time)
        return m_clock.reading(quantity->number * column.meaning.scale, column.name);
    // Steps are integers, so "1,000" is a thousand. An epoch may be written as 3/100.
    return quantity->doubtful && role == ColumnRole::Step ? std::round(quantity->number * 1000) : quantity->number;
}

void TableLog::setCard(const LoggedCard& card) {
    m_findings.log.history.device = card.name;
    m_capacities[""] = card.bytes;
}

std::optional<std::int64_t> TableLog::capacityOf(std::string_view gpu) const {
    const auto found = gpu.empty() ? m_capacities.begin() : m_capacities.find(gpu);
    return found == m_capacities.end() ? std::nullopt : std::optional(found->second);
}

void TableLog::readCapacity(Column& column, std::string_view text, std::string_view gpu, const Line& line) {
    if (m_capacities.contains(gpu) || m_capacities.size() >= mostGpus || (m_hasFreeColumn && column.meaning.isOfHost))
        return;
    const auto bytes = readBytes(column, text, line);
    const bool isSure = column.lacksUnit.empty() && (column.doubtful.empty() || column.doubtfulMark == m_decimalMark);
    if (bytes && *bytes > 0 && *bytes < 1e17 && isSure)
        m_capacities.emplace(gpu, std::llround(*bytes));
}

void TableLog::readDetail(Column& column, std::string_view text, const Position& position) {
    const ColumnRole role = column.meaning.role;
    if (role == ColumnRole::DeviceName) {
        m_findings.log.history.device = text.substr(0, 100);
    } else if (role >= ColumnRole::Seconds && position[0]) {
        Epoch& epoch = m_findings.epoch(std::llround(std::ceil(*position[0])));
        if (const auto quantity = readNumber(text))
            (role == ColumnRole::Seconds ? epoch.seconds
             : role == ColumnRole::Speed ? epoch.batchesPerSecond
                                         : epoch.meanLoss) = quantity->number;
        else if (role == ColumnRole::Loss && isOneOf(lowercase(text), "nan inf"))
            epoch.meanLoss = lowercase(text) == "nan" ? NAN : HUGE_VAL;
    }
}

void TableLog::readMemory(Column& column, std::string_view text, const Position& position, std::string_view gpu,
                          const Line& line) {
    // Rows with no position at all, such as a total, are left out where the table has positions.
    const bool placed = position[0] || position[1] || position[2];
    const bool needsPlace = column.meaning.tool.empty() && m_kind != Kind::FreeForm && m_kind != Kind::Headerless;
    auto bytes = placed || !needsPlace ? readBytes(column, text, line) : std::nullopt;
    // Only nvidia-smi's "index" is a GPU; another table's is likely a row number.
    const auto key = column.meaning.tool.starts_with("nvidia-smi") ? gpu : std::string_view();
    auto track = column.tracks.find(key);
    if (!bytes || (track == column.tracks.end() && column.tracks.size() >= mostGpus))
        return;
    m_hasMemory = true;
    if (column.meaning.isFree)
        bytes = static_cast<double>(capacityOf(key).value_or(unknownCapacity)) - std::round(*bytes);
    // The ranks of one step write at different times.
    const Position place = position[0] || position[1] ? Position{position[0], position[1]} : position;
    column.placeCount += !placed || place != column.lastPosition ? 1 : 0;
    column.lastPosition = place;
    auto& [by, counts] = (track != column.tracks.end() ? track : column.tracks.emplace(key, Track()).first)->second;
    for (std::size_t kind = 0; kind < positionCount; ++kind) {
        if (position[kind]) {
            by[kind].add(*position[kind], *bytes);
            ++counts[kind];
        }
    }
    if (const auto row = ++counts.back(); !placed)
        by.back().add(static_cast<double>(row), *bytes);
}

TableLog::Position TableLog::positionOf(const std::vector<Field>& fields, std::string_view date, const Line& line) {
    Position position;
    for (const auto& [index, text] : fields) {
        Column& column = m_columns[index];
        const ColumnRole role = column.meaning.role;
        if (!isPosition(role))
            continue;
        auto& value = position.at(static_cast<std::size_t>(role) - static_cast<std::size_t>(ColumnRole::Epoch));
        const std::size_t chosen = m_chosen[role];
        ++column.placeCount;
        // A better name that only an opening or a closing row has must not cost the other rows their position.
        const bool standsIn = role != ColumnRole::Time && !value && chosen != index &&
                              m_columns[chosen].placeCount <= std::max<std::int64_t>(1, column.placeCount / 4);
        if (chosen == index || standsIn)
            value = readPosition(column, text, date, line);
    }
    return position;
}

void TableLog::addRow(const std::vector<Field>& fields, const Line& line, bool lastFieldEndsLine) {
    if (!line.whole && lastFieldEndsLine && looksCut(fields.back().second, m_columns[fields.back().first].lastValue)) {
        noteCutLine();
        return;
    }
    m_columns[fields.back().first].lastValue = fields.back().second;
    std::string_view gpu;
    std::string_view date;
    for (const auto& [index, text] : fields) {
        const ColumnRole role = m_columns[index].meaning.role;
        // MMCV's other rows count the iterations of validation.
        if (role == ColumnRole::Mode && text != "train" && hasColumn("data_time"))
            return;
        if (role == ColumnRole::Gpu && m_chosen[role] == index)
            gpu = text;
        else if (role == ColumnRole::Time && m_chosen[role] != index)
            date = text;
    }
    const Position position = positionOf(fields, date, line);
    if (const auto [epoch, step, time] = position; epoch && step)
        m_epochSteps.add(*epoch, *step);
    for (const auto& [index, text] : fields) {
        Column& column = m_columns[index];
        if (column.meaning.role == ColumnRole::Memory)
            readMemory(column, text, position, gpu, line);
        else if (column.meaning.role == ColumnRole::Capacity)
            readCapacity(column, text, gpu, line);
        else
            readDetail(column, text, position);
    }
}

} // namespace layerscope
