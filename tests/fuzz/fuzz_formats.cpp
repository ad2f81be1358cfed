// The libFuzzer target for the pickle, archive and safetensors readers, and for reading the tensors that they find.
#include "core/base/error.h"
#include "core/formats/read_model.h"
#include "core/formats/values/tensor_values.h"

#include <sys/mman.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-identifier-naming): the name is libFuzzer's
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace layerscope;
    static const int file = memfd_create("input", 0);
    if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) < 0)
        std::abort();
    try {
        const Model model = readModel("/proc/self/fd/" + std::to_string(file));
        int piecesLeft = 200; // overlapping strides let a few bytes stand for any number of values
        const Proceed proceed = [&](double /*done*/) { return piecesLeft-- > 0; };
        if (!model.contents->tensors.empty())
            tensorStatistics(*model.contents, model.contents->tensors.back(), proceed);
        checkWeights(*model.contents, proceed);
    } catch (const Error&) { // any other exception is a finding
    }
    return 0;
}
