// The colours of charts by their role. They read well on light and dark backgrounds.
#pragma once

#include "core/model/recording/costs.h"

#include <cstdint>
#include <optional>

namespace layerscope {

struct Colour {
    /// As 0xRRGGBB. Unset for the colour of the text, which depends on the theme.
    std::optional<std::uint32_t> rgb;
    double opacity = 1;

    static Colour muted() { return {.opacity = 0.62}; }
    /// Laid over whatever is selected.
    static Colour tint() { return {.opacity = 0.18}; }
    /// Mostly from the Okabe-Ito set, which people with any common colour blindness can tell apart.
    static Colour ofFamily(Family family);
    /// For runs, or for the lines of one run. None is red, which is kept for problems.
    static Colour ofSeries(std::size_t place);
    /// By its place in memoryParts().
    static Colour ofMemoryPart(std::size_t part);
    /// By its place in stepParts.
    static Colour ofStepPart(std::size_t part);
    /// Vermilion for a cost that has grown, and blue for one that has shrunk.
    static Colour ofChange(bool grown);

    Colour faded(double share) const { return {rgb, opacity * share}; }
    /// For text that is written on this colour.
    Colour contrasting() const;
};

} // namespace layerscope
