// The questions that a page asks of the current model. Each goes to the run that has its answer, or starts that run
// once the present work has ended.
#pragma once

#include "core/workspace/settings/activity.h"
#include "core/workspace/workspace.h"

namespace layerscope {

/// The user's settings for an activity, on the device or the card that they have chosen. It may throw Error.
using ChosenSettings = std::function<RunSettings(Activity)>;

/// Whether it shows memory over epochs, steps or time.
bool tellsOfMemory(const Run& run);

/// What the window asks of a script: this card, with the table of all cards and the remembered context.
ForecastTask scriptTaskFor(const Card& card);

/// How much GPU memory does training take? Unless the user `prefersCard`, it is measured if there is a GPU.
void askForMemory(Workspace& workspace, const ChosenSettings& chosen, bool prefersCard);

/// Which card suits it? A forecast keeps its own card, and gains the table of all.
void askForCards(Workspace& workspace, const ChosenSettings& chosen, Activity forecast);

/// How does the CPU compare with a GPU? Unless the user `prefersCard`, both are measured if there is a GPU.
void askForComparison(Workspace& workspace, const ChosenSettings& chosen, bool prefersCard);

} // namespace layerscope
