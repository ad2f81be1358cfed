#include "core/workspace/library/run_library.h"

#include "core/analysis/compare/likeness.h"
#include "core/analysis/run_assembler.h"
#include "core/report/kinds/names.h"
#include "core/workspace/library/same_run.h"
#include "core/workspace/preferences/preferences.h"

#include <set>

namespace layerscope {
namespace {

bool isTraining(const Run& run) {
    return run.history && run.training() && run.history->ending.empty() &&
           std::ssize(run.history->epochs) < run.training()->settings.epochs;
}

/// Whether the two are worth comparing unasked.
bool areAlike(const Entry& one, const Entry& other) {
    const auto modelOf = [](const Run& run) {
        return run.trace && run.trace->match ? run.trace->match->model : groupOf(run);
    };
    const Run& first = *one.run;
    const Run& second = *other.run;
    if (one.id == other.id || (modelOf(first) != modelOf(second) && first.subject() != second.subject()))
        return false;
    if (!first.passTime() || !second.passTime())
        return first.kind() == second.kind() && (first.kind() == RunKind::Log || first.kind() == RunKind::Snapshot);
    // Two forecasts are compared only by ticking them. One alone is more likely a step on the way to CPU against GPU.
    return likenessOf(first, second).comparesWhole() && !(first.forecast && second.forecast);
}

} // namespace

std::string groupOf(const Run& run) {
    return run.script || run.scriptForecast() ? run.subject()
                                              : run.file; // each recording of a script has a file of its own
}

std::shared_ptr<const Run> asStored(std::shared_ptr<const Run> run) {
    if (isRunningScript(*run)) {
        Run stored = *run;
        stored.script->state = ScriptState::Unknown;
        return std::make_shared<const Run>(std::move(stored));
    }
    return isTraining(*run) ? std::make_shared<const Run>(endedEarly(*run, Ending::Unfinished)) : std::move(run);
}

void RunLibrary::keepBetweenStarts() {
    m_keptColours = preferences::runColours();
    m_keeper = std::make_unique<RunKeeper>();
    connect(m_keeper.get(), &RunKeeper::found, this, &RunLibrary::addKept);
    connect(m_keeper.get(), &RunKeeper::loaded, this, &RunLibrary::loaded);
    connect(m_keeper.get(), &RunKeeper::failed, this, &RunLibrary::failed);
    connect(m_keeper.get(), &RunKeeper::gone, this, [this](const std::string& runId) {
        const Entry* entry = withRunId(runId);
        if (entry && isTraining(*entry->run)) // another window cannot end this one's training
            keep(entry->id);
        else if (entry)
            forget(entry->id);
    });
}

const Entry* RunLibrary::find(EntryId id) const {
    const auto found = std::find_if(m_entries.begin(), m_entries.end(), [id](const Entry& it) { return it.id == id; });
    return found == m_entries.end() ? nullptr : &*found;
}

EntryId RunLibrary::entryOf(const Run& run) const {
    const auto found =
        std::find_if(m_entries.rbegin(), m_entries.rend(), [&](const Entry& it) { return isSameRun(*it.run, run); });
    return found == m_entries.rend() ? EntryId() : found->id;
}

Entry* RunLibrary::withRunId(const std::string& runId) {
    const auto found =
        std::find_if(m_entries.begin(), m_entries.end(), [&](const Entry& it) { return it.run->label.id == runId; });
    return found == m_entries.end() ? nullptr : &*found;
}

void RunLibrary::select(EntryId id) {
    follow(id);
    emit navigated();
}

void RunLibrary::follow(EntryId id) {
    m_current = id;
    emit entriesChanged();
}

void RunLibrary::giveIdAndColour(Entry& entry) {
    if (!entry.id)
        entry.id = EntryId(m_nextId++);
    if (entry.colour || !entry.isRun())
        return;
    std::set<int> taken;
    for (const auto* list : {&m_entries, &m_removed}) {
        for (const Entry& other : *list)
            taken.insert(other.colour.value_or(-1));
    }
    if (const auto kept = m_keptColours.find(entry.run->label.id);
        kept != m_keptColours.end() && !taken.contains(kept->second)) {
        entry.colour = kept->second;
        return;
    }
    for (const auto& [runId, colour] : m_keptColours)
        taken.insert(colour);
    int colour = 0;
    while (taken.contains(colour))
        ++colour;
    entry.colour = colour;
}

void RunLibrary::giveNumber(Entry& entry) const {
    if (!entry.isRun())
        return;
    const Run& run = *entry.run;
    const std::string name = nameFromSettings(run);
    int number = run.label.number;
    std::set<int> taken;
    for (const Entry& other : m_entries) {
        if (!other.isRun() || groupOf(*other.run) != groupOf(run) || taskWord(*other.run) != taskWord(run) ||
            nameFromSettings(*other.run) != name)
            continue;
        if (other.id == entry.id)
            number = other.run->label.number;
        else
            taken.insert(other.run->label.number);
    }
    number = taken.contains(number) ? *taken.rbegin() + 1 : number;
    if (number != run.label.number)
        entry.run = relabelled(run, {run.label.id, run.label.name, run.label.date, number});
}

void RunLibrary::keepColour(const Entry& entry) {
    const int colour = entry.colour.value_or(0);
    if (const auto kept = m_keptColours.find(entry.run->label.id);
        kept == m_keptColours.end() || kept->second != colour) {
        m_keptColours[entry.run->label.id] = colour;
        preferences::setRunColour(entry.run->label.id, colour);
    }
}

void RunLibrary::discard(const std::string& runId) {
    m_keeper->remove(runId);
    m_keptColours.erase(runId);
    preferences::setRunColour(runId, std::nullopt);
}

EntryId RunLibrary::put(Entry entry) {
    Entry* earlier = at(entry.id);
    if (earlier) {
        entry.colour = earlier->colour;
        entry.compared = earlier->compared;
        if (entry.run->label.name != earlier->run->label.name)
            entry.run = renamed(*entry.run, earlier->run->label.name);
        entry.kept = earlier->kept && earlier->run->label.id == entry.run->label.id;
        if (earlier->kept && !entry.kept)
            discard(earlier->run->label.id);
    }
    giveIdAndColour(entry);
    giveNumber(entry);
    const EntryId id = entry.id;
    (earlier ? *earlier : m_entries.emplace_back()) = std::move(entry);
    emit entriesChanged();
    return id;
}

void RunLibrary::keep(EntryId id) {
    if (Entry* entry = at(id); m_keeper && entry && entry->isRun()) {
        entry->kept = true;
        keepColour(*entry);
        auto stored = asStored(entry->run);
        // While a script runs, its recording has the lines, and writing them again and again would cost it time.
        if (isRunningScript(*entry->run)) {
            Run shortened = *stored;
            shortened.scriptLines.clear();
            stored = std::make_shared<const Run>(std::move(shortened));
        }
        m_keeper->keep(std::move(stored));
    }
}

void RunLibrary::addKept(const Runs& runs) {
    for (const auto& run : runs) {
        if (Entry* same = withRunId(run->label.id)) {
            // Another window has renamed it or added to it. Whichever copy is longer counts, so that none shrinks.
            const bool oursIsLonger = lengthOf(*same->run) > lengthOf(*run);
            same->run = oursIsLonger || same->followedWith || isTraining(*same->run)
                            ? renamed(*same->run, run->label.name)
                            : run;
            same->settings = same->run->settings;
            if (oursIsLonger)
                keep(same->id);
            continue;
        }
        Entry entry{.run = run, .settings = run->settings, .kept = true, .earlier = true};
        giveIdAndColour(entry);
        giveNumber(entry);
        keepColour(entry);
        const auto later = [&](const Entry& it) { return !it.isRun() || it.run->label.date > run->label.date; };
        m_entries.insert(std::find_if(m_entries.begin(), m_entries.end(), later), std::move(entry));
    }
    emit entriesChanged();
}

void RunLibrary::rename(EntryId id, const QString& name) {
    Entry* entry = at(id);
    if (!entry || !entry->isRun() || name.simplified().toStdString() == runName(*entry->run))
        return;
    entry->run = renamed(*entry->run, name.simplified().toStdString());
    if (entry->kept)
        keep(id);
    emit entriesChanged();
}

void RunLibrary::setExcerpt(EntryId id, std::shared_ptr<const Run> excerpt) {
    if (Entry* entry = at(id); entry && entry->excerpt != excerpt) {
        entry->excerpt = std::move(excerpt);
        emit entriesChanged();
    }
}

void RunLibrary::forget(EntryId id) {
    const auto place = m_entries.erase(m_entries.begin() + (find(id) - m_entries.data()));
    const EntryId next = m_entries.empty() ? EntryId() : (place == m_entries.end() ? m_entries.back() : *place).id;
    if (id == m_current)
        select(next);
    else
        emit entriesChanged();
    emit removed(id);
}

void RunLibrary::remove(const std::vector<EntryId>& ids) {
    m_removed.clear();
    for (const EntryId id : ids) {
        if (const Entry* entry = find(id)) {
            m_removed.push_back(*entry);
            m_removed.back().followedWith.reset();
            if (entry->kept)
                discard(entry->run->label.id);
            forget(id);
        }
    }
}

void RunLibrary::restore() {
    EntryId id = m_current;
    for (Entry& entry : std::exchange(m_removed, {}))
        keep(id = put(std::move(entry)));
    select(id);
}

std::vector<const Entry*> RunLibrary::compared() const {
    std::vector<const Entry*> ticked;
    for (const Entry& entry : m_entries) {
        if (entry.compared && entry.isRun())
            ticked.insert(entry.id == m_baseline ? ticked.begin() : ticked.end(), &entry);
    }
    return ticked;
}

void RunLibrary::setCompared(EntryId id, bool compared) {
    if (Entry* entry = at(id))
        entry->compared = compared;
    emit entriesChanged();
}

void RunLibrary::compareOnly(const std::vector<EntryId>& ids) {
    for (Entry& entry : m_entries)
        entry.compared = std::count(ids.begin(), ids.end(), entry.id) > 0;
    setBaseline(ids.empty() ? EntryId() : ids[0]);
}

void RunLibrary::setBaseline(EntryId id) {
    m_baseline = id;
    emit entriesChanged();
}

bool RunLibrary::comparesCurrent() const {
    const Entry* shown = current();
    return shown && shown->compared && shown->isRun() && (compared().size() > 1 || !shown->run->sweep.empty());
}

bool RunLibrary::findComparison() {
    const Entry* shown = current();
    if (!shown || comparesCurrent())
        return shown != nullptr;
    const auto alike =
        std::find_if(m_entries.crbegin(), m_entries.crend(), [&](const Entry& it) { return areAlike(it, *shown); });
    const auto ticked = compared();
    if (alike != m_entries.crend()) {
        // The baseline is measured by us rather than traced or forecast, and else the one that is higher in the list.
        const auto [baseline, other] = std::minmax({&*alike, shown}, [](const Entry* a, const Entry* b) {
            return std::pair(a->run->origin != Origin::Measured, a) < std::pair(b->run->origin != Origin::Measured, b);
        });
        compareOnly({baseline->id, other->id});
    } else if (shown->isRun() && shown->run->origin != Origin::Dry && ticked.size() > 1 &&
               std::ranges::all_of(ticked, [&](const Entry* it) {
                   return it->run->file == shown->run->file && it->run->model && shown->run->model &&
                          areOfSameFile(*it->run, *shown->run);
               })) {
        follow(ticked[0]->id);
    }
    return comparesCurrent();
}

void RunLibrary::rememberPlace() const {
    QStringList ticked;
    for (const Entry* entry : compared())
        ticked << QString::fromStdString(entry->run->label.id);
    preferences::comparedRuns.set(ticked);
    preferences::currentRun.set(current() ? QString::fromStdString(current()->run->label.id) : QString());
}

bool RunLibrary::returnToPlace() {
    std::vector<EntryId> ticked;
    for (const QString& runId : preferences::comparedRuns.get()) {
        if (const Entry* entry = withRunId(runId.toStdString()))
            ticked.push_back(entry->id);
    }
    compareOnly(ticked);
    const Entry* entry = withRunId(preferences::currentRun.get().toStdString());
    if (entry)
        select(entry->id);
    return entry != nullptr;
}

} // namespace layerscope
