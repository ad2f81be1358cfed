#include "core/workspace/opening/open_recording.h"

#include "core/analysis/memory/snapshot_analysis.h"
#include "core/analysis/timeline/trace_run.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/formats/checkpoint/model_folder.h"
#include "core/imports/snapshots/snapshot_reader.h"
#include "core/imports/traces/trace_file.h"
#include "core/imports/traces/trace_reader.h"

#include <filesystem>

namespace layerscope {
namespace {

bool isChosenRank(const RankSummary& summary, const std::string& rank) {
    return fileName(summary.file) == rank || (summary.rank && std::to_string(*summary.rank) == rank);
}

/// Only one rank's timeline stays in memory.
Run openRanks(const std::string& folder, const std::optional<std::string>& rank, const ReportProgress& report) {
    const std::vector<std::string> files = tracesIn(folder);
    std::optional<Run> shown;
    std::vector<RankSummary> ranks;
    Notices notices;
    for (std::size_t place = 0; place < files.size(); ++place) {
        const auto reportShare = [&](double done) {
            report((static_cast<double>(place) + done) / static_cast<double>(files.size()));
        };
        try {
            Run run = openTrace(files[place], std::nullopt, report ? ReportProgress(reportShare) : nullptr);
            ranks.push_back(rankSummaryOf(run));
            if (!shown && (!rank || isChosenRank(ranks.back(), *rank)))
                shown = std::move(run);
            else if (!run.notices.empty() && run.notices[0].code == NoticeCode::CutOff)
                notices.push_back({NoticeCode::CutOff, fileName(run.file) + ": " + run.notices[0].text});
        } catch (const Error& error) { // one rank that crashed must not hide the others
            notices.push_back(error.notice());
        }
    }
    if (!shown)
        throw Error(ranks.empty() && !notices.empty() ? notices[0].text
                                                      : "It has no trace of rank '" + rank.value_or("") + "'.");
    shown->notices.insert(shown->notices.begin(), notices.begin(), notices.end());
    return ranks.size() > 1 ? withRanks(std::move(*shown), folder, std::move(ranks)) : std::move(*shown);
}

} // namespace

bool holdsModel(const std::string& folder) {
    try {
        return !isSnapshotFile(chooseInFolder(folder).path);
    } catch (const std::exception&) {
        return false;
    }
}

bool isTraceOrFolderOfThem(const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_directory(path, ignored) ? !tracesIn(path).empty() && !holdsModel(path)
                                                        : isTraceFile(path);
}

Run openTrace(const std::string& path, const std::optional<std::string>& rank, const ReportProgress& report) {
    try {
        if (std::error_code ignored; std::filesystem::is_directory(path, ignored))
            return openRanks((std::filesystem::absolute(path) / "").lexically_normal().parent_path(), rank, report);
        if (rank)
            throw Error("It is the trace of one rank, so there is none to choose. Open its folder.");
        return traceRun(path, readTrace(path, report));
    } catch (const Error& error) {
        throw error.withPrefix("Cannot open " + (fileName(path).empty() ? path : fileName(path)) + ": ");
    }
}

Run openSnapshot(const std::string& path, const std::optional<std::string>& gpu) {
    try {
        return snapshotRun(path, readSnapshot(path),
                           gpu ? std::optional(parseInteger(*gpu).value_or(-1)) : std::nullopt);
    } catch (const Error& error) {
        throw error.withPrefix("Cannot open " + fileName(path) + ": ");
    }
}

} // namespace layerscope
