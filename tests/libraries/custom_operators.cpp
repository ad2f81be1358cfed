// Operators of the kind that a user loads with --load-library. tests/fixtures declares the same ones in Python.
#include <ATen/core/Tensor.h>
#include <torch/library.h>

#include <csignal>

namespace {

at::Tensor square(const at::Tensor& matrix) {
    return matrix.mm(matrix);
}

at::Tensor die(const at::Tensor& tensor, std::int64_t signal) {
    std::raise(static_cast<int>(signal));
    return tensor;
}

} // namespace

TORCH_LIBRARY(testops, library) { // NOLINT: the macro's names are LibTorch's
    library.def("square(Tensor matrix) -> Tensor", square);
    library.def("die(Tensor tensor, int signal) -> Tensor", die);
    library.def("write_file(str _0, Tensor _1) -> Tensor",
                [](const std::string&, const at::Tensor& data) { return data; });
}
