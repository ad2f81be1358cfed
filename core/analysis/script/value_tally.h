// What one process has said of its values: where they first stopped being finite, and the norms of its layers.
#pragma once

#include "core/analysis/script/step_tally.h"

namespace layerscope {

class ValueTally {
public:
    void add(collected::Values line, std::int64_t step);

    std::optional<NotFinite> firstNotFinite(const std::vector<BadLoss>& losses) const;
    const Norms& norms() const { return m_norms; }

private:
    std::optional<NotFinite> collapseOfScale() const;

    /// The lines that tell of a fault or of a skipped step, without their norms.
    std::multimap<std::int64_t, collected::Values> m_faults;
    Norms m_norms;
};

/// Of values that are not finite, and of gradients that explode, vanish or are of no use.
Notices valueFindings(const Script& script);

} // namespace layerscope
