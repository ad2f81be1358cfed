#include "core/imports/logs/table_log.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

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
    return wholeDigits(value) < wholeDigits(above) || (lostDecimals && wholeDigits(value) < 3) ||
           (contains(lowercase(above), "e") && value.size() < above.size());
}

std::string placeOf(std::string_view text, const Line& line) {
    return fmt::format("'{}' on line {}", text.substr(0, 40), line.number);
}

} // namespace

ColumnMeaning TableLog::meaningOf(std::string_view name) const {
    if (!m_options.column.empty() && lowercase(name) == lowercase(trimmed(m_options.column)))
        return memoryMeaning(name);
    const ColumnMeaning meaning = columnMeaning(name);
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

std::optional<std::size_t> TableLog::column(std::string_view name) {
    if (const auto known = m_indexByName.find(name); known != m_indexByName.end())
        return known->second;
    constexpr std::size_t mostNames = 10'000;
    if (m_indexByName.size() >= mostNames)
        return std::nullopt;
    auto& index = m_indexByName[std::string(name)];
    const ColumnMeaning meaning = meaningOf(name);
    if (meaning.role == ColumnRole::Other ||
        (meaning.role == ColumnRole::Memory && m_columns.size() >= mostColumns && meaning.tool.empty()))
        return index;
    index = m_columns.size();
    const bool overridden = meaning.role == ColumnRole::Memory && !m_options.unit.empty();
    const std::string& unit = overridden ? m_options.unit : meaning.unit;
    m_columns.push_back({.name = std::string(name),
                         .meaning = meaning,
                         .bytesPerUnit = bytesPerUnit(unit),
                         .hasDecimalUnit = !overridden && unit.size() == 2});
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

void TableLog::readPosition(const ColumnMeaning& meaning, std::string_view text, Position& position) {
    const ColumnRole role = meaning.role;
    auto number = role == ColumnRole::Time ? parseTimestamp(text) : std::nullopt;
    if (const auto quantity = number ? std::nullopt : readNumber(text)) {
        // Steps are integers, so "1,000" is a thousand. An epoch may be written as 3/100.
        if (role != ColumnRole::Time || quantity->unit.empty() || quantity->unit == "s")
            number = quantity->doubtful && role == ColumnRole::Step ? std::round(quantity->number * 1000)
                                                                    : quantity->number * meaning.scale;
    }
    if (number && role == ColumnRole::Time) {
        constexpr double year = 365 * 86400.0; // anything longer is a date, not a duration
        m_firstTime = m_firstTime.value_or(*number > year || contains(text, ":") ? *number : 0);
        number = std::round((*number - *m_firstTime) * 1000) / 1000;
    }
    position.at(static_cast<std::size_t>(role) - static_cast<std::size_t>(ColumnRole::Epoch)) = number;
}

void TableLog::readCapacity(Column& column, std::string_view text, std::string_view gpu, const Line& line) {
    if (m_capacities.contains(gpu) || m_capacities.size() >= mostGpus)
        return;
    if (const auto bytes = readBytes(column, text, line); bytes > 0 && bytes < 1e17 && column.lacksUnit.empty())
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
    }
}

void TableLog::addRow(const std::vector<Field>& fields, const Line& line, bool lastFieldEndsLine) {
    if (!line.whole && lastFieldEndsLine && looksCut(fields.back().second, m_columns[fields.back().first].lastValue)) {
        noteCutLine();
        return;
    }
    Position position;
    std::string_view gpu;
    for (const auto& [index, text] : fields) {
        const ColumnRole role = m_columns[index].meaning.role;
        if (index == fields.back().first)
            m_columns[index].lastValue = text;
        if (isPosition(role) && m_chosen[role] == index)
            readPosition(m_columns[index].meaning, text, position);
        else if (role == ColumnRole::Gpu && m_chosen[role] == index)
            gpu = text;
    }
    for (const auto& [index, text] : fields) {
        Column& column = m_columns[index];
        if (column.meaning.role == ColumnRole::Capacity)
            readCapacity(column, text, gpu, line);
        if (column.meaning.role != ColumnRole::Memory) {
            readDetail(column, text, position);
            continue;
        }
        // Rows with no position at all, such as a total, are left out where the table has positions.
        const bool placed = position[0] || position[1] || position[2] || !column.meaning.tool.empty();
        const auto bytes = placed ? readBytes(column, text, line) : std::nullopt;
        // Only nvidia-smi's "index" is a GPU; another table's is likely a row number.
        const auto key = column.meaning.tool == "nvidia-smi" ? gpu : std::string_view();
        auto track = column.tracks.find(key);
        if (!bytes || (track == column.tracks.end() && column.tracks.size() >= mostGpus))
            continue;
        auto& [by, counts] = (track != column.tracks.end() ? track : column.tracks.emplace(key, Track()).first)->second;
        for (std::size_t kind = 0; kind < positionCount; ++kind) {
            if (position[kind]) {
                by[kind].add(*position[kind], *bytes);
                ++counts[kind];
            }
        }
        if (const auto row = ++counts.back(); !position[0] && !position[1] && !position[2])
            by.back().add(static_cast<double>(row), *bytes);
    }
}

std::vector<const TableLog::Column*> TableLog::chosenColumns() const {
    std::vector<const Column*> chosen;
    for (const auto& column : m_columns) {
        if (column.tracks.empty() || (!chosen.empty() && column.meaning.rank > chosen[0]->meaning.rank))
            continue;
        if (!chosen.empty() && column.meaning.rank < chosen[0]->meaning.rank)
            chosen.clear();
        chosen.push_back(&column);
    }
    std::stable_sort(chosen.begin(), chosen.end(),
                     [](auto* a, auto* b) { return a->meaning.measures < b->meaning.measures; });
    if (chosen.size() < 2 || !chosen[0]->meaning.tool.empty())
        return chosen;
    // If each column says what it measures and no two agree, all are shown. Otherwise the user must choose.
    std::set<Measures> distinct;
    std::vector<std::string> names;
    for (const Column* column : chosen) {
        distinct.insert(column->meaning.measures);
        names.push_back(column->name);
    }
    if (distinct.size() < chosen.size() || distinct.contains(Measures::Unknown))
        throw LogQuestion("Several columns could be its GPU memory: " + join(names, ", ") + ".",
                          LogQuestion::About::Column, names);
    return chosen;
}

void TableLog::check(const Column& column) const {
    if (!column.lacksUnit.empty())
        throw LogQuestion("Its column '" + column.name + "', with values such as " + column.lacksUnit +
                              ", does not say what unit it is in.",
                          LogQuestion::About::Unit, byteUnits());
    if (!column.doubtful.empty() && column.doubtfulMark != m_decimalMark) {
        throw Error(
            fmt::format("In its column '{}', {} may have decimals or a thousands separator. Save the table with "
                        "plain numbers.",
                        column.name, column.doubtful));
    }
}

void TableLog::addSeries(const Column& column, bool isOurs, Findings& findings) const {
    for (const auto& [gpu, track] : column.tracks) {
        // The first kind of position that most of the values have.
        std::size_t kind = 0;
        while (kind < positionCount && 2 * track.counts.at(kind) <= track.counts.back())
            ++kind;
        const Reset reset = isOurs && isPeak(column.meaning.measures) ? Reset::EachEpoch : column.meaning.reset;
        const auto capacity = gpu.empty() ? m_capacities.begin() : m_capacities.find(gpu);
        findings.addSeries({column.name + (column.tracks.size() > 1 ? ", GPU " + gpu : ""),
                            column.meaning.measures,
                            reset,
                            static_cast<XUnit>(kind),
                            {},
                            capacity == m_capacities.end() ? std::nullopt : std::optional(capacity->second)},
                           track.by.at(kind));
    }
    auto& notes = findings.log.notes;
    if (column.hasDecimalUnit) {
        notes.push_back({NoticeCode::LogReading,
                         fmt::format("'{}' is read as written, in powers of 1000. If the program divided by 1024, give "
                                     "the unit as MiB or GiB.",
                                     column.name),
                         Remedy::ChooseUnit});
    }
    if (!column.unreadable.empty())
        notes.push_back(
            {NoticeCode::LogReading, fmt::format("Values of '{}' that are no amount of memory are left out, first {}.",
                                                 column.name, column.unreadable)});
}

std::optional<Log> TableLog::result(std::string_view kind) const {
    const auto chosen = chosenColumns();
    if (chosen.empty())
        return std::nullopt;
    // The meter and Layerscope's own CSV export reset their peaks at each epoch.
    const bool isOurs = m_indexByName.contains("held_bytes") && m_indexByName.contains("peak_allocated_bytes");
    Findings findings = m_findings;
    const std::string_view tool = isOurs ? "Layerscope" : chosen[0]->meaning.tool;
    findings.log.history.unitCanChange = tool.empty();
    findings.log.history.source = tool.empty() ? std::string(kind) : fmt::format("{} {}", tool, kind);
    for (const Column* column : chosen) {
        check(*column);
        addSeries(*column, isOurs, findings);
    }
    return findings.log.history.series.empty() ? std::nullopt : std::optional(std::move(findings).finish());
}

} // namespace layerscope
