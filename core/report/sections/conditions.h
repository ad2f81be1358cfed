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
/// "CPU ×2", or the name of the card.
std::string shortDeviceText(const Conditions& conditions);
/// "on gpu1" or "Python"; "" for the worker on this machine.
std::string runnerText(const Conditions& conditions);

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
/// The same in the few words that the run list has room for: "adamw, LoRA, bf16".
std::string shortTrainingText(const TrainSettings& training);

/// A sentence on the time that copies to the device took; "" for a run with none.
std::string movesText(const Run& run);

/// "Epoch 2 of 3, step 4 of 10, about 12 s left".
std::string progressText(const Progress& progress);

} // namespace layerscope
