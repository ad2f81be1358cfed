#include "core/workspace/run_library.h"

#include "ui/style/theme.h"

namespace layerscope {

EntryList::EntryList(QObject* parent) : QObject(parent) {
    connect(&m_store, &RunStore::found, this, &EntryList::addKept);
    connect(&m_store, &RunStore::loaded, this, &EntryList::busyChanged);
    connect(&m_store, &RunStore::failed, this, &EntryList::reportError);
    connect(&m_store, &RunStore::gone, this, [this](const QString& id) {
        const auto same = [&](const Entry& entry) { return entry.run->label.id == id.toStdString(); };
        if (const auto entry = std::find_if(m_entries.begin(), m_entries.end(), same); entry != m_entries.end())
            forget(entry->key);
    });
}

EntryList::~EntryList() {
    for (const Entry& entry : m_entries) {
        if (entry.follower) // it may have grown since it was opened
            m_store.keep(entry.run);
    }
}

const Entry* EntryList::find(int key) const {
    const auto found =
        std::find_if(m_entries.begin(), m_entries.end(), [key](const Entry& it) { return it.key == key; });
    return found == m_entries.end() ? nullptr : &*found;
}

void EntryList::select(int key) {
    follow(key);
    emit navigated();
}

void EntryList::follow(int key) {
    m_current = key;
    emit entriesChanged();
}

void EntryList::mark(Entry& entry) {
    if (entry.key < 0)
        entry.key = m_nextKey++;
    if (entry.colour < 0 && entry.isRun())
        entry.colour = m_nextColour++ % runColourCount;
}

int EntryList::put(Entry entry) {
    Entry* earlier = at(entry.key);
    if (earlier) {
        entry.colour = earlier->colour;
        entry.compared = earlier->compared;
        if (entry.run->label.name != earlier->run->label.name)
            entry.run = renamed(*entry.run, earlier->run->label.name);
        if (earlier->kept && earlier->run->label.id != entry.run->label.id)
            m_store.remove(earlier->run->label.id);
        else
            entry.kept = earlier->kept;
    }
    mark(entry);
    const int key = entry.key;
    (earlier ? *earlier : m_entries.emplace_back()) = std::move(entry);
    separateColours();
    emit entriesChanged();
    return key;
}

void EntryList::keep(int key) {
    if (Entry* entry = at(key); entry && entry->isRun()) {
        entry->kept = true;
        m_store.keep(entry->run);
    }
}

void EntryList::addKept(const Runs& runs) {
    for (const auto& run : runs) {
        const auto same = std::find_if(m_entries.begin(), m_entries.end(),
                                       [&](const Entry& it) { return it.run->label.id == run->label.id; });
        if (same != m_entries.end()) { // another window has renamed it, or has read further in a log
            same->run = run->isLog() && !same->follower ? run : renamed(*same->run, run->label.name);
            continue;
        }
        Entry entry{.run = run, .settings = run->settings, .kept = true, .earlier = true};
        mark(entry);
        const auto later = [&](const Entry& it) { return !it.isRun() || it.run->label.date > run->label.date; };
        m_entries.insert(std::find_if(m_entries.begin(), m_entries.end(), later), std::move(entry));
    }
    emit entriesChanged();
}

void EntryList::rename(int key, const QString& name) {
    Entry* entry = at(key);
    if (!entry || !entry->isRun() || name.simplified().toStdString() == entry->run->name())
        return;
    entry->run = renamed(*entry->run, name.simplified().toStdString());
    if (entry->kept)
        keep(key);
    emit entriesChanged();
}

void EntryList::forget(int key) {
    const auto place = m_entries.erase(m_entries.begin() + (find(key) - m_entries.data()));
    const int next = m_entries.empty() ? -1 : (place == m_entries.end() ? m_entries.back() : *place).key;
    if (key == m_current)
        select(next);
    else
        emit entriesChanged();
    emit removed(key);
}

void EntryList::remove(const std::vector<int>& keys) {
    m_removed.clear();
    for (const int key : keys) {
        if (const Entry* entry = find(key)) {
            m_removed.push_back(*entry);
            m_removed.back().follower.reset();
            if (entry->kept)
                m_store.remove(entry->run->label.id);
            forget(key);
        }
    }
}

void EntryList::restore() {
    int key = m_current;
    for (Entry& entry : std::exchange(m_removed, {}))
        keep(key = put(std::move(entry)));
    select(key);
}

std::vector<const Entry*> EntryList::compared() const {
    std::vector<const Entry*> ticked;
    for (const Entry& entry : m_entries) {
        if (entry.compared && entry.isRun())
            ticked.insert(entry.key == m_baseline ? ticked.begin() : ticked.end(), &entry);
    }
    return ticked;
}

/// There are more runs than safe colours. A run whose colour another in the comparison has gets a free one, everywhere.
void EntryList::separateColours() {
    std::vector<Entry*> clashing;
    std::set<int> taken;
    for (const Entry* entry : compared()) {
        if (!taken.insert(entry->colour).second)
            clashing.push_back(at(entry->key));
    }
    for (int colour = 0; colour < runColourCount && !clashing.empty(); ++colour) {
        if (!taken.contains(colour)) {
            clashing.back()->colour = colour;
            clashing.pop_back();
        }
    }
}

void EntryList::setCompared(int key, bool compared) {
    if (Entry* entry = at(key))
        entry->compared = compared;
    separateColours();
    emit entriesChanged();
}

void EntryList::compareOnly(const std::vector<int>& keys) {
    for (Entry& entry : m_entries)
        entry.compared = std::count(keys.begin(), keys.end(), entry.key) > 0;
    setBaseline(keys.empty() ? -1 : keys[0]);
}

void EntryList::setBaseline(int key) {
    m_baseline = key;
    separateColours();
    emit entriesChanged();
}

void EntryList::suggestComparison() {
    const Entry* shown = current();
    if (!compared().empty() || !shown || !shown->isRun())
        return;
    const auto alike = std::find_if(m_entries.rbegin(), m_entries.rend(), [&](const Entry& it) {
        return &it != shown && it.run->origin == shown->run->origin &&
               it.run->history.has_value() == shown->run->history.has_value() &&
               fileName(it.run->model->file) == fileName(shown->run->model->file);
    });
    if (alike != m_entries.rend())
        compareOnly(
            {std::min(&*alike, const_cast<Entry*>(shown))->key, std::max(&*alike, const_cast<Entry*>(shown))->key});
}

void EntryList::reportError(const QString& message) {
    if (!m_errors.contains(message))
        m_errors.append(message);
    emit errorsChanged();
}

void EntryList::dismissError(const QString& message) {
    m_errors.removeAll(message);
    emit errorsChanged();
}

void EntryList::clearErrors() {
    m_errors.clear();
    emit errorsChanged();
}

} // namespace layerscope
