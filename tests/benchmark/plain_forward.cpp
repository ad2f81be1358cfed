// The benchmark's peer for latency: a TorchScript module's forward pass as any LibTorch program would call it.
// Usage: plain_forward FILE PASSES. Prints the median milliseconds on a 1x3x224x224 input.
#include <ATen/ops/randn.h>
#include <torch/csrc/jit/serialization/import.h>

#include <chrono>
#include <iostream>

int main(int argc, char** argv) try {
    const std::vector<std::string> arguments(argv, argv + argc);
    const c10::NoGradGuard noGrad;
    torch::jit::Module module = torch::jit::load(arguments.at(1));
    const at::Tensor input = at::randn({1, 3, 224, 224});
    constexpr int warmup = 5; // the executor profiles and optimises during the first passes
    std::vector<double> milliseconds;
    for (int pass = -warmup; pass < std::stoi(arguments.at(2)); ++pass) {
        const auto start = std::chrono::steady_clock::now();
        module.forward({input});
        if (pass >= 0)
            milliseconds.push_back(
                std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count());
    }
    std::sort(milliseconds.begin(), milliseconds.end());
    std::cout << milliseconds.at(milliseconds.size() / 2) << '\n';
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
