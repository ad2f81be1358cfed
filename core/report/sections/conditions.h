// In words: the devices, precision and training that a run used, and how far it has come.
#pragma once

#include "core/model/run.h"
#include "core/protocol/messages.h"

namespace layerscope {

/// "CPU: AMD EPYC, 24.0 GiB", or "GPU: unavailable (CPU-only build)".
std::string deviceText(const Device& device);
/// " of gpu1", to follow a device's name; "" for one of this machine.
std::string onHostText(const Device& device);
std::string threadsText(int threads);
/// "CPU (AMD EPYC, 2 threads)".
std::string placeText(const Conditions& conditions);
/// "CPU", or the name of the card, with its host.
std::string shortDeviceText(const Device& device);

/// "float16", "float32 with TF32" or "bf16 autocast", of a run that has executed.
std::string precisionText(const Run& run);

/// The type that it computes in: "float32", or "int8" for a model that torch.ao has quantized.
std::string dtypeText(const Run& run);

/// As its file or its forecast has it.
Quantization weightQuantization(const Run& run);

/// "4-bit nf4 weights"; "" where the precision says it all.
std::string quantizationText(const Run& run);

/// "adamw, bf16 autocast, layer1 frozen".
std::string trainingText(const TrainingSetup& training);

/// A sentence on the time that copies to the device took; "" for a run with none.
std::string movesText(const Run& run);

/// "Epoch 2 of 3, step 4 of 10, about 12 s left".
std::string progressText(const Progress& progress);

} // namespace layerscope
