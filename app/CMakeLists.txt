add_executable(layerscope-worker worker_main.cpp)
target_link_libraries(layerscope-worker PRIVATE layerscope_engine)
set_target_properties(layerscope-worker PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS layerscope-worker DESTINATION bin)
if(LAYERSCOPE_WORKER_ONLY)
    return()
endif()

add_executable(layerscope-cli cli/commands.cpp cli/file_commands.cpp cli/forecast_options.cpp cli/host_options.cpp
                              cli/host_recording.cpp cli/language_options.cpp cli/main.cpp cli/options.cpp
                              cli/outputs.cpp cli/record_command.cpp cli/reports.cpp cli/running.cpp
                              cli/unused_options.cpp cli/wording.cpp)
set_target_properties(layerscope-cli PROPERTIES UNITY_BUILD ${LAYERSCOPE_UNITY})
target_compile_definitions(layerscope-cli PRIVATE LAYERSCOPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(layerscope-cli PRIVATE layerscope_workspace CLI11::CLI11)

add_executable(layerscope window_main.cpp)
target_compile_definitions(layerscope PRIVATE LAYERSCOPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(layerscope PRIVATE layerscope_ui)

add_executable(layerscope-image image_main.cpp)
target_link_libraries(layerscope-image PRIVATE Qt6::Gui)

install(TARGETS layerscope layerscope-cli layerscope-image DESTINATION bin)
add_custom_target(programs DEPENDS layerscope layerscope-cli layerscope-image layerscope-worker)
