// Tells the helper where each weight's values lie.
#pragma once

#include "core/protocol/helper_messages.h"

namespace layerscope {

/// Fills the request's `tensors` and `adapter`. For an adapter, the former are those of its base model, if that is here
/// with its weights. Throws Error.
void addTensorPlaces(HelperRequest& request, const Model& checkpoint);

/// Visits their parts too.
void forEachPlace(HelperRequest& request, const std::function<void(TensorPlace&)>& visit);

} // namespace layerscope
