# Defines the target LibTorch::LibTorch.
#
# TORCH_PREFIX (a variable, or in the environment) names a folder with include/ATen and lib/libtorch_cpu.so: an unpacked
# LibTorch, a conda environment, or the `torch` folder of a pip install. Without it, the copy that ./run set up is used.
# LibTorch's own package file is avoided: it needs the CUDA toolkit for a CUDA build and adds stray RUNPATH entries.
set(TORCH_PREFIX "$ENV{TORCH_PREFIX}" CACHE PATH "Folder that holds LibTorch's include/ and lib/")
set(prefix "${TORCH_PREFIX}")
if(NOT prefix)
    execute_process(COMMAND "${PROJECT_SOURCE_DIR}/installer/libtorch.sh" find
                    OUTPUT_VARIABLE prefix OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()

if(NOT EXISTS "${prefix}/lib/libtorch_cpu.so" OR NOT EXISTS "${prefix}/include/ATen/ATen.h")
    message(FATAL_ERROR "No LibTorch in '${prefix}'. Run ./run build, or set TORCH_PREFIX to a folder that holds "
                        "lib/libtorch_cpu.so and include/ATen.")
endif()
message(STATUS "LibTorch: ${prefix}")
set(LibTorch_FOUND TRUE)

# Its version, for choosing the Python whose PyTorch is nearest. The header has moved between releases.
file(GLOB version_headers "${prefix}/include/torch/headeronly/version.h"
                          "${prefix}/include/torch/csrc/api/include/torch/version.h")
set(LibTorch_VERSION "")
foreach(header IN LISTS version_headers)
    file(STRINGS "${header}" numbers REGEX "#define TORCH_VERSION_(MAJOR|MINOR|PATCH) ")
    list(TRANSFORM numbers REPLACE ".* " "")
    list(APPEND LibTorch_VERSION ${numbers})
endforeach()
list(JOIN LibTorch_VERSION "." LibTorch_VERSION)

add_library(LibTorch::LibTorch INTERFACE IMPORTED)
target_include_directories(LibTorch::LibTorch INTERFACE "${prefix}/include" "${prefix}/include/torch/csrc/api/include")
# at::RecordFunction has a debug-only member, so its layout matches the library's only with NDEBUG.
target_compile_definitions(LibTorch::LibTorch INTERFACE NDEBUG)
target_link_libraries(LibTorch::LibTorch INTERFACE "${prefix}/lib/libtorch_cpu.so" "${prefix}/lib/libc10.so")

if(EXISTS "${prefix}/lib/libtorch_cuda.so")
    # No symbol of it is named here; it registers its kernels as it loads, so the linker must be told to keep it.
    target_link_libraries(LibTorch::LibTorch INTERFACE
                          -Wl,--push-state,--no-as-needed "${prefix}/lib/libtorch_cuda.so" -Wl,--pop-state)
    target_link_options(LibTorch::LibTorch INTERFACE LINKER:--allow-shlib-undefined)
endif()
if(EXISTS "${prefix}/lib/libstdc++.so.6")
    # conda-forge builds against a newer C++ runtime than Debian's.
    target_link_libraries(LibTorch::LibTorch INTERFACE "${prefix}/lib/libstdc++.so.6")
endif()
if(LAYERSCOPE_SANITIZE)
    # That check needs the type information of classes that LibTorch does not export.
    target_compile_options(LibTorch::LibTorch INTERFACE -fno-sanitize=vptr)
endif()
