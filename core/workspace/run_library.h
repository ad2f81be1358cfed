// The files and runs that the window lists: which is current, which are compared, and that finished runs are kept.
#pragma once

#include "core/workspace/log_follower.h"
#include "core/workspace/run_keeper.h"

namespace layerscope {

/// One line of the run list: a file as it was read, one run of it, or a log.
struct Entry {
    std::shared_ptr<const Run> run;
    /// What it was, or is to be, run with.
    RunSettings settings;
    /// Unique in this window, and the same for its life.
    int key = -1;
    /// For runColour(); -1 until it has figures to chart.
    int colour = -1;
    bool compared = false;
    /// Its run started by itself, so a model that cannot be built is no error of the user's.
    bool automatic = false;
    /// Whether it is in the RunStore.
    bool kept = false;
    /// It was there, from an earlier start or from another window.
    bool earlier = false;
    /// For a log.
    LogOptions logOptions;
    std::shared_ptr<LogFollower> follower;

    /// As opposed to a file that was only read.
    bool isRun() const { return run->origin.has_value(); }
};

class EntryList : public QObject {
    Q_OBJECT
public:
    explicit EntryList(QObject* parent = nullptr);
    ~EntryList() override;

    /// Kept runs by date, and then what this window has added.
    const std::vector<Entry>& entries() const { return m_entries; }
    /// Null if there is none.
    const Entry* find(int key) const;
    const Entry* current() const { return find(m_current); }
    /// -1 for none.
    void select(int key);

    void rename(int key, const QString& name);
    /// Deletes the kept copies too.
    void remove(const std::vector<int>& keys);
    bool canRestore() const { return !m_removed.empty(); }
    /// Brings back what the last remove() took.
    void restore();

    /// The baseline first.
    std::vector<const Entry*> compared() const;
    void setCompared(int key, bool compared);
    /// These alone, with the first as the baseline.
    void compareOnly(const std::vector<int>& keys);
    void setBaseline(int key);
    /// If nothing is compared, takes the current run and the last one like it.
    void suggestComparison();

    /// Since the last thing that the user started.
    const QStringList& errors() const { return m_errors; }
    void reportError(const QString& message);
    void dismissError(const QString& message);
    void clearErrors();

signals:
    /// The entries, or which of them are current or compared.
    void entriesChanged();
    /// The user has gone to another entry, or to none; not when a run adds or completes its own.
    void navigated();
    void removed(int key);
    void errorsChanged();
    void busyChanged();

protected:
    /// In place of the entry with its key, whose name and tick stay, or else at the end. Returns its key.
    int put(Entry entry);
    /// Without counting as the user's navigation.
    void follow(int key);
    void keep(int key);
    bool loading() const { return m_store.loading(); }

private:
    Entry* at(int key) { return const_cast<Entry*>(find(key)); }
    void mark(Entry& entry);
    void separateColours();
    void addKept(const Runs& runs);
    void forget(int key);

    std::vector<Entry> m_entries;
    std::vector<Entry> m_removed;
    int m_current = -1;
    int m_baseline = -1;
    int m_nextKey = 0;
    int m_nextColour = 0;
    QStringList m_errors;
    RunStore m_store;
};

} // namespace layerscope
