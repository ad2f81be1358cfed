// A run's headline figures, and its conditions in words.
#pragma once

#include "core/protocol/messages.h"
#include "core/report/columns.h"

namespace layerscope {

struct Headline {
    std::string label;
    Cell value;
    Unit unit;
    std::string meaning;
};

/// The same figures for every run of a kind, unknown where it has not got that far.
std::vector<Headline> headlines(const Run& run);

/// "CPU: AMD EPYC, 24.0 GiB", or "GPU: unavailable (CPU-only build)".
std::string deviceText(const Device& device);

/// " of gpu1", to follow a device's name; "" for one of this machine.
std::string onHostText(const Device& device);
/// "TorchScript (traced) · measured on AMD EPYC, 2 threads · float32 · input 1x3x224x224".
std::string conditionsText(const Run& run);

/// "measured on CPU", "log".
std::string originText(const Run& run);
std::string threadsText(int threads);

/// "float16", "float32 with TF32" or "bf16 autocast", of a run that has executed.
std::string precisionText(const Run& run);
/// The type that it computes in: "float32", or "int8" for a model that torch.ao has quantized.
std::string dtypeText(const Run& run);
/// As its file or its forecast has it.
Quantization weightQuantization(const Run& run);
/// "4-bit nf4 weights"; "" where the precision says it all.
std::string quantizationText(const Run& run);

/// "4.10 to 5.32 ms".
std::string rangeText(const Interval& milliseconds);
/// "adamw, bf16 autocast, layer1 frozen".
std::string trainingText(const TrainingSetup& training);
/// "CPU (AMD EPYC, 2 threads)".
std::string placeText(const Conditions& conditions);

/// The samples that its latency is for: a batch, or all those of a script's step on all ranks. 0 if unknown.
std::int64_t samplesInPass(const Run& run);
/// Samples a second.
std::optional<double> throughputOf(const Run& run);
/// A sentence on the time that copies to the device took; "" for a run with none.
std::string movesText(const Run& run);

/// "GPU memory", "CPU memory" and so on: what the bytes of a run are.
std::string memoryName(const Run& run);
/// The same for the bytes of its layers and its step, which are never those of a whole process.
std::string tensorMemoryName(const Run& run);
/// "peak allocated, reset each epoch".
std::string seriesText(const MemorySeries& series);
/// "the backward pass of layer1.0.conv1 (convolution_backward)".
std::string momentText(const Run& run, const StepMoment& moment);
/// "Epoch 2 of 3, step 4 of 10, about 12 s left".
std::string progressText(const Progress& progress);

/// "TorchScript", "training log" and so on.
std::string_view formatName(const Run& run);

} // namespace layerscope
