// The GPUs that a forecast can be for: those of resources/cards, and the user's own.
#pragma once

#include "core/model/run.h"

#include <QString>

#include <string_view>

namespace layerscope {

/// Throws Error if their files are missing or damaged.
const std::vector<Card>& commonCards();

/// What a card has that was never measured.
const CardTuning& generalTuning();

/// The user's own, and then the common ones. An own card takes the place of a common one of its name.
std::vector<Card> cardTable();
/// Stores only how they differ from the common ones, so that a later version can add to those and correct them. A
/// common card that is left out is as it was at first.
void setCardTable(const std::vector<Card>& cards);
/// Adds it, or replaces the one of its name.
void keepCard(const Card& card);

/// From "8GiB", "24 GB" or "512M", all in powers of 1024: a card sold as 8 GB has 8 GiB. Unset for anything else.
std::optional<std::int64_t> parseMemorySize(std::string_view text);

/// By one of its names, in any case and without spaces; unset if there is none.
std::optional<Card> cardNamed(std::string_view name);
/// The same, else the only one with that word in its name. Throws Error, with the names to choose from.
Card findCard(std::string_view name);

/// Its name, or its size if it has none: "8 GiB".
QString cardTitle(const Card& card);
/// By a name or a size, as the user may type it. Throws Error.
Card cardTitled(const QString& title);
/// A few, with the last chosen first.
std::vector<Card> recentCards();
void noteChosenCard(const Card& card);

/// The one that was last chosen if it has its speed, and else the first that has.
Card usualCard();

/// A run that was measured or traced on a card of the table gets its roof. Any other stays as it is.
std::shared_ptr<const Run> withRoof(const std::shared_ptr<const Run>& run);

} // namespace layerscope
