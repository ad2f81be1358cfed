add_executable(layerscope-worker worker_main.cpp)
target_link_libraries(layerscope-worker PRIVATE layerscope_engine)
if(LAYERSCOPE_WORKER_ONLY)
    return()
endif()

add_executable(layerscope-cli cli/commands.cpp cli/main.cpp cli/options.cpp)
target_compile_definitions(layerscope-cli PRIVATE LAYERSCOPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(layerscope-cli PRIVATE layerscope_formats layerscope_jobs layerscope_report CLI11::CLI11)
