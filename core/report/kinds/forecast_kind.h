// A forecast of training or inference, for one card or for all. That of serving builds on it.
#pragma once

#include "core/report/formats/report.h"
#include "core/report/kinds/kind.h"
#include "core/report/tables/columns.h"

#include <map>

namespace layerscope {

/// The table of all cards, and which of them to choose.
Content allCardsContent(const Run& run, const Prices& prices);

class ForecastKind : public Kind {
public:
    using Kind::Kind;

    std::string origin() const override;
    Headlines headlines() const override;
    std::string shortName() const override;
    std::optional<std::int64_t> samplesInPass() const override;
    std::string tensorMemoryName() const override { return "GPU memory (forecast)"; }

    ColumnSet usualColumns() const override;
    std::string timeTitle(const Column& time) const override;
    std::string timeMeaning(const Column& time) const override;

    Content overview(const ReportOptions& options, Detail detail) const override;
    Content memory(const ReportOptions& options, Detail detail) const override;
    std::vector<std::pair<std::string, Cell>> source() const override;
    void addDetails(Json& report, const ReportOptions& options) const override;

    std::map<std::string_view, std::string> aspects() const override;
    void addComparisonNotes(Words& notes, const std::string& label, const Runs& others) const override;

protected:
    /// The tables that follow the verdict for one card.
    virtual Content tables() const;

    const Forecast& forecast = run.forecast.value();
};

} // namespace layerscope
