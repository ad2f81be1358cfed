// Writes to --output, --save, --timeline and --code, and never over a file that is being read or is of another kind.
#pragma once

#include "app/cli/options.h"
#include "core/workspace/destination.h"

namespace layerscope::cli {

/// The destinations are checked at once, so that no long run ends in an error, and again as more files become known:
/// opening finds shards, and building finds what the user's code reads. Every member throws Error.
class Outputs {
public:
    explicit Outputs(const Options& options);

    /// Adds the files of this run to those that may not be overwritten.
    void protect(const Run& run);
    /// Does nothing without --save.
    void save(const std::shared_ptr<const Run>& run);
    /// Does nothing without --timeline.
    void writeTimeline(const Run& run) const;
    /// Does nothing without --code.
    void writeCode(const Run& run) const;
    void write(const std::string& report) const;

private:
    void check() const;
    void checkKinds();

    const Options& m_options;
    FilesInUse m_inUse;
    bool m_areKindsRight = false;
};

} // namespace layerscope::cli
