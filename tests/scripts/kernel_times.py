"""Prints the times that the collector gives to two operators, from events as CUDA's profiler has them."""

from types import SimpleNamespace

from layerscope.collector.step_times import kernel_milliseconds


def event(device, name, correlation, start, duration):
    return SimpleNamespace(
        device_type=lambda: SimpleNamespace(name=device),
        name=lambda: name,
        correlation_id=lambda: correlation,
        start_ns=lambda: start,
        duration_ns=lambda: duration,
    )


def operator(start, duration):
    return SimpleNamespace(span=SimpleNamespace(order=start, source=SimpleNamespace(duration_time_ns=duration)))


events = [
    event("CPU", "Optimizer.step#SGD.step", 7, 0, 900),  # its number is in another series than the launches'
    event("CPU", "cudaLaunchKernel", 7, 110, 5),
    event("CPU", "triton_poi", 3, 140, 20),  # Triton's kernels have a namesake on the host
    event("CPU", "cuLaunchKernel", 8, 150, 5),
    event("CPU", "cudaMemcpyAsync", 9, 310, 5),
    event("CPU", "cudaLaunchKernel", 10, 250, 5),  # between the operators
    event("CUDA", "Optimizer.step#SGD.step", 7, 1000, 64_000_000),
    event("CUDA", "sgemm", 7, 1000, 1_000_000),
    event("CUDA", "triton_poi", 8, 2000, 2_000_000),
    event("CUDA", "Memcpy DtoD", 9, 3000, 4_000_000),
    event("CUDA", "elementwise", 10, 4000, 8_000_000),
    event("CUDA", "of a graph", 11, 5000, 16_000_000),
]
print(*kernel_milliseconds([operator(100, 100), operator(300, 100)], events))
