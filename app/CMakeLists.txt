add_executable(layerscope-worker worker_main.cpp)
target_link_libraries(layerscope-worker PRIVATE layerscope_engine)
set_target_properties(layerscope-worker PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS layerscope-worker DESTINATION bin)
if(LAYERSCOPE_WORKER_ONLY)
    return()
endif()

# What the programs do as they start.
add_library(layerscope_start STATIC start/own_qt_plugins.cpp start/version.cpp)
set_source_files_properties(start/version.cpp PROPERTIES COMPILE_DEFINITIONS LAYERSCOPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(layerscope_start PRIVATE layerscope_platform Qt6::Core)

file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.cpp)
add_executable(layerscope-cli ${cli_sources})
set_target_properties(layerscope-cli PROPERTIES UNITY_BUILD ${LAYERSCOPE_UNITY})
target_link_libraries(layerscope-cli PRIVATE layerscope_start layerscope_workspace CLI11::CLI11)

add_executable(layerscope window_main.cpp)
target_link_libraries(layerscope PRIVATE layerscope_start layerscope_ui)

add_executable(layerscope-image image_main.cpp)
target_link_libraries(layerscope-image PRIVATE layerscope_start Qt6::Gui)

install(TARGETS layerscope layerscope-cli layerscope-image DESTINATION bin)
add_custom_target(programs DEPENDS layerscope layerscope-cli layerscope-image layerscope-worker)
