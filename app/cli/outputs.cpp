#include "app/cli/outputs.h"

#include "core/report/timeline/chrome_trace.h"
#include "core/store/output_file.h"
#include "core/store/saved_run.h"
#include "core/workspace/library/run_library.h"
#include "core/workspace/timelines.h"

#include <filesystem>
#include <iostream>

namespace layerscope::cli {

Outputs::Outputs(const Options& options) : m_options(options) {
    for (const std::string& path : options.runs)
        m_inUse.add(path);
    if (options.command != Command::Record)
        m_inUse.add(options.file);
    m_inUse.add(options.match);
    m_inUse.add(options.settings);
    m_inUse.add(options.job);
    const auto whole = [](const std::string& path) {
        return std::filesystem::weakly_canonical(std::filesystem::absolute(path));
    };
    if (!options.save.empty() && !options.output.empty() && whole(options.save) == whole(options.output))
        throw Error("--save and --output name the same file. Give each its own.");
    for (const std::string& other : {options.save, options.output}) {
        if (!options.timeline.empty() && !other.empty() && whole(options.timeline) == whole(other))
            throw Error("--timeline names the same file as --save or --output. Give each its own.");
    }
    for (const std::string& other : {options.save, options.output}) {
        if (options.command == Command::Record && !options.file.empty() && !other.empty() &&
            whole(options.file) == whole(other))
            throw Error("--recording names the same file as --save or --output. Give each its own.");
    }
    for (const std::string& other : {options.save, options.output}) {
        if (!options.code.empty() && !other.empty() && whole(options.code) == whole(other))
            throw Error("--code names the same file as --save or --output. Give each its own.");
    }
    m_inUse.addCommand(options.usersCommand);
    check();
    if (options.command == Command::Record)
        checkKind(options.file, OutputKind::Recording);
    // Where a file is to be opened, this waits for that, which may find the better reason to refuse.
    if (options.command == Command::Record || (options.file.empty() && options.runs.empty()))
        checkKinds();
}

void Outputs::protect(const Run& run) {
    m_inUse.add(run);
    check();
    checkKinds();
}

void Outputs::save(const std::shared_ptr<const Run>& run) {
    if (m_options.save.empty())
        return;
    protect(*run);
    Run stored = *asStored(run);
    // Under its full path, so that the window finds the file from any folder.
    if (!isSavedRun(m_options.file) && (!stored.model || stored.model->kind != FileKind::Lent)) {
        stored.file = std::filesystem::absolute(stored.file).lexically_normal();
        if (stored.model) {
            auto model = std::make_shared<Model>(*stored.model);
            model->file = stored.file;
            stored.model = std::move(model);
        }
    }
    writeAtomically(m_options.save, savedRunText(stored));
}

void Outputs::writeTimeline(const Run& run) const {
    if (m_options.timeline.empty())
        return;
    if (!mayHaveTimeline(run))
        throw Error("Only a trace, or a run that was timed, has a timeline.");
    writeAtomically(m_options.timeline, chromeTraceOf(*loadTimeline(run)));
}

void Outputs::writeCode(const Run& run) const {
    if (!m_options.code.empty() && run.tuning)
        writeAtomically(m_options.code, run.tuning->code);
}

void Outputs::write(const std::string& report) const {
    if (!m_options.output.empty())
        writeAtomically(m_options.output, report);
    else if (m_options.usersCommand.empty() && !(std::cout << report << std::flush))
        throw Error("Cannot write to standard output.");
    else if (!m_options.usersCommand.empty() && !(std::cerr << report << std::flush)) // the command has the other
        throw Error("Cannot write to standard error.");
}

void Outputs::checkKinds() {
    if (m_areKindsRight)
        return;
    checkKind(m_options.output, OutputKind::Report);
    checkKind(m_options.save, OutputKind::SavedRun);
    checkKind(m_options.timeline, OutputKind::Timeline);
    checkKind(m_options.code, OutputKind::Code);
    m_areKindsRight = true;
}

void Outputs::check() const {
    for (const std::string& path : {m_options.output, m_options.save, m_options.timeline, m_options.code}) {
        if (!path.empty())
            m_inUse.checkDestination(path);
    }
}

} // namespace layerscope::cli
