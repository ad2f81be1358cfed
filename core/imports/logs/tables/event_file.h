// Reads the scalars of a TensorBoard event file, as its bytes arrive.
#pragma once

#include "core/imports/logs/tables/table_log.h"

#include <set>

namespace layerscope {

class EventFile {
public:
    explicit EventFile(const LogOptions& options);

    /// Throws Error, without the file's name, at a record that is damaged.
    void feed(std::string_view bytes);
    /// Throws LogQuestion or Error, neither of which names the file.
    Log result() const;

private:
    void readEvent(std::string_view event);
    void addScalar(std::string_view tag, double value, std::int64_t step);

    std::string m_chosenTag;
    TableLog m_table;
    /// Of all scalars.
    std::set<std::string, std::less<>> m_tags;
    /// The start of a record whose end has not come yet.
    std::string m_unfinished;
    /// What is still to come of a record that is too large to be a scalar.
    std::uint64_t m_bytesToSkip = 0;
    std::int64_t m_recordNumber = 0;
};

} // namespace layerscope
