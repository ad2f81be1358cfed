#include "core/analysis/script/recorded_runs.h"

#include <algorithm>

namespace layerscope {
namespace {

bool isTrainer(const RecordedProcess& process) {
    return process.hasSteps() && !process.about.devices.empty();
}

} // namespace

void RecordedRuns::accept(std::int64_t process, collected::Event event) {
    ++m_lines;
    if (auto* launch = std::get_if<collected::Launch>(&event)) {
        // Each task of a cluster's job writes a launch of its own, before any of them has imported torch.
        if (m_commands.back().exit || m_commands.back().hasProcesses)
            m_commands.emplace_back();
        collected::Launch& last = m_commands.back().launch;
        launch->date = last.date.empty() ? launch->date : last.date;
        last = std::move(*launch);
    } else if (const auto* exit = std::get_if<collected::Exit>(&event)) {
        const auto own = std::find_if(m_commands.rbegin(), m_commands.rend(),
                                      [&](const RecordedCommand& it) { return it.launch.pid == process; });
        (own == m_commands.rend() ? m_commands.back() : *own).exit = *exit;
    } else {
        const auto [place, isNew] = m_places.emplace(process, m_members.size());
        if (isNew) {
            m_members.push_back({RecordedProcess(m_mostStepRows), m_commands.size() - 1, m_lines});
            m_commands.back().hasProcesses = true;
        }
        Member& member = m_members[place->second];
        member.lastLine = m_lines;
        member.process.accept(std::move(event));
    }
}

/// A rank that comes a second time is of a job that has been started again.
bool RecordedRuns::belongsTo(const Member& member, const Group& group) const {
    const auto anyOf = [&](const auto& holds) { return std::any_of(group.begin(), group.end(), holds); };
    const bool overlaps = anyOf([&](const Member* other) { return other->lastLine > member.firstLine; });
    const Member& first = *group[0];
    const auto& rank = member.process.about.rank;
    if (rank.has_value() != first.process.about.rank.has_value())
        return false;
    if (!rank)
        return overlaps && m_commands[member.command].launch.command == m_commands[first.command].launch.command;
    return (overlaps || member.command == first.command) &&
           !anyOf([&](const Member* other) { return other->process.about.rank == rank; });
}

RecordedRun RecordedRuns::runOf(const Group& group, std::size_t command) const {
    RecordedRun run{&m_commands[command]};
    for (const Member* member : group)
        run.trainers.push_back(&member->process);
    std::stable_sort(run.trainers.begin(), run.trainers.end(),
                     [](const auto* a, const auto* b) { return a->about.rank < b->about.rank; });
    run.processes = run.trainers;
    for (const Member& member : m_members) {
        if (member.command == command && !member.process.hasTrained() &&
            std::ranges::count(run.trainers, &member.process) == 0)
            run.processes.push_back(&member.process);
    }
    return run;
}

std::vector<RecordedRun> RecordedRuns::runs() const {
    std::vector<Group> groups;
    std::vector<bool> hasTrained(m_commands.size());
    std::vector<bool> hasBackward(m_commands.size());
    for (const Member& member : m_members)
        hasBackward[member.command] = hasBackward[member.command] || member.process.hasTrained();
    for (const Member& member : m_members) {
        // Beside training, a process that only calls a model validates it, or prepares its data.
        if (!isTrainer(member.process) || (member.process.infers && hasBackward[member.command]))
            continue;
        hasTrained[member.command] = true;
        const auto own =
            std::find_if(groups.rbegin(), groups.rend(), [&](const Group& it) { return belongsTo(member, it); });
        (own == groups.rend() ? groups.emplace_back() : *own).push_back(&member);
    }
    std::vector<RecordedRun> runs;
    auto group = groups.begin();
    for (std::size_t command = 0; command < m_commands.size(); ++command) {
        // The launch of a task that comes late has no run of its own either, but it has no end yet.
        if (!hasTrained[command] && (command + 1 == m_commands.size() || m_commands[command].exit))
            runs.push_back(runOf({}, command));
        for (; group != groups.end() && group->front()->command == command; ++group) {
            if (!runs.empty() && runs.back().command == &m_commands[command])
                runs.back().isFollowed = true;
            runs.push_back(runOf(*group, command));
        }
    }
    return runs;
}

} // namespace layerscope
