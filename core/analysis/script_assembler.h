// Makes a Run from the recording of a script, as its lines arrive.
#pragma once

#include "core/analysis/script/run_choice.h"
#include "core/model/run.h"

#include <functional>

namespace layerscope {

class ScriptAssembler {
public:
    /// What analysis cannot do itself.
    struct Services {
        /// Throws Error.
        std::function<Recording(const PackedRecording&)> unpack;
        /// Unset if the process is on another machine.
        std::function<std::optional<bool>(const std::string& host, std::int64_t pid)> isAlive;
    };

    /// A chart has no more pixels.
    static constexpr std::size_t usualStepRows = 2048;

    ScriptAssembler(std::string file, Services services, std::size_t mostStepRows = usualStepRows);

    void accept(std::int64_t process, collected::Event event);

    /// Of each run, in their order.
    std::vector<ScriptState> states() const;
    /// Whether a process that trains has not ended, even if its command has.
    bool isWrittenTo() const;
    /// One run as it now stands, with a date but no id. Throws Error if there is no such run or rank.
    Run run(const RunChoice& choice = {});

private:
    ScriptState stateOf(const RecordedRun& run) const;
    Run layersOf(const RecordedProcess& process);
    std::string endingText(const Script& script) const;
    Notices recordingNotices(const Script& script, const RecordedProcess* shown) const;

    std::string m_file;
    Services m_services;
    RecordedRuns m_runs;
    /// The one that run() is making.
    RecordedRun m_shown;
    /// The tables take long to make, and change only with what they are made from.
    std::optional<Run> m_layers;
    std::tuple<std::shared_ptr<const collected::LiveModel>, PackedRecording, std::vector<std::string>> m_layersSource;
};

} // namespace layerscope
