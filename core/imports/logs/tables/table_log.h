// Gathers memory series from rows of named values, whether they come from CSV, JSON, TensorBoard or free text.
#pragma once

#include "core/imports/logs/series/findings.h"
#include "core/imports/logs/tables/epoch_steps.h"
#include "core/imports/logs/tables/log_clock.h"
#include "core/imports/logs/values/memory_column.h"
#include "core/imports/logs/values/quantity.h"

#include <array>

namespace layerscope {

class TableLog {
public:
    /// A value and the index of its column.
    using Field = std::pair<std::size_t, std::string_view>;

    enum class Kind {
        Table,
        /// Its rows may have no position, and where several columns could be the memory it takes the likeliest.
        FreeForm,
        /// Its rows may have no position.
        Headerless,
        /// A trainer's state, which logs by step and gives the epoch as a fraction.
        ByStep,
    };

    explicit TableLog(LogOptions options, Kind kind = Kind::Table)
        : m_options(std::move(options)), m_kind(kind), m_clock(m_options.dates) {}

    void setKind(Kind kind) { m_kind = kind; }

    /// The index of the column with this name, which is added if it is new; unset for one that is of no use.
    std::optional<std::size_t> column(std::string_view name, bool valuesHaveUnit = false);
    /// Likewise, but unset unless it is memory.
    std::optional<std::size_t> memoryColumn(std::string_view name, bool valuesHaveUnit);
    /// Adds a column whose meaning is known from more than its name, unless it is there already.
    void declareColumn(std::string_view name, const ColumnMeaning& meaning);
    bool hasColumn(std::string_view name) const { return m_indexByName.contains(name); }
    bool isFree(std::size_t column) const { return m_columns[column].meaning.isFree; }
    bool hasMemory() const { return m_hasMemory; }
    /// Whether a header with these names has memory, and something to chart it against.
    bool isHeader(const std::vector<std::string>& names) const;
    /// Sets '.' or ',' where the file format fixes the decimal mark. Otherwise it is inferred from the numbers.
    void setDecimalMark(char mark) { m_decimalMark = mark; }
    /// The card of the rows that follow.
    void setCard(const LoggedCard& card);
    /// The row's last field may lack digits if the line is not whole.
    void addRow(const std::vector<Field>& fields, const Line& line, bool lastFieldEndsLine);
    void noteCutLine() { m_findings.droppedCutLine = true; }

    /// Unset if it has no memory values. Throws LogQuestion, or Error for a value that cannot be read for certain.
    std::optional<Log> result(std::string_view kind) const;

private:
    static constexpr std::size_t positionCount = 3;
    /// Free memory is kept as the capacity less it, so that the least counts as the highest. This stands in for a
    /// capacity that is not known yet.
    static constexpr std::int64_t unknownCapacity = std::int64_t(1) << 50;
    /// A row's epoch, step and time, in the order of XUnit.
    using Position = std::array<std::optional<double>, positionCount>;

    /// One column's values for one GPU: a series for each kind of position, and a last one by row number for rows that
    /// have no position.
    struct Track {
        std::array<SeriesBuilder, positionCount + 1> by;
        std::array<std::int64_t, positionCount + 1> counts{};
    };

    struct Column {
        std::string name;
        ColumnMeaning meaning;
        /// Of a number with no unit of its own.
        std::optional<double> bytesPerUnit;
        std::map<std::string, Track, std::less<>> tracks;
        std::string lastValue;
        /// The first value that had no unit, or "".
        std::string lacksUnit;
        bool hasDecimalUnit = false;
        /// The first value that could not be read, and the first with a doubtful separator, as "'TEXT' on line N".
        std::string unreadable;
        std::string doubtful;
        char doubtfulMark = 0;
        /// For memory, at how many positions it has values. For an epoch or a step, in how many rows.
        std::int64_t placeCount = 0;
        Position lastPosition;

        std::int64_t valueCount() const;
        bool hasEpochOrStep() const;
        /// The lowest and the highest value of each GPU.
        std::map<std::string, std::pair<std::int64_t, std::int64_t>> ranges() const;
    };

    // Reading rows, in table_log.cpp
    ColumnMeaning meaningOf(std::string_view name, bool valuesHaveUnit = false) const;
    std::optional<std::size_t> addColumn(std::string_view name, const ColumnMeaning& meaning);
    std::optional<Quantity> readNumber(std::string_view text);
    std::optional<double> readBytes(Column& column, std::string_view text, const Line& line);
    std::optional<double> readPosition(Column& column, std::string_view text, std::string_view date, const Line& line);
    Position positionOf(const std::vector<Field>& fields, std::string_view date, const Line& line);
    std::optional<std::int64_t> capacityOf(std::string_view gpu) const;
    void readDetail(Column& column, std::string_view text, const Position& position);
    void readCapacity(Column& column, std::string_view text, std::string_view gpu, const Line& line);
    void readMemory(Column& column, std::string_view text, const Position& position, std::string_view gpu,
                    const Line& line);

    // Making the series, in table_series.cpp
    std::vector<const Column*> likeliestColumns(Notices& notes) const;
    void dropSummaries(std::vector<const Column*>& columns, std::int64_t mostPlaces, Notices& notes) const;
    const Column* capacityAmong(const std::vector<const Column*>& columns) const;
    std::vector<const Column*> withoutRivals(std::vector<const Column*> columns, Notices& notes) const;
    void check(const Column& column) const;
    void explainAbsence() const;
    std::pair<XUnit, SeriesBuilder> pointsOf(const Column& column, const Track& track) const;
    void addSeries(const Column& column, const Column* capacity, bool isOurs, Findings& findings) const;
    void addUseOfFree(MemorySeries series, const SeriesBuilder& kept, Findings& findings) const;
    void addNotes(const Column& column, Notices& notes) const;

    LogOptions m_options;
    Kind m_kind;
    Findings m_findings;
    std::vector<Column> m_columns;
    std::map<std::string, std::optional<std::size_t>, std::less<>> m_indexByName;
    /// For each role except memory, the column to use.
    std::map<ColumnRole, std::size_t> m_chosen;
    /// By GPU, as for tracks.
    std::map<std::string, std::int64_t, std::less<>> m_capacities;
    LogClock m_clock;
    EpochSteps m_epochSteps;
    bool m_hasMemory = false;
    bool m_hasFreeColumn = false;
    char m_decimalMark = 0;
};

} // namespace layerscope
