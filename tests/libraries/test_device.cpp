// A second LibTorch device, "testdevice:0", for testing the accelerator path on machines with no GPU. It keeps its
// tensors in ordinary memory and computes on the CPU, but LibTorch treats it as it does a GPU: it has its own
// allocator statistics and events, and its tensors do not mix with the CPU's.
#include <ATen/EmptyTensor.h>
#include <ATen/TensorOperators.h>
#include <ATen/autocast_mode.h>
#include <ATen/core/Tensor.h>
#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <ATen/native/CPUFallback.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/cat.h>
#include <ATen/ops/convolution.h>
#include <ATen/ops/convolution_backward.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_as_complex_native.h>
#include <ATen/ops/view_as_real_native.h>
#include <ATen/ops/view_native.h>
#include <ATen/record_function.h>
#include <c10/core/CPUAllocator.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>
#include <c10/core/impl/alloc_cpu.h>
#include <torch/library.h>

#include <chrono>
#include <fstream>
#include <mutex>
#include <sstream>
#include <thread>

namespace {

using Clock = std::chrono::steady_clock;
constexpr auto deviceType = c10::DeviceType::PrivateUse1;
std::size_t bytesNamedBy(const char* variable, std::size_t otherMebibytes) {
    const char* mebibytes = std::getenv(variable);
    return (mebibytes ? std::strtoul(mebibytes, nullptr, 10) : otherMebibytes) << 20;
}

const std::size_t totalBytes = bytesNamedBy("TEST_DEVICE_MIB", 4096);
/// Less what other programs are said to hold.
const std::size_t capacityBytes = totalBytes - bytesNamedBy("TEST_DEVICE_TAKEN_MIB", 0);

/// As on a GPU, nothing runs any more after a kernel has met a bad index.
std::atomic<bool> isPoisoned;

c10::Device theDevice() {
    return {deviceType, 0};
}

std::atomic<std::int64_t> hostCopies;
thread_local int kernelDepth = 0;

/// With TEST_DEVICE_JOURNAL set, that file gets a line for each allocation ("+N"), free ("-N"), reset of the peak
/// ("reset") and copy to the host ("copy"), so that a test in another process can replay them.
void journal(std::string_view event, std::optional<std::size_t> bytes = std::nullopt) {
    static const char* const path = std::getenv("TEST_DEVICE_JOURNAL");
    if (!path)
        return;
    static auto* const file = new std::ofstream(path, std::ios::app);
    static std::mutex writing;
    const std::lock_guard lock(writing);
    *file << event << (bytes ? std::to_string(*bytes) : "") << std::endl;
}

/// With TEST_DEVICE_DELAY set to "aten::tanh=30", work completes later than it is launched, as on a GPU: each call of
/// that operator keeps the device busy for 30 ms more, and returns at once. Its journal also has each wait ("sync").
class Timeline {
public:
    static Timeline& instance() {
        static Timeline timeline;
        return timeline;
    }

    void launch(std::string_view name, Clock::time_point start) {
        const std::lock_guard lock(m_mutex);
        m_busyUntil = std::max(m_busyUntil, start) + (Clock::now() - start) +
                      std::chrono::milliseconds(name == m_delayed ? m_milliseconds : 0);
    }
    /// When all that has been launched will have ended.
    Clock::time_point end() {
        const std::lock_guard lock(m_mutex);
        return std::max(m_busyUntil, Clock::now());
    }
    void wait() {
        if (!m_delayed.empty())
            journal("sync");
        std::this_thread::sleep_until(end());
    }

private:
    Timeline() {
        const char* setting = std::getenv("TEST_DEVICE_DELAY");
        std::istringstream text(setting ? setting : "");
        std::getline(text, m_delayed, '=') >> m_milliseconds;
    }

    std::string m_delayed;
    int m_milliseconds = 0;
    std::mutex m_mutex;
    Clock::time_point m_busyUntil;
};

void countHostCopy() {
    if (kernelDepth > 0)
        return;
    Timeline::instance().wait();
    ++hostCopies;
    journal("copy");
}

/// What a kernel does inside, its trips to the CPU included, is as invisible as a GPU kernel's work.
class InsideKernel {
public:
    explicit InsideKernel(std::string_view name = "kernel") : m_name(name) { ++kernelDepth; }
    ~InsideKernel() {
        if (--kernelDepth == 0)
            Timeline::instance().launch(m_name, m_start);
    }
    InsideKernel(const InsideKernel&) = delete;
    InsideKernel& operator=(const InsideKernel&) = delete;

private:
    at::DisableRecordFunctionGuard m_unrecorded;
    std::string_view m_name;
    Clock::time_point m_start = Clock::now();
};

class Allocator : public c10::DeviceAllocator {
public:
    static Allocator& instance() {
        static auto* const allocator = new Allocator; // outlives every tensor
        return *allocator;
    }

    c10::DataPtr allocate(std::size_t bytes) override {
        const std::lock_guard lock(m_mutex);
        TORCH_CHECK(!std::getenv("TEST_DEVICE_FAULT"), std::getenv("TEST_DEVICE_FAULT"));
        TORCH_CHECK(!isPoisoned, "device-side assert triggered");
        TORCH_CHECK_WITH(OutOfMemoryError, bytes <= capacityBytes - static_cast<std::size_t>(m_bytes.current),
                         "The test device cannot allocate ", bytes, " more bytes.");
        void* data = c10::alloc_cpu(bytes);
        if (data) {
            m_sizes[data] = bytes;
            m_bytes.increase(bytes);
            report(data, static_cast<std::int64_t>(bytes));
            journal("+", bytes);
        }
        return {data, data, release, theDevice()};
    }

    c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex /*device*/) override {
        const std::lock_guard lock(m_mutex);
        c10::CachingDeviceAllocator::DeviceStats stats;
        stats.allocated_bytes[0] = stats.reserved_bytes[0] = m_bytes;
        return stats;
    }

    void resetPeakStats(c10::DeviceIndex /*device*/) override {
        const std::lock_guard lock(m_mutex);
        m_bytes.reset_peak();
        journal("reset");
    }

    std::pair<std::size_t, std::size_t> getMemoryInfo(c10::DeviceIndex /*device*/) override {
        const std::lock_guard lock(m_mutex);
        return {capacityBytes - static_cast<std::size_t>(m_bytes.current), totalBytes};
    }

    void copy_data(void* to, const void* from, std::size_t count) const override { default_copy_data(to, from, count); }
    bool initialized() override { return true; }
    void emptyCache(c10::MempoolId_t /*pool*/) override {}
    void recordStream(const c10::DataPtr& /*data*/, c10::Stream /*stream*/) override {}
    void resetAccumulatedStats(c10::DeviceIndex /*device*/) override {}

private:
    void report(void* data, std::int64_t change) const {
        const auto inUse = static_cast<std::size_t>(m_bytes.current);
        c10::reportMemoryUsageToProfiler(data, change, inUse, inUse, theDevice());
    }

    static void release(void* data) {
        Allocator& self = instance();
        const std::lock_guard lock(self.m_mutex);
        self.m_bytes.decrease(self.m_sizes.at(data));
        self.report(data, -static_cast<std::int64_t>(self.m_sizes.at(data)));
        journal("-", self.m_sizes.at(data));
        self.m_sizes.erase(data);
        c10::free_cpu(data);
    }

    std::mutex m_mutex;
    std::unordered_map<void*, std::size_t> m_sizes;
    c10::CachingAllocator::Stat m_bytes;
};

/// An event is the time at which the work before it ends.
struct Guard : c10::impl::NoOpDeviceGuardImpl<deviceType> {
    c10::Device exchangeDevice(c10::Device /*device*/) const override { return theDevice(); }
    c10::Device getDevice() const override { return theDevice(); }
    c10::Stream getStream(c10::Device /*device*/) const noexcept override {
        return c10::Stream(c10::Stream::DEFAULT, theDevice());
    }
    c10::Stream exchangeStream(c10::Stream /*stream*/) const noexcept override { return getStream(theDevice()); }
    void record(void** event, const c10::Stream& /*stream*/, c10::DeviceIndex /*device*/,
                c10::EventFlag /*flag*/) const override {
        if (!*event)
            *event = new Clock::time_point;
        *static_cast<Clock::time_point*>(*event) = Timeline::instance().end();
    }
    void destroyEvent(void* event, c10::DeviceIndex /*device*/) const noexcept override {
        delete static_cast<Clock::time_point*>(event);
    }
    double elapsedTime(void* first, void* second, c10::DeviceIndex /*device*/) const override {
        TORCH_CHECK(queryEvent(second), "Both events must have completed before their elapsed time is asked for.");
        const auto span = *static_cast<Clock::time_point*>(second) - *static_cast<Clock::time_point*>(first);
        return std::chrono::duration<double, std::milli>(span).count();
    }
    void block(void* /*event*/, const c10::Stream& /*stream*/) const override {}
    bool queryEvent(void* event) const override { return *static_cast<Clock::time_point*>(event) <= Clock::now(); }
    void synchronizeEvent(void* /*event*/) const override { Timeline::instance().wait(); }
    void synchronizeDevice(c10::DeviceIndex /*device*/) const override { Timeline::instance().wait(); }
};

struct Hooks : at::PrivateUse1HooksInterface {
    bool isBuilt() const override { return true; }
    bool isAvailable() const override { return true; }
    bool hasPrimaryContext(c10::DeviceIndex /*device*/) const override { return true; }
    at::Allocator* getPinnedMemoryAllocator() const override { return c10::GetCPUAllocator(); }
};

[[maybe_unused]] const bool registered = [] {
    c10::register_privateuse1_backend("testdevice");
    c10::SetAllocator(deviceType, &Allocator::instance());
    const c10::impl::DeviceGuardImplRegistrar guard(deviceType, new Guard);
    at::RegisterPrivateUse1HooksInterface(new Hooks);
    return true;
}();

/// The same memory, seen as a CPU tensor.
at::Tensor hostView(const at::Tensor& tensor) {
    if (tensor.is_cpu())
        return tensor;
    const auto options = at::TensorOptions().dtype(tensor.scalar_type());
    if (tensor.numel() == 0)
        return at::empty(tensor.sizes(), options);
    return at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), options);
}

at::Tensor empty(c10::IntArrayRef size, std::optional<c10::ScalarType> dtype, std::optional<c10::Layout> /*layout*/,
                 std::optional<c10::Device> /*device*/, std::optional<bool> /*pinned*/,
                 std::optional<c10::MemoryFormat> format) {
    return at::detail::empty_generic(size, &Allocator::instance(), c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
                                     c10::dtype_or_default(dtype), format);
}

at::Tensor emptyStrided(c10::IntArrayRef size, c10::IntArrayRef stride, std::optional<c10::ScalarType> dtype,
                        std::optional<c10::Layout> /*layout*/, std::optional<c10::Device> /*device*/,
                        std::optional<bool> /*pinned*/) {
    return at::detail::empty_strided_generic(size, stride, &Allocator::instance(),
                                             c10::DispatchKeySet(c10::DispatchKey::PrivateUse1),
                                             c10::dtype_or_default(dtype));
}

const at::Tensor& resize(const at::Tensor& self, c10::IntArrayRef size, std::optional<c10::MemoryFormat> format) {
    if (self.sizes() == size && !format)
        return self;
    c10::TensorImpl* impl = self.unsafeGetTensorImpl();
    impl->set_sizes_contiguous(size);
    const auto bytes = static_cast<std::size_t>((self.storage_offset() + self.numel()) * self.element_size());
    if (const c10::Storage& storage = self.storage(); bytes > storage.nbytes()) {
        c10::DataPtr larger = Allocator::instance().allocate(bytes);
        if (storage.nbytes() > 0)
            std::memcpy(larger.get(), storage.data(), storage.nbytes());
        storage.set_data_ptr_noswap(std::move(larger));
        storage.set_nbytes(bytes);
    }
    if (format)
        impl->empty_tensor_restride(*format);
    return self;
}

at::Tensor copyFrom(const at::Tensor& source, const at::Tensor& destination, bool nonBlocking) {
    if (destination.is_cpu() && !nonBlocking)
        countHostCopy();
    const InsideKernel inside("aten::_copy_from");
    hostView(destination).copy_(hostView(source));
    return destination;
}

at::Tensor copyFromAndResize(const at::Tensor& source, const at::Tensor& destination) {
    return copyFrom(source, destination.resize_(source.sizes()), false);
}

c10::Scalar readScalar(const at::Tensor& self) {
    countHostCopy();
    const InsideKernel inside;
    return hostView(self).item();
}

at::Tensor convolution(const at::Tensor& input, const at::Tensor& weight, const std::optional<at::Tensor>& bias,
                       c10::IntArrayRef stride, c10::IntArrayRef padding, c10::IntArrayRef dilation, bool transposed,
                       c10::IntArrayRef outputPadding, std::int64_t groups) {
    TORCH_CHECK(input.device() == weight.device(), "Expected all tensors to be on the same device.");
    const InsideKernel inside;
    const auto hostBias = bias && bias->defined() ? std::optional(hostView(*bias)) : std::nullopt;
    return at::convolution(hostView(input), hostView(weight), hostBias, stride, padding, dilation, transposed,
                           outputPadding, groups)
        .to(theDevice());
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> convolutionBackward(const at::Tensor& gradient, const at::Tensor& input,
                                                                   const at::Tensor& weight, c10::IntArrayRef stride,
                                                                   c10::IntArrayRef padding, c10::IntArrayRef dilation,
                                                                   bool transposed, c10::IntArrayRef outputPadding,
                                                                   std::int64_t groups, std::array<bool, 3> wanted) {
    const InsideKernel inside;
    const auto [ofInput, ofWeight, ofBias] = at::convolution_backward(
        hostView(gradient), hostView(input), hostView(weight), c10::IntArrayRef{gradient.size(1)}, stride, padding,
        dilation, transposed, outputPadding, groups, wanted);
    const auto back = [](const at::Tensor& tensor, bool isWanted) {
        return isWanted ? tensor.to(theDevice()) : at::Tensor();
    };
    return {back(ofInput, wanted[0]), back(ofWeight, wanted[1]), back(ofBias, wanted[2])};
}

at::Tensor withBias(const at::Tensor& gates, const std::optional<at::Tensor>& bias) {
    return bias && bias->defined() ? gates + *bias : gates;
}

// LibTorch sends recurrent cells on any accelerator to these operators, which have no CPU kernel to fall back on.
std::tuple<at::Tensor, at::Tensor, at::Tensor> lstmCell(const at::Tensor& inputGates, const at::Tensor& hiddenGates,
                                                        const at::Tensor& cell,
                                                        const std::optional<at::Tensor>& inputBias,
                                                        const std::optional<at::Tensor>& hiddenBias) {
    const InsideKernel inside;
    const at::Tensor all = withBias(inputGates, inputBias) + withBias(hiddenGates, hiddenBias);
    const auto gates = all.chunk(4, 1);
    const at::Tensor next = gates[1].sigmoid() * cell + gates[0].sigmoid() * gates[2].tanh();
    return {gates[3].sigmoid() * next.tanh(), next, all};
}

std::tuple<at::Tensor, at::Tensor, at::Tensor> lstmCellBackward(const std::optional<at::Tensor>& ofHidden,
                                                                const std::optional<at::Tensor>& ofCell,
                                                                const at::Tensor& cell, const at::Tensor& next,
                                                                const at::Tensor& all, bool hasBias) {
    const InsideKernel inside;
    const auto gates = all.chunk(4, 1);
    const at::Tensor in = gates[0].sigmoid();
    const at::Tensor forget = gates[1].sigmoid();
    const at::Tensor candidate = gates[2].tanh();
    const at::Tensor out = gates[3].sigmoid();
    const at::Tensor dh = withBias(next * 0, ofHidden);
    const at::Tensor dc = withBias(dh * out * (1 - next.tanh().square()), ofCell);
    const at::Tensor ofGates = at::cat({dc * candidate * in * (1 - in), dc * cell * forget * (1 - forget),
                                        dc * in * (1 - candidate.square()), dh * next.tanh() * out * (1 - out)},
                                       1);
    return {ofGates, dc * forget, hasBias ? ofGates.sum(0) : at::Tensor()};
}

std::tuple<at::Tensor, at::Tensor> gruCell(const at::Tensor& inputGates, const at::Tensor& hiddenGates,
                                           const at::Tensor& hidden, const std::optional<at::Tensor>& inputBias,
                                           const std::optional<at::Tensor>& hiddenBias) {
    const InsideKernel inside;
    const auto x = withBias(inputGates, inputBias).chunk(3, 1);
    const auto h = withBias(hiddenGates, hiddenBias).chunk(3, 1);
    const at::Tensor reset = (x[0] + h[0]).sigmoid();
    const at::Tensor update = (x[1] + h[1]).sigmoid();
    const at::Tensor candidate = (x[2] + reset * h[2]).tanh();
    return {candidate + update * (hidden - candidate), at::cat({reset, update, candidate, hidden, h[2]}, 1)};
}

std::tuple<at::Tensor, at::Tensor, at::Tensor, at::Tensor, at::Tensor>
gruCellBackward(const at::Tensor& gradient, const at::Tensor& workspace, bool hasBias) {
    const InsideKernel inside;
    const auto saved = workspace.chunk(5, 1);
    const at::Tensor& reset = saved[0];
    const at::Tensor& update = saved[1];
    const at::Tensor ofCandidate = gradient * (1 - update) * (1 - saved[2].square());
    const at::Tensor ofReset = ofCandidate * saved[4] * reset * (1 - reset);
    const at::Tensor ofUpdate = gradient * (saved[3] - saved[2]) * update * (1 - update);
    const at::Tensor ofInput = at::cat({ofReset, ofUpdate, ofCandidate}, 1);
    const at::Tensor ofHidden = at::cat({ofReset, ofUpdate, ofCandidate * reset}, 1);
    return {ofInput, ofHidden, gradient * update, hasBias ? ofInput.sum(0) : at::Tensor(),
            hasBias ? ofHidden.sum(0) : at::Tensor()};
}

/// As on a GPU, a CPU tensor may take part only as a scalar or as an index.
void checkSameDevice(const c10::OperatorHandle& op, const torch::jit::Stack& stack) {
    for (const auto& argument : torch::jit::last(stack, op.schema().arguments().size())) {
        for (const auto& value : argument.isTensorList() ? argument.toListRef() : c10::ArrayRef(argument)) {
            TORCH_CHECK(!value.isTensor() || !value.toTensor().defined() || !value.toTensor().is_cpu() ||
                            value.toTensor().dim() == 0,
                        "Expected all tensors to be on the same device, but one is on the CPU.");
        }
    }
}

void fallback(const c10::OperatorHandle& op, torch::jit::Stack* stack) {
    checkSameDevice(op, *stack);
    const InsideKernel inside(op.schema().name());
    // cpu_fallback would leave the indices of x[i, j] on the device.
    for (auto argument = stack->end() - std::ssize(op.schema().arguments()); argument != stack->end(); ++argument) {
        if (!argument->isList() || argument->toList().elementType()->kind() != c10::OptionalType::Kind)
            continue;
        c10::List<std::optional<at::Tensor>> indices;
        for (const auto& index : argument->toListRef()) {
            const bool given = index.isTensor() && index.toTensor().defined();
            indices.push_back(given ? std::optional(hostView(index.toTensor())) : std::nullopt);
        }
        *argument = indices;
    }
    try {
        at::native::cpu_fallback(op, stack, /*error_on_views=*/true);
        // With TEST_DEVICE_WRONG set to "aten::tanh", that kernel gives results that are 5% too large.
        if (const char* wrong = std::getenv("TEST_DEVICE_WRONG"); wrong && op.schema().name() == wrong)
            hostView(stack->back().toTensor()).mul_(1.05);
    } catch (const c10::IndexError&) {
        isPoisoned = true;
        throw;
    }
}

/// It moves nothing. The journal has what it was told of the layer.
at::Tensor flattenWeights(at::TensorList weights, std::int64_t inLayer, std::int64_t features, std::int64_t mode,
                          std::int64_t hidden, std::int64_t projected, std::int64_t layers, bool /*batchFirst*/,
                          bool bidirectional) {
    journal(c10::str("flatten ",
                     c10::Join(" ", std::vector<std::int64_t>{std::ssize(weights), inLayer, features, mode, hidden,
                                                              projected, layers, bidirectional ? 2 : 1})));
    return weights[0].new_empty({0});
}

} // namespace

// NOLINTBEGIN: the macros' names are LibTorch's
TORCH_LIBRARY(testdevice, library) {
    library.def("host_copies() -> int", [] { return hostCopies.load(); });
}

TORCH_LIBRARY_IMPL(aten, PrivateUse1, library) {
    library.impl("empty.memory_format", empty);
    library.impl("empty_strided", emptyStrided);
    library.impl("resize_", resize);
    library.impl("_copy_from", copyFrom);
    library.impl("_copy_from_and_resize", copyFromAndResize);
    library.impl("_local_scalar_dense", readScalar);
    library.impl("as_strided", at::native::as_strided_tensorimpl);
    library.impl("view", at::native::view);
    library.impl("_reshape_alias", at::native::_reshape_alias);
    library.impl("unfold", at::native::unfold);
    library.impl("view_as_real", at::native::view_as_real);
    library.impl("view_as_complex", at::native::view_as_complex);
    library.impl("convolution_overrideable", convolution);
    library.impl("_cudnn_rnn_flatten_weight", flattenWeights);
    library.impl("_thnn_fused_lstm_cell", lstmCell);
    library.impl("_thnn_fused_gru_cell", gruCell);
    library.impl("convolution_backward_overrideable", convolutionBackward);
    library.impl("_thnn_fused_lstm_cell_backward_impl", lstmCellBackward);
    library.impl("_thnn_fused_gru_cell_backward", gruCellBackward);
}

TORCH_LIBRARY_IMPL(_, PrivateUse1, library) {
    library.fallback(torch::CppFunction::makeFromBoxedFunction<fallback>());
}

// Autocast lowers and widens the same operators as on CUDA.
TORCH_LIBRARY_IMPL(aten, AutocastPrivateUse1, m) {
#define LOWER_PRECISION(...) KERNEL_PRIVATEUSEONE(__VA_ARGS__, lower_precision_fp)
#define FULL_PRECISION(...) KERNEL_PRIVATEUSEONE(__VA_ARGS__, fp32)
    using namespace at;
    AT_FORALL_LOWER_PRECISION_FP(LOWER_PRECISION)
    AT_FORALL_FP32(FULL_PRECISION)
}

TORCH_LIBRARY_IMPL(_, AutocastPrivateUse1, library) {
    library.fallback(torch::CppFunction::makeFallthrough());
}
// NOLINTEND
