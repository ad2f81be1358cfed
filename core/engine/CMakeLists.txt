add_library(layerscope_engine STATIC
    autocast.cpp
    channel.cpp
    devices.cpp
    export_interpreter.cpp
    export_operands.cpp
    export_program.cpp
    export_subgraphs.cpp
    inputs.cpp
    layer_stack.cpp
    lifetime_tracker.cpp
    loaded_model.cpp
    loss.cpp
    machine.cpp
    memory_gauge.cpp
    microbatches.cpp
    operator_library.cpp
    operator_timer.cpp
    optimizer.cpp
    placement.cpp
    profile.cpp
    recorder.cpp
    script_arguments.cpp
    script_graph.cpp
    script_placement.cpp
    script_program.cpp
    symbolic_arithmetic.cpp
    task_failure.cpp
    tensors.cpp
    train.cpp
    trainer.cpp
    worker.cpp)
# No fmt here: LibTorch's include folder holds another version of it.
target_link_libraries(layerscope_engine PUBLIC layerscope_formats PRIVATE LibTorch::LibTorch ${CMAKE_DL_LIBS})
target_precompile_headers(layerscope_engine PRIVATE <ATen/core/Tensor.h> <ATen/core/ivalue.h>
                                                    <ATen/core/dispatch/Dispatcher.h>)
