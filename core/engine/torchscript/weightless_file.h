// Lets LibTorch load a TorchScript module without reading its weights.
#pragma once

#include <caffe2/serialize/read_adapter_interface.h>

#include <memory>
#include <string>

namespace layerscope {

/// Reads the archive as it is, but leaves the memory for its larger tensors untouched. Their values are then undefined.
std::shared_ptr<caffe2::serialize::ReadAdapterInterface> openWeightless(const std::string& path);

} // namespace layerscope
