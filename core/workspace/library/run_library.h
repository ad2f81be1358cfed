// The files and runs that are open: which is current, which are compared, and that runs are kept for the next start.
#pragma once

#include "core/workspace/library/entry.h"
#include "core/workspace/library/run_keeper.h"

namespace layerscope {

class RunLibrary : public QObject {
    Q_OBJECT

public:
    /// Reads the runs of earlier starts, and stores from now on. Until it is called, nothing touches the disk.
    void keepBetweenStarts();

    /// Kept runs by date, and then what has been added since the start.
    const std::vector<Entry>& entries() const { return m_entries; }
    /// Null if there is none.
    const Entry* find(EntryId id) const;
    /// The last entry whose run this is again, or a later stage of; none if there is none.
    EntryId entryOf(const Run& run) const;
    const Entry* current() const { return find(m_current); }
    /// Until the runs that were kept have been read.
    bool loading() const { return m_keeper && m_keeper->loading(); }

    /// In place of the entry with its id, whose name, colour and tick stay, or else at the end. Returns its id.
    EntryId put(Entry entry);
    /// Stores its run as it now stands.
    void keep(EntryId id);
    void rename(EntryId id, const QString& name);
    /// Null shows the whole run again.
    void setExcerpt(EntryId id, std::shared_ptr<const Run> excerpt);
    /// Deletes the kept copies too.
    void remove(const std::vector<EntryId>& ids);
    bool canRestore() const { return !m_removed.empty(); }
    /// Brings back what the last remove() took.
    void restore();

    /// As the user does.
    void select(EntryId id);
    /// Makes it current without counting as the user's navigation.
    void follow(EntryId id);

    /// The baseline first.
    std::vector<const Entry*> compared() const;
    void setCompared(EntryId id, bool compared);
    /// These alone, with the first as the baseline.
    void compareOnly(const std::vector<EntryId>& ids);
    void setBaseline(EntryId id);
    /// Whether the current run is compared with another, or with itself at several batch sizes.
    bool comparesCurrent() const;
    /// Makes that so if it can: with the last run like the current one, or else by going over to ticked runs of its
    /// model.
    bool findComparison();

    /// Stores which run is current, and which are compared.
    void rememberPlace() const;
    /// Goes back to those once the kept runs have been read. Returns false if the run is gone.
    bool returnToPlace();

signals:
    /// The entries, or which of them are current or compared.
    void entriesChanged();
    /// The user has gone to another entry, or to none; not when a run adds or completes its own.
    void navigated();
    void removed(layerscope::EntryId id);
    /// loading() has become false.
    void loaded();
    /// A run could not be stored, a kept one could not be read, or the store is full.
    void failed(const layerscope::Notice& notice);

private:
    Entry* at(EntryId id) { return const_cast<Entry*>(find(id)); }
    Entry* withRunId(const std::string& runId);
    void giveIdAndColour(Entry& entry);
    void giveNumber(Entry& entry) const;
    void keepColour(const Entry& entry);
    /// Deletes a kept run.
    void discard(const std::string& runId);
    void addKept(const Runs& runs);
    void forget(EntryId id);

    std::vector<Entry> m_entries;
    std::vector<Entry> m_removed;
    EntryId m_current;
    EntryId m_baseline;
    int m_nextId = 0;
    /// Of the kept runs, by their ids, whether or not they have been read yet.
    std::map<std::string, int> m_keptColours;
    std::unique_ptr<RunKeeper> m_keeper;
};

/// The same for all runs of one model or one script.
std::string groupOf(const Run& run);

/// The run as it is to be stored: training that is still going says so, in case this copy is the last.
std::shared_ptr<const Run> asStored(std::shared_ptr<const Run> run);

} // namespace layerscope
